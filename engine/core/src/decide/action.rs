//! What a person, or a task of the hub, can do to a message.

use consign_model::{
    AlertKind, Attributes, ChangeKind, DeliveryState, Event, SmolStr, Status, Time, Verdict,
};

use super::dispatch::Routing;
use super::{AckReport, Draft, Pickup, Rejection, Selector, amended, conflict, describe};

/// An action, with who wants it and how.
#[derive(Debug, Clone)]
pub struct ActionRequest {
    pub action: Action,
    /// `None` where the hub acts by itself.
    pub user: Option<SmolStr>,
    /// Added to the history.
    pub reason: Option<String>,
    /// Added to the history as it is, in the same record as the action.
    pub note: Option<String>,
    /// Go ahead although it could make a second copy.
    pub confirm: bool,
    /// Only say whether it would change anything.
    pub dry_run: bool,
    /// The revision that the person was shown. At any other, the action is refused.
    pub revision: Option<u32>,
    /// The statuses by which the message was chosen, if it was. Deliveries that stand for none of
    /// them are left alone.
    pub statuses: Vec<Status>,
}

impl ActionRequest {
    pub fn new(action: Action, user: Option<SmolStr>) -> ActionRequest {
        ActionRequest {
            action,
            user,
            reason: None,
            note: None,
            confirm: false,
            dry_run: false,
            revision: None,
            statuses: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Redeliver(Selector),
    Redispatch,
    SetNextAttempt {
        delivery: u16,
        at: Time,
    },
    /// `to` overrides the exception target.
    Move {
        which: Selector,
        to: Option<SmolStr>,
    },
    /// With `Selector::All` it also ends a message that has no deliveries.
    Discard(Selector),
    Acknowledge {
        kind: AlertKind,
        delivery: Option<u16>,
    },
    /// Supplies what a target found missing, and tries its failed delivery again.
    Amend(Amendment),
    /// Hands the unfinished delivery at `target` from a partner to that partner under its new name.
    Readdress {
        target: SmolStr,
        old: SmolStr,
        new: SmolStr,
    },
    /// Removes what nobody was promised: an unmatched receipt, or a Received left by a crash.
    Purge,
    /// Adds a history line and details.
    Annotate {
        text: String,
        details: Attributes,
    },
    /// A step of a recipient that fetches from a mailbox by name.
    PickUp(Box<Pickup>),
    /// Closes the alerts about overdue and rejecting acknowledgements.
    CloseAck(Selector),
    /// Records what an acknowledgement says of this message.
    ApplyAck(Box<AckReport>),
    /// Ends the waits for acknowledgements that were due by then.
    ExpireAcks {
        checked_until: Time,
    },
    /// For a message whose acknowledgements have all been applied. `summary` is for the history.
    MarkAcksApplied {
        summary: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Amendment {
    /// Without it, every failed delivery is tried again.
    pub target: Option<SmolStr>,
    pub from: Option<SmolStr>,
    pub to: Option<SmolStr>,
    pub file_name: Option<String>,
}

impl Draft<'_> {
    /// Says whether the action has any effect. The caller sees to `dry_run`.
    pub fn act(&mut self, request: &ActionRequest) -> Result<bool, Rejection> {
        self.user = request.user.clone();
        self.take_action(request)?;
        if self.lines.is_empty() {
            return Ok(false);
        }
        if let Some(reason) = &request.reason {
            self.record(Event::Reason { text: reason.as_str().into() });
        }
        if let Some(note) = &request.note {
            self.record(Event::Note { text: note.as_str().into() });
        }
        Ok(true)
    }

    fn take_action(&mut self, request: &ActionRequest) -> Result<(), Rejection> {
        if request.revision.is_some_and(|shown| shown != self.state.revision) {
            return Err(Rejection::Changed);
        }
        let (confirm, statuses) = (request.confirm, request.statuses.as_slice());
        if let (Action::Redispatch, Some(fault)) = (&request.action, self.state.intake_fault()) {
            return self.address(fault.clone());
        }
        match &request.action {
            Action::Redeliver(which) => {
                let chosen = self.select_stuck(which, statuses)?;
                chosen.into_iter().try_for_each(|index| self.redeliver(index, confirm))
            }
            Action::Redispatch if self.state.verdict != Verdict::Accepted => conflict(
                "only an accepted message can be redispatched; have its sender send it again",
            ),
            Action::Redispatch if self.state.replaced_by().is_some() => {
                conflict("the message is replaced by a corrected copy; redispatch that one")
            }
            Action::Redispatch if self.state.deliveries.iter().any(|it| it.is_test) => {
                conflict("a test message goes to its partner alone; send another test")
            }
            Action::Redispatch => {
                self.dispatch(self.facts()?, Routing::Again);
                Ok(())
            }
            Action::SetNextAttempt { delivery, at } => self.set_next_attempt(*delivery, *at),
            Action::Move { which, to } => {
                let chosen = self.select_to_end(which, statuses)?;
                chosen.into_iter().try_for_each(|index| self.move_away(index, to.clone(), confirm))
            }
            Action::Discard(which) => self.discard(which, statuses, confirm),
            Action::Acknowledge { kind, delivery } => self.acknowledge(*kind, *delivery),
            Action::Amend(amendment) => self.amend(amendment, confirm),
            Action::Readdress { target, old, new } => self.readdress(target, old, new, confirm),
            Action::Purge
                if matches!(self.state.verdict, Verdict::Pending | Verdict::UnmatchedReceipt) =>
            {
                self.kind = ChangeKind::Removal;
                self.record(Event::Purged);
                Ok(())
            }
            Action::Purge => {
                conflict("only an unmatched receipt or a message with no verdict can be purged")
            }
            Action::PickUp(pickup) => self.pick_up(pickup),
            Action::CloseAck(which) => self.close_ack_alerts(which),
            Action::ApplyAck(report) => self.apply_ack(report),
            Action::ExpireAcks { checked_until } => self.expire_acks(*checked_until),
            Action::MarkAcksApplied { summary } => {
                if std::mem::take(&mut self.state.has_unapplied_acks) {
                    self.record(Event::AckApplied { answers: summary.as_str().into() });
                }
                Ok(())
            }
            Action::Annotate { text, details } => {
                if !details.0.is_empty() {
                    let facts = self.facts()?.clone();
                    self.new_facts.insert(facts).details.0.extend(details.0.iter().cloned());
                }
                self.record(Event::Note { text: text.as_str().into() });
                Ok(())
            }
        }
    }

    fn set_next_attempt(&mut self, index: u16, at: Time) -> Result<(), Rejection> {
        self.select_stuck(&Selector::Named(index), &[])?;
        let delivery = self.delivery(index);
        if delivery.state != DeliveryState::Retrying {
            return conflict(format!(
                "{}; only a retrying one has a next attempt to set",
                describe(delivery)
            ));
        }
        delivery.deadline = Some(at);
        self.record_for(index, Event::NextAttemptSet { at });
        Ok(())
    }

    fn acknowledge(&mut self, kind: AlertKind, delivery: Option<u16>) -> Result<(), Rejection> {
        let acknowledged = (self.user.clone().unwrap_or_default(), self.now);
        let mut alerts = self.state.alerts.iter_mut();
        match alerts.find(|alert| (alert.kind, alert.delivery) == (kind, delivery)) {
            None => conflict("the alert is closed: its cause is gone"),
            Some(alert) if alert.acknowledged.is_some() => Ok(()),
            Some(alert) => {
                alert.acknowledged = Some(acknowledged);
                self.record(Event::AlertAcknowledged { kind });
                Ok(())
            }
        }
    }

    fn amend(&mut self, amendment: &Amendment, confirm: bool) -> Result<(), Rejection> {
        let which = amendment.target.clone().map_or(Selector::All, Selector::Target);
        let failed = self.select_failed(&which, &[])?;
        let mut facts = self.facts()?.clone();
        for (name, field, value) in
            [("`from`", &mut facts.from, &amendment.from), ("`to`", &mut facts.to, &amendment.to)]
        {
            if let Some(value) = value {
                self.record(amended(name, field, value));
                *field = value.clone();
            }
        }
        if let (Some(name), Some(part)) = (&amendment.file_name, facts.parts.first_mut()) {
            self.record(amended("file name", part.file_name.as_deref().unwrap_or("none"), name));
            part.file_name = Some(name.clone());
        }
        self.new_facts = Some(facts);
        failed.into_iter().try_for_each(|index| self.redeliver(index, confirm))
    }
}
