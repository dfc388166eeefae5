//! What a person can do to a message.

use consign_log::{
    AlertKind, Attributes, ChangeKind, Delivery, DeliveryState, Resolution, SmolStr, Time, Verdict,
};

use super::{Draft, Rejection};

/// Which of a message's deliveries an action is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selector {
    /// All that the action suits.
    All,
    /// As `All`, at one target.
    Target(SmolStr),
    /// This one, named by a person who has looked at it.
    Named(u16),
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
    /// Supplies what a target found missing, and tries the failed deliveries again.
    Amend(Amendment),
    /// Removes what nobody was promised: an unmatched receipt, or a Received left by a crash.
    Purge,
    /// Adds a history line and details.
    Annotate {
        text: String,
        details: Attributes,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Amendment {
    pub from: Option<SmolStr>,
    pub to: Option<SmolStr>,
    pub file_name: Option<String>,
}

fn conflict<T>(text: impl Into<String>) -> Result<T, Rejection> {
    Err(Rejection::Conflict(text.into()))
}

fn describe(delivery: &Delivery) -> String {
    let state = delivery.resolution.map_or(delivery.state.name(), Resolution::name);
    format!("the delivery to {} is {}", delivery.target, state.replace('_', " "))
}

fn is_stuck(delivery: &Delivery) -> bool {
    delivery.needs_a_person()
        || matches!(delivery.state, DeliveryState::Retrying | DeliveryState::Stalled)
}

impl Draft<'_> {
    pub fn act(&mut self, action: &Action, confirm: bool) -> Result<(), Rejection> {
        match action {
            Action::Redeliver(which) => {
                let chosen = self.select(which, is_stuck, "failed, retrying or stalled")?;
                chosen.into_iter().try_for_each(|index| self.redeliver(index, confirm))
            }
            Action::Redispatch if self.state.verdict != Verdict::Accepted => conflict(
                "only an accepted message can be redispatched; have its sender send it again",
            ),
            Action::Redispatch if self.state.replaced_by().is_some() => {
                conflict("the message is replaced by a corrected copy; redispatch that one")
            }
            Action::Redispatch => {
                self.dispatch(self.facts()?, "redispatched");
                Ok(())
            }
            Action::SetNextAttempt { delivery, at } => self.set_next_attempt(*delivery, *at),
            Action::Move { which, to } => {
                let chosen = self.select_to_end(which)?;
                chosen.into_iter().try_for_each(|index| self.move_away(index, to.clone(), confirm))
            }
            Action::Discard(which) => self.discard(which, confirm),
            Action::Acknowledge { kind, delivery } => self.acknowledge(*kind, *delivery),
            Action::Amend(amendment) => self.amend(amendment, confirm),
            Action::Purge
                if matches!(self.state.verdict, Verdict::Pending | Verdict::UnmatchedReceipt) =>
            {
                self.kind = ChangeKind::Removal;
                self.say("purged");
                Ok(())
            }
            Action::Purge => {
                conflict("only an unmatched receipt or a message with no verdict can be purged")
            }
            Action::Annotate { text, details } => {
                if !details.0.is_empty() {
                    let facts = self.facts()?.clone();
                    self.new_facts.insert(facts).details.0.extend(details.0.iter().cloned());
                }
                self.say(text.as_str());
                Ok(())
            }
        }
    }

    fn select(
        &self,
        which: &Selector,
        suits: impl Fn(&Delivery) -> bool,
        suitable: &str,
    ) -> Result<Vec<u16>, Rejection> {
        let chosen = self.state.target_deliveries().filter(|(index, delivery)| match which {
            Selector::All => suits(delivery),
            Selector::Target(target) => delivery.target == *target && suits(delivery),
            Selector::Named(named) => index == named,
        });
        let chosen: Vec<u16> = chosen.map(|(index, _)| index).collect();
        match which {
            _ if !chosen.is_empty() => Ok(chosen),
            Selector::Named(index) => {
                Err(Rejection::NotFound(format!("the message has no delivery {index}")))
            }
            _ => {
                let states: Vec<_> =
                    self.state.target_deliveries().map(|(_, d)| describe(d)).collect();
                let states =
                    if states.is_empty() { "it has none at all".into() } else { states.join(", ") };
                conflict(format!("the message has no delivery that is {suitable}: {states}"))
            }
        }
    }

    /// Where something has failed, only that is meant; the rest may be on its way.
    fn select_to_end(&self, which: &Selector) -> Result<Vec<u16>, Rejection> {
        self.select(which, Delivery::needs_a_person, "failed")
            .or_else(|_| self.select(which, |delivery| !delivery.is_finished(), "unfinished"))
    }

    fn redeliver(&mut self, index: u16, confirm: bool) -> Result<(), Rejection> {
        let facts = self.new_facts.as_ref().map_or(self.facts(), Ok)?;
        let old = &self.state.deliveries[usize::from(index)];
        if matches!(old.state, DeliveryState::Queued | DeliveryState::Delivering) {
            return conflict(format!("{}, so it is on its way already", describe(old)));
        }
        let partner = self.rules.partner(&old.target, facts);
        let partner =
            if self.rules.has_target(&old.target) { partner } else { old.partner.clone() };
        let profile = self.rules.profile(&old.target, facts);
        let is_awaiting = old.state == DeliveryState::AwaitingReceipt;
        let is_delivered = old.state == DeliveryState::Delivered;
        let request = old.request_to_repeat();
        let repack =
            request.is_some_and(|r| is_delivered || r.receipt.is_some() || r.profile != profile);
        if repack
            && !is_delivered
            && !confirm
            && request.is_some_and(|r| r.unanswered || is_awaiting)
        {
            return Err(Rejection::NeedsConfirmation(format!(
                "an earlier attempt may have reached {}, and the message must be packed afresh under \
                 a new Message-ID, so the partner could get a second copy",
                old.partner
            )));
        }
        let rejoins = old.is_finished() || partner != old.partner;
        let is_wanted =
            |&other: &u16| self.state.deliveries[usize::from(other)].resolution.is_none();
        let follows = old.follows.iter().copied().filter(is_wanted).collect();
        if is_awaiting {
            self.mark_unanswered(index);
        }
        self.enter(index, DeliveryState::Queued, None);
        let now = self.now;
        let delivery = self.delivery(index);
        (delivery.partner, delivery.follows, delivery.resolution) = (partner, follows, None);
        (delivery.budget_attempts, delivery.budget_since) = (delivery.attempts, now);
        if let Some(progress) = &mut delivery.progress {
            progress.repack |= repack;
        }
        if rejoins {
            self.join_line(index);
        }
        self.urged.push(self.queue(index));
        let how = if repack { ", to be packed afresh under a new Message-ID" } else { "" };
        self.say_of(index, format_args!("redelivery requested{how}"));
        Ok(())
    }

    fn set_next_attempt(&mut self, index: u16, at: Time) -> Result<(), Rejection> {
        self.select(&Selector::Named(index), is_stuck, "retrying")?;
        let delivery = self.delivery(index);
        if delivery.state != DeliveryState::Retrying {
            return conflict(format!(
                "{}; only a retrying one has a next attempt to set",
                describe(delivery)
            ));
        }
        delivery.deadline = Some(at);
        self.say_of(index, format_args!("next attempt set to {at}"));
        Ok(())
    }

    pub(super) fn check_can_end(&self, index: u16, confirm: bool) -> Result<(), Rejection> {
        let delivery = &self.state.deliveries[usize::from(index)];
        match delivery.state {
            _ if delivery.is_finished() => {
                conflict(format!("{}, so it has ended already", describe(delivery)))
            }
            DeliveryState::Delivering => {
                conflict(format!("{}; wait until the attempt ends", describe(delivery)))
            }
            DeliveryState::AwaitingReceipt if !confirm => {
                Err(Rejection::NeedsConfirmation(format!(
                    "{}: the partner may have the message already, so sending it another way could make \
                 a second copy",
                    describe(delivery)
                )))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn end(&mut self, index: u16, resolution: Resolution) {
        if self.delivery(index).state == DeliveryState::AwaitingReceipt {
            self.mark_unanswered(index);
        }
        self.enter(index, DeliveryState::Failed, None);
        self.delivery(index).resolution = Some(resolution);
    }

    fn move_away(
        &mut self,
        index: u16,
        to: Option<SmolStr>,
        confirm: bool,
    ) -> Result<(), Rejection> {
        self.check_can_end(index, confirm)?;
        let from = self.queue(index).target;
        let Some(to) = to.or_else(|| self.rules.exception_target(&from)) else {
            return conflict(format!(
                "target {from} has no exception_target; set one, or discard the delivery"
            ));
        };
        if to == from || !self.rules.has_target(&to) {
            return conflict(format!("{to} is not another configured target"));
        }
        match self.state.deliveries.iter().find(|delivery| delivery.target == to) {
            Some(there) if there.resolution.is_some() => {
                return conflict(format!("{}; redeliver that one first", describe(there)));
            }
            Some(_) => {}
            None => _ = self.add_delivery(to.clone(), self.rules.partner(&to, self.facts()?)),
        }
        self.end(index, Resolution::Moved);
        self.say_of(index, format_args!("moved to {to}"));
        Ok(())
    }

    fn discard(&mut self, which: &Selector, confirm: bool) -> Result<(), Rejection> {
        let is_own_error = self.state.alerts.iter().any(|alert| alert.delivery.is_none());
        if *which == Selector::All && is_own_error {
            self.state.dismissed = true;
            self.say("discarded");
            return Ok(());
        }
        for index in self.select_to_end(which)? {
            self.check_can_end(index, confirm)?;
            self.end(index, Resolution::Discarded);
            self.say_of(index, "discarded");
        }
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
                self.say(format!("alert {kind} acknowledged"));
                Ok(())
            }
        }
    }

    fn amend(&mut self, amendment: &Amendment, confirm: bool) -> Result<(), Rejection> {
        let failed = self.select(&Selector::All, Delivery::needs_a_person, "failed")?;
        let mut facts = self.facts()?.clone();
        for (name, field, value) in
            [("from", &mut facts.from, &amendment.from), ("to", &mut facts.to, &amendment.to)]
        {
            if let Some(value) = value {
                self.say(format!("`{name}` changed from {field} to {value}"));
                *field = value.clone();
            }
        }
        if let (Some(name), Some(part)) = (&amendment.file_name, facts.parts.first_mut()) {
            self.say(format!(
                "file name changed from {} to {name}",
                part.file_name.as_deref().unwrap_or("none")
            ));
            part.file_name = Some(name.clone());
        }
        self.new_facts = Some(facts);
        failed.into_iter().try_for_each(|index| self.redeliver(index, confirm))
    }
}
