//! Hands a delivery to its partner under a new name.
//!
//! It stays the same delivery with the same stored request, so the partner can tell a repeat, and a
//! receipt that is on its way still settles it.

use consign_model::{DeliveryState, QueueKey, SmolStr};

use super::{Draft, Rejection, amended, conflict};

impl Draft<'_> {
    pub(super) fn readdress(
        &mut self,
        target: &SmolStr,
        old: &SmolStr,
        new: &SmolStr,
        confirm: bool,
    ) -> Result<(), Rejection> {
        let queue_to = |partner: &SmolStr| QueueKey::Target {
            target: target.clone(),
            partner: Some(partner.clone()),
        };
        let found = self
            .state
            .target_deliveries()
            .find(|(_, delivery)| delivery.queue == queue_to(old) && !delivery.is_finished());
        let Some((index, delivery)) = found else {
            return conflict(format!(
                "the message has no unfinished delivery to {old} at {target}"
            ));
        };
        self.check_no_attempt_runs(index)?;
        let mut facts = self.facts()?.clone();
        if facts.to == *old {
            facts.to = new.clone();
        }
        let queue = queue_to(new);
        if self.rules.queue_for(target, &facts) != queue {
            return conflict(format!(
                "target {target} would not send this message to a partner {new}"
            ));
        }
        if !confirm && let Some(risk) = self.second_copy_risk(index, &queue, &facts) {
            return Err(Rejection::NeedsConfirmation(risk));
        }
        let state = delivery.state;
        let profile = self.rules.profile(target, &facts);
        let needs_repacking = delivery.request_to_repeat().is_some_and(|it| it.profile != profile);

        self.record_for(index, amended("partner", old, new));
        self.new_facts = Some(facts);
        if needs_repacking && state != DeliveryState::Failed {
            // The stored request is for another AS2 ID or other keys. Redeliver knows when a new
            // one needs confirming, but takes no delivery that is queued.
            if state == DeliveryState::Queued {
                self.enter(index, DeliveryState::Retrying, None);
            }
            return self.redeliver(index, confirm);
        }
        if matches!(state, DeliveryState::Queued | DeliveryState::Stalled) {
            self.enter(index, DeliveryState::Queued, None);
        }
        self.delivery(index).queue = queue;
        self.take_ticket(index);
        Ok(())
    }
}
