//! What a bulk action does to one message. Jobs store their steps, so names here must stay.

use consign_answers::Status;
use consign_config::Config;
use consign_hub::{
    Action, ActionRequest, Amendment, Hub, HubError, Rejection, Selector, StorageErrorKind,
};
use consign_model::{MessageId, SmolStr};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    Redeliver,
    Redispatch,
    Move { to_target: Option<String> },
    Discard,
    CloseAck,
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
    /// Only the receipt that we owe.
    pub is_for_receipt: bool,
    /// If there are any, only the deliveries that give a message one of these statuses.
    pub statuses: Vec<Status>,
    /// The step is skipped if this is configured again. The message's revision would not show that.
    pub while_absent: Option<Absent>,
}

/// Who takes the steps, and with which options.
#[derive(Clone)]
pub(crate) struct StepOptions {
    pub user: SmolStr,
    pub reason: Option<String>,
    pub confirm: bool,
    pub dry_run: bool,
}

/// Whether a step failed because a server is away. That says nothing about its message, so it must
/// not count as skipped.
pub(crate) fn is_outage(error: &HubError) -> bool {
    match error {
        HubError::Unavailable(_) => true,
        HubError::Storage(error) => error.kind == StorageErrorKind::Unavailable,
        _ => false,
    }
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
        Step { kind, target: None, is_for_receipt: false, statuses: Vec::new(), while_absent: None }
    }

    /// Whether it can put a delivery at the end of a queue.
    pub(super) fn enqueues(&self) -> bool {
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
        options: &StepOptions,
        revision: Option<u32>,
        note: Option<String>,
    ) -> Result<bool, HubError> {
        if let Some(absent) = &self.while_absent {
            absent.check(&hub.config())?;
        }
        let user = Some(options.user.clone());
        let Some(action) = self.action() else {
            let settled =
                consign_connector_as2::apply_stored_receipt(hub, id, user, options.dry_run);
            return Ok(settled.await?.is_some());
        };
        let request = ActionRequest {
            reason: options.reason.clone(),
            confirm: options.confirm,
            dry_run: options.dry_run,
            statuses: self.statuses.iter().map(|status| status.0).collect(),
            revision,
            note,
            ..ActionRequest::new(action, user)
        };
        hub.act(id, request).await
    }

    /// `None` for the one step that is not an action on the message itself.
    fn action(&self) -> Option<Action> {
        let name = |name: &Option<String>| name.as_ref().map(SmolStr::from);
        let which = match name(&self.target) {
            Some(target) => Selector::Target(target),
            None if self.is_for_receipt => Selector::Receipt,
            None => Selector::All,
        };
        Some(match &self.kind {
            StepKind::Redeliver => Action::Redeliver(which),
            StepKind::Redispatch => Action::Redispatch,
            StepKind::Move { to_target } => Action::Move { which, to: name(to_target) },
            StepKind::Discard => Action::Discard(which),
            StepKind::CloseAck => Action::CloseAck(which),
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
