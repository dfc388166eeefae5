//! What follows from a message's state: held deliveries, first reminders, alerts, and how it has ended.

use consign_model::{DeliveryState, Fault, Resolution, State, Status, Verdict};

use super::Draft;
use crate::shard_message::{FinalOutcome, Phase};

/// `None` once the delivery has left its queue.
pub fn phase(state: &State, index: usize) -> Option<Phase> {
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
pub fn final_outcome(state: &State) -> Option<FinalOutcome> {
    if let Some(copy) = state.replaced_by() {
        return Some(FinalOutcome::ReplacedBy(copy));
    }
    let resolution = state.target_deliveries().find_map(|(_, delivery)| delivery.resolution);
    match state.status() {
        Some(Status::Delivered) => Some(FinalOutcome::Delivered),
        Some(Status::Refused) => Some(FinalOutcome::Abandoned("refused")),
        None => Some(FinalOutcome::Abandoned("removed")),
        _ if state.dismissed => Some(FinalOutcome::Abandoned("discarded")),
        _ if state.intake_fault().is_some() => None,
        _ if state.verdict == Verdict::Failed => Some(FinalOutcome::Abandoned("not taken in")),
        _ => resolution.map(|resolution| FinalOutcome::Abandoned(resolution.name())),
    }
}

impl Draft<'_> {
    pub(super) fn draw_consequences(&mut self) {
        for index in self.indexes() {
            self.fail_if_abandoned(index);
            self.discard_if_nobody_is_needed(index);
            self.start_reminders(index);
            self.plan_ack(index);
        }
        self.state.update_alerts(self.now);
    }

    /// A follow-on delivery cannot wait for one that a person has ended.
    fn fail_if_abandoned(&mut self, index: u16) {
        if phase(&self.state, index.into()) != Some(Phase::AwaitingTargets) {
            return;
        }
        let deliveries = &self.state.deliveries;
        let followed = deliveries[usize::from(index)].follows.iter();
        let mut followed = followed.filter_map(|&other| deliveries.get(usize::from(other)));
        if let Some((target, how)) =
            followed.find_map(|d| Some((d.target()?.clone(), d.resolution?)))
        {
            let text = format!(
                "it follows the delivery to {target}, which was {how}; redeliver it to go ahead without that"
            );
            self.fail(
                index,
                Fault::new("followed_delivery_ended", text).about(format!("{target} {how}")),
            );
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

    /// For a delivery that could go, unless they are running already.
    pub fn start_reminders(&mut self, index: u16) {
        let (is_ready, now) = (self.is_ready(index), self.now);
        let delivery = self.delivery(index);
        if delivery.state == DeliveryState::Queued && !delivery.is_receipt() {
            delivery.ready_since = is_ready.then(|| delivery.ready_since.unwrap_or(now));
        }
    }
}
