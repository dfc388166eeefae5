//! Which messages a caller may know of.

use std::collections::BTreeSet;
use std::sync::Arc;

use consign_model::{Direction, Facts, QueueKey, SmolStr, Status};

use crate::{AlertEntry, StateSummary};

pub type Names = BTreeSet<SmolStr>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    All,
    /// The messages that are from one of these, are to one, or are relayed to one.
    Partners(Arc<Names>),
    /// The messages that have a delivery to one of these.
    Targets(Arc<Names>),
}

/// The sender and the recipient, without those that a request has only claimed.
pub(crate) fn parties(facts: &Facts, status: Status) -> impl Iterator<Item = &SmolStr> {
    let is_unaccepted = facts.direction == Direction::Inbound
        && matches!(status, Status::Refused | Status::Received);
    let from = (!facts.is_from_stranger()).then_some(&facts.from);
    from.into_iter().chain((!is_unaccepted).then_some(&facts.to))
}

impl Scope {
    pub fn is_all(&self) -> bool {
        *self == Scope::All
    }

    /// `None` unless it is limited to partners.
    pub fn partners(&self) -> Option<&Names> {
        if let Scope::Partners(names) = self { Some(names) } else { None }
    }

    /// `None` unless it is limited to targets.
    pub fn targets(&self) -> Option<&Names> {
        if let Scope::Targets(names) = self { Some(names) } else { None }
    }

    pub fn has_partner(&self, name: &str) -> bool {
        self.is_all() || self.partners().is_some_and(|names| names.contains(name))
    }

    pub(crate) fn has_target(&self, name: &str) -> bool {
        self.is_all() || self.targets().is_some_and(|names| names.contains(name))
    }

    pub fn has_message(&self, facts: &Facts, summary: &StateSummary) -> bool {
        self.has_a_party(facts, summary.status) || self.has_a_delivery(summary)
    }

    /// The half of [`Scope::has_message`] that needs the facts.
    pub fn has_a_party(&self, facts: &Facts, status: Status) -> bool {
        self.is_all() || parties(facts, status).any(|name| self.has_partner(name))
    }

    /// The other half.
    pub fn has_a_delivery(&self, summary: &StateSummary) -> bool {
        summary.partners.iter().any(|name| self.has_partner(name))
            || summary.targets.iter().any(|name| self.has_target(name))
    }

    /// Whether all that this queue can hold is within it.
    pub fn has_whole_queue(&self, queue: &QueueKey) -> bool {
        self.has_partner_or_target(queue.partner().map(SmolStr::as_str), queue.target())
    }

    pub(crate) fn has_alert(&self, alert: &AlertEntry) -> bool {
        self.has_partner_or_target(alert.partner.as_deref(), alert.target.as_ref())
    }

    fn has_partner_or_target(
        &self,
        partner: Option<&str>,
        target: Option<impl AsRef<str>>,
    ) -> bool {
        self.is_all()
            || partner.is_some_and(|name| self.has_partner(name))
            || target.is_some_and(|name| self.has_target(name.as_ref()))
    }
}
