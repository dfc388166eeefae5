//! What follows from a message's state: held deliveries, first reminders, alerts, and its fate.

use consign_log::{Alert, AlertKind, DeliveryState, FaultKind, Resolution, State, Status, Verdict};

use super::Draft;
use crate::note::{Fate, Phase};

/// `None` once the delivery has left its queue.
pub(crate) fn phase(state: &State, index: usize) -> Option<Phase> {
    let delivery = state.deliveries.get(index)?;
    let is_delivered = |&other: &u16| {
        state
            .deliveries
            .get(usize::from(other))
            .is_some_and(|d| d.state == DeliveryState::Delivered)
    };
    Some(match delivery.state {
        _ if delivery.is_finished() => return None,
        DeliveryState::Delivering => Phase::Delivering,
        DeliveryState::Retrying => Phase::AwaitingRetry,
        DeliveryState::AwaitingReceipt => Phase::AwaitingReceipt,
        DeliveryState::Failed => Phase::Failed,
        _ if state.after().is_some() && !delivery.is_receipt() => Phase::AwaitingMessage,
        _ if !delivery.follows.iter().all(is_delivered) => Phase::AwaitingTargets,
        _ => Phase::Ready,
    })
}

/// `None` while the message can still become Delivered.
pub(crate) fn fate(state: &State) -> Option<Fate> {
    if let Some(copy) = state.replaced_by() {
        return Some(Fate::ReplacedBy(copy));
    }
    let resolution = state.target_deliveries().find_map(|(_, delivery)| delivery.resolution);
    match state.status() {
        Some(Status::Delivered) => Some(Fate::Delivered),
        Some(Status::Refused) => Some(Fate::Abandoned("refused")),
        None => Some(Fate::Abandoned("removed")),
        _ if state.dismissed => Some(Fate::Abandoned("discarded")),
        _ if state.verdict == Verdict::Failed => Some(Fate::Abandoned("not taken in")),
        _ => resolution.map(|resolution| Fate::Abandoned(resolution.name())),
    }
}

impl Draft<'_> {
    pub(super) fn settle(&mut self) {
        for index in self.indexes() {
            self.fail_if_abandoned(index);
            self.discard_if_nobody_is_needed(index);
            self.arm_reminder(index);
        }
        self.settle_alerts();
    }

    /// A follow-on delivery cannot wait for one that a person has ended.
    fn fail_if_abandoned(&mut self, index: u16) {
        if phase(&self.state, index.into()) != Some(Phase::AwaitingTargets) {
            return;
        }
        let deliveries = &self.state.deliveries;
        let followed = deliveries[usize::from(index)].follows.iter();
        let mut followed = followed.filter_map(|&other| deliveries.get(usize::from(other)));
        if let Some((target, how)) = followed.find_map(|d| Some((d.target.clone(), d.resolution?)))
        {
            let text = format!(
                "it follows the delivery to {target}, which was {how}; redeliver it to go ahead without that"
            );
            self.fail(index, FaultKind::Operation, &text);
        }
    }

    /// Anyone can provoke a refusal, so the receipt for one never needs a person. Nor does a test.
    fn discard_if_nobody_is_needed(&mut self, index: u16) {
        let is_accepted = self.state.verdict == Verdict::Accepted;
        let delivery = self.delivery(index);
        if (!is_accepted || delivery.is_test) && delivery.needs_a_person() {
            delivery.resolution = Some(Resolution::Discarded);
        }
    }

    pub(crate) fn arm_reminder(&mut self, index: u16) {
        let is_ready = phase(&self.state, index.into()) == Some(Phase::Ready);
        let (rules, now) = (self.rules, self.now);
        let delivery = self.delivery(index);
        if delivery.state == DeliveryState::Queued && !delivery.is_receipt() {
            let next = || now + rules.reminder_delay(delivery.reminders);
            delivery.deadline = is_ready.then(|| delivery.deadline.unwrap_or_else(next));
        }
    }

    /// An alert is open for exactly as long as its cause lasts.
    fn settle_alerts(&mut self) {
        let state = &mut self.state;
        let of_message = match state.status() {
            _ if state.dismissed => None,
            Some(Status::NotRouted) => Some((AlertKind::MessageNotRouted, None)),
            _ if state.verdict == Verdict::Failed => Some((AlertKind::MessageFailed, None)),
            _ => None,
        };
        let of_deliveries = (0..).zip(&state.deliveries).filter_map(|(index, delivery)| {
            let kind = match delivery.state {
                DeliveryState::Stalled => AlertKind::DeliveryStalled,
                _ if !delivery.needs_a_person() => return None,
                _ if delivery.is_receipt() => AlertKind::ReceiptUndelivered,
                _ => AlertKind::MessageFailed,
            };
            Some((kind, Some(index)))
        });
        let alert = |(kind, delivery)| {
            let open =
                state.alerts.iter().find(|open| (open.kind, open.delivery) == (kind, delivery));
            let (revision, raised_at) = (state.revision, self.now);
            open.cloned().unwrap_or(Alert {
                kind,
                delivery,
                revision,
                raised_at,
                acknowledged: None,
            })
        };
        state.alerts = of_message.into_iter().chain(of_deliveries).map(alert).collect();
    }
}
