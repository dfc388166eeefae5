//! The wait for an EDI acknowledgement: when it begins, what answers do to it, and how it ends.

use consign_model::{
    Ack, AckAnswer, AckStatus, DeliveryState, Direction, Event, Facts, SmolStr, State, Text, Time,
};

use super::{Draft, Rejection, Selector, conflict};

/// Of one delivery, for its rejections and again for its acceptances with errors.
const FAULTS_MAX: usize = 25;
/// Of one envelope. Older ones only serve to recognise their second copies.
const ANSWERS_MAX: usize = 8;

/// What one acknowledgement says of one message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AckReport {
    /// The one that has sent it.
    pub partner: SmolStr,
    /// The message's envelopes for which that partner's `expect_ack` asks.
    pub awaited: Vec<u16>,
    /// Each with its verdict in words, for the history.
    pub answers: Vec<(AckAnswer, Text)>,
}

/// The partner that a delivery reaches. Without an AS2 sender, as through a network's folder, the
/// first delivery of an outbound message stands for its way to the partner.
fn recipient<'a>(state: &'a State, facts: &'a Facts, index: u16) -> Option<&'a SmolStr> {
    let delivery = state.deliveries.get(usize::from(index)).filter(|it| !it.is_receipt())?;
    let is_only_way = || {
        index == 0
            && facts.direction == Direction::Outbound
            && state.target_deliveries().all(|(_, other)| other.partner().is_none())
    };
    delivery.partner().or_else(|| is_only_way().then_some(&facts.to))
}

/// Works out the status from the answers.
fn settle(ack: &mut Ack) {
    let arrival = |answer: &AckAnswer| answer.message.time();
    let rejected_at = ack.standing_answers().filter(|it| it.is_rejection).map(arrival).min();
    let answered: Vec<u16> = ack.standing_answers().map(|answer| answer.envelope).collect();
    let is_complete = ack.awaited.iter().all(|envelope| answered.binary_search(envelope).is_ok());
    let accepted_at = ack.standing_answers().map(arrival).max().filter(|_| is_complete);
    let status = match (rejected_at, accepted_at, ack.due_at) {
        (Some(_), ..) => Some(AckStatus::Rejected),
        (None, Some(_), _) => Some(AckStatus::Accepted),
        (None, None, None) => None,
        _ if ack.status == Some(AckStatus::Overdue) => ack.status,
        _ => Some(AckStatus::Pending),
    };
    if status != ack.status {
        ack.status = status;
        ack.answered_at = rejected_at.or(accepted_at);
        ack.closed = None;
    }
}

/// False for an answer that has been applied, that a later one has overtaken, or that repeats one.
fn is_news(ack: &Ack, answer: &AckAnswer) -> bool {
    let is_same_envelope = |other: &&AckAnswer| other.envelope == answer.envelope;
    let is_of_this_sending =
        |other: &AckAnswer| ack.redelivered_at.is_none_or(|at| other.message.time() >= at);
    let is_known = ack.answers.iter().filter(is_same_envelope).any(|other| {
        other.message >= answer.message
            || other.digest == answer.digest && is_of_this_sending(other)
    });
    let says_the_same = ack.standing_answers().find(is_same_envelope).is_some_and(|other| {
        other.is_rejection == answer.is_rejection && answer.faults.starts_with(&other.faults)
    });
    !is_known && !says_the_same
}

/// Returns the faults that found room.
fn add_answer(ack: &mut Ack, mut answer: AckAnswer) -> Vec<Text> {
    let start = ack.answers.partition_point(|other| other.envelope < answer.envelope);
    let end = ack.answers.partition_point(|other| other.envelope <= answer.envelope);
    ack.answers[start..end].iter_mut().for_each(|earlier| earlier.faults.clear());
    let alike = ack.standing_answers().filter(|other| other.is_rejection == answer.is_rejection);
    let kept: usize = alike.map(|other| other.faults.len()).sum();
    answer.faults.truncate(FAULTS_MAX.saturating_sub(kept));
    let faults = answer.faults.clone();
    ack.closed.take_if(|_| answer.is_rejection);
    ack.answers.insert(end, answer);
    if end - start == ANSWERS_MAX {
        ack.answers.remove(start);
    }
    faults
}

