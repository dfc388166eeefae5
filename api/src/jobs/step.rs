//! What a bulk action does to one message. Jobs store their steps, so names here must stay.

use consign_config::Config;
use consign_log::{MessageId, SmolStr};
use consign_runtime::{Action, Amendment, Hub, HubError, Order, Rejection, Selector};
use serde::{Deserialize, Serialize};

use crate::values::Status;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StepKind {
    Redeliver,
    Redispatch,
    Move { to_target: Option<String> },
    Discard,
    Amend { from: Option<String>, to: Option<String>, file_name: Option<String> },
    Readdress { old: String, new: String },
    Purge,
    ApplyReceipt,
}

/// A part of the configuration whose absence is the reason for a step.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Absent {
    Target(String),
    Partner(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    pub kind: StepKind,
    /// Only the delivery to this target.
    pub target: Option<String>,
    /// If there are any, only the deliveries that stand for one of these.
    pub statuses: Vec<Status>,
    /// Putting a target or partner back changes no message, so no revision would show it.
    pub while_absent: Option<Absent>,
}

/// On whose behalf and on which terms steps are taken.
#[derive(Clone)]
pub(super) struct Terms {
    pub user: SmolStr,
    pub reason: Option<String>,
    pub confirm: bool,
    pub dry_run: bool,
}

impl Absent {
    fn check(&self, config: &Config) -> Result<(), Rejection> {
        let (noun, name) = match self {
            Absent::Target(name) if config.targets.contains_key(name.as_str()) => ("target", name),
            Absent::Partner(name) if config.partners.contains_key(name.as_str()) => {
                ("partner", name)
            }
            _ => return Ok(()),
        };
        Err(Rejection::Conflict(format!("{noun} {name} is configured again")))
    }
}

impl Step {
    pub fn new(kind: StepKind) -> Step {
        Step { kind, target: None, statuses: Vec::new(), while_absent: None }
    }

    /// Whether it can put a delivery at the end of a line.
    pub(super) fn joins_line(&self) -> bool {
        use StepKind::{Amend, Move, Readdress, Redispatch};
        matches!(self.kind, Redispatch | Move { .. } | Amend { .. } | Readdress { .. })
    }

    /// Whether the record is gone afterwards.
    pub(super) fn removes(&self) -> bool {
        matches!(self.kind, StepKind::Purge | StepKind::ApplyReceipt)
    }

    /// Says whether it changed anything, or in a dry run would. `note` goes into the history.
    pub(super) async fn take(
        &self,
        hub: &Hub,
        id: MessageId,
        terms: &Terms,
        revision: Option<u32>,
        note: Option<String>,
    ) -> Result<bool, HubError> {
        if let Some(absent) = &self.while_absent {
            absent.check(&hub.config())?;
        }
        let user = Some(terms.user.clone());
        let Some(action) = self.action() else {
            let settled = consign_connectors::apply_stored_receipt(hub, id, user, terms.dry_run);
            return Ok(settled.await?.is_some());
        };
        let order = Order {
            reason: terms.reason.clone(),
            confirm: terms.confirm,
            dry_run: terms.dry_run,
            statuses: self.statuses.iter().map(|status| status.0).collect(),
            revision,
            note,
            ..Order::new(action, user)
        };
        hub.act(id, order).await
    }

    /// `None` for the one step that is not an action on the message itself.
    fn action(&self) -> Option<Action> {
        let name = |name: &Option<String>| name.as_ref().map(SmolStr::from);
        let which = name(&self.target).map_or(Selector::All, Selector::Target);
        Some(match &self.kind {
            StepKind::Redeliver => Action::Redeliver(which),
            StepKind::Redispatch => Action::Redispatch,
            StepKind::Move { to_target } => Action::Move { which, to: name(to_target) },
            StepKind::Discard => Action::Discard(which),
            StepKind::Amend { from, to, file_name } => Action::Amend(Amendment {
                target: name(&self.target),
                from: name(from),
                to: name(to),
                file_name: file_name.clone(),
            }),
            StepKind::Readdress { old, new } => Action::Readdress {
                target: name(&self.target).unwrap_or_default(),
                old: old.into(),
                new: new.into(),
            },
            StepKind::Purge => Action::Purge,
            StepKind::ApplyReceipt => return None,
        })
    }
}