impl Draft<'_> {
    /// Notes whether a delivery that is on its way is to be acknowledged. The facts tell, and they
    /// may not be at hand when the delivery is made.
    pub(super) fn plan_ack(&mut self, index: u16) {
        let Some(facts) = self.new_facts.as_ref().or(self.facts) else { return };
        let delivery = &self.state.deliveries[usize::from(index)];
        let Some(partner) = recipient(&self.state, facts, index) else { return };
        if delivery.is_finished() || delivery.is_test || !self.rules.expects_ack(partner, facts) {
            return;
        }
        let partner = partner.clone();
        let ack = self.delivery(index).ack.get_or_insert_with(|| Ack::new(partner.clone()).into());
        ack.partner = partner;
        ack.is_expected = true;
    }

    /// For a delivery that has just been made.
    pub(super) fn await_ack(&mut self, index: u16) {
        let (rules, now) = (self.rules, self.now);
        let Some(ack) = self.delivery(index).ack.as_mut().filter(|ack| ack.is_expected) else {
            return;
        };
        let Some(within) = rules.ack_within(&ack.partner) else {
            ack.is_expected = false;
            return;
        };
        // What the partner has accepted stays so when it is sent again.
        if ack.waiting_since.is_some() {
            return;
        }
        ack.waiting_since = Some(now);
        ack.due_at = Some(now + within);
        settle(ack);
        if let Some(until) = ack.deadline() {
            self.record_for(index, Event::AckAwaited { until });
        }
    }

    /// For a delivery that was made and goes again. The next wait begins when it has arrived.
    pub(super) fn reset_ack(&mut self, index: u16) {
        let now = self.now;
        let ack = self.delivery(index).ack.as_mut();
        let Some(ack) = ack.filter(|ack| ack.status != Some(AckStatus::Accepted)) else { return };
        ack.redelivered_at = Some(now);
        ack.waiting_since = None;
        ack.due_at = None;
        settle(ack);
    }

    /// Applying a report twice does no harm.
    pub(super) fn apply_ack(&mut self, report: &AckReport) -> Result<(), Rejection> {
        let facts = self.facts()?;
        let to_partner = self.state.target_deliveries().filter(|&(index, delivery)| {
            let awaited_from = delivery.ack.as_ref().map(|ack| &ack.partner);
            awaited_from.or(recipient(&self.state, facts, index)) == Some(&report.partner)
        });
        let (unresolved, resolved): (Vec<_>, Vec<_>) =
            to_partner.partition(|(_, delivery)| delivery.resolution.is_none());
        // A delivery that a person has ended may have arrived all the same.
        let ended = resolved.last().filter(|_| unresolved.is_empty());
        let indexes: Vec<u16> = unresolved.iter().chain(ended).map(|&(index, _)| index).collect();
        indexes.into_iter().for_each(|index| self.apply_ack_to(index, report));
        Ok(())
    }

    fn apply_ack_to(&mut self, index: u16, report: &AckReport) {
        let stored = self.delivery(index).ack.take();
        let mut ack = stored.unwrap_or_else(|| Ack::new(report.partner.clone()).into());
        if ack.is_expected && ack.answers.is_empty() {
            ack.awaited.clone_from(&report.awaited);
        }
        for (answer, says) in &report.answers {
            if !is_news(&ack, answer) {
                continue;
            }
            let says = says.clone();
            let event = match answer.is_rejection {
                true => Event::AckRejected { answer: answer.message, says },
                false => Event::AckAccepted { answer: answer.message, says },
            };
            self.record_for(index, event);
            for fault in add_answer(&mut ack, answer.clone()) {
                self.record_for(index, Event::AckFault { fault });
            }
        }
        settle(&mut ack);
        self.delivery(index).ack = Some(ack);
    }

    /// The caller has applied every answer that was stored before `checked_until`.
    pub(super) fn expire_acks(&mut self, checked_until: Time) -> Result<(), Rejection> {
        let (facts, rules) = (self.facts()?, self.rules);
        for index in self.indexes() {
            let Some(ack) = &mut self.delivery(index).ack else { continue };
            let Some(due_at) = ack.deadline().filter(|&at| at <= checked_until) else { continue };
            // Removing a partner is no decision that its documents need no answer.
            if rules.expects_ack(&ack.partner, facts) || !rules.has_partner(&ack.partner) {
                ack.status = Some(AckStatus::Overdue);
                self.record_for(index, Event::AckOverdue { due_at });
            } else {
                ack.is_expected = false;
                ack.due_at = None;
                ack.awaited.clear();
                settle(ack);
                self.record_for(index, Event::AckWaived);
            }
        }
        Ok(())
    }

    pub(super) fn close_ack_alerts(&mut self, which: &Selector) -> Result<(), Rejection> {
        let chosen = self.state.target_deliveries().filter(|&(index, delivery)| match which {
            Selector::All => true,
            Selector::Target(target) => delivery.queue.is_of(target),
            Selector::Named(named) => index == *named,
            Selector::Receipt => false,
        });
        let chosen: Vec<u16> = chosen.map(|(index, _)| index).collect();
        let closed = chosen.into_iter().filter(|&index| self.close_ack_alert(index)).count();
        if closed == 0 {
            return conflict("the message has no open alert about an acknowledgement");
        }
        Ok(())
    }

    /// Says whether the delivery had one.
    pub(super) fn close_ack_alert(&mut self, index: u16) -> bool {
        let closed = (self.user.clone().unwrap_or_default(), self.now);
        let Some(ack) = &mut self.delivery(index).ack else { return false };
        let Some(kind) = ack.alert() else { return false };
        ack.closed = Some(closed);
        self.record_for(index, Event::AckClosed { kind });
        true
    }

    /// The deliveries that were made, and whose partner has rejected the document.
    pub(super) fn rejected_deliveries(&self) -> Vec<u16> {
        let rejected = self.state.target_deliveries().filter(|(_, delivery)| {
            delivery.state == DeliveryState::Delivered
                && delivery.ack.as_ref().is_some_and(|it| it.status == Some(AckStatus::Rejected))
        });
        rejected.map(|(index, _)| index).collect()
    }
}
