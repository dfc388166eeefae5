//! Hands a delivery to its partner under a new name.
//!
//! It stays the same delivery with the same stored request, so the partner can tell a repeat, and a
//! receipt that is on its way still settles it.

use consign_log::{DeliveryState, SmolStr};

use super::{Draft, Rejection, conflict, describe};

impl Draft<'_> {
    pub(super) fn readdress(
        &mut self,
        target: &str,
        old: &str,
        new: &SmolStr,
        confirm: bool,
    ) -> Result<(), Rejection> {
        let found = self.state.target_deliveries().find(|(_, delivery)| {
            delivery.target == target && delivery.partner == old && !delivery.is_finished()
        });
        let Some((index, delivery)) = found else {
            return conflict(format!(
                "the message has no unfinished delivery to {old} at {target}"
            ));
        };
        self.check_no_attempt_runs(index)?;
        let mut facts = self.facts()?.clone();
        if facts.to == old {
            facts.to = new.clone();
        }
        if self.rules.partner(target, &facts) != *new {
            return conflict(format!(
                "target {target} would not send this message to a partner {new}"
            ));
        }
        let other_sender = self.same_recipient(target, new, &facts).find(|&(other, it)| {
            other != index && (it.resolution.is_none() || it.other_side_may_have_it())
        });
        if let Some((_, other)) = other_sender.filter(|_| !confirm) {
            let text = format!("{}, so {new} could get a second copy", describe(other));
            return Err(Rejection::NeedsConfirmation(text));
        }
        if let Some(doubt) = self.original_went_to(target, new, &facts).filter(|_| !confirm) {
            return Err(Rejection::NeedsConfirmation(doubt));
        }
        let state = delivery.state;
        let profile = self.rules.profile(target, &facts);
        let needs_repacking = delivery.request_to_repeat().is_some_and(|it| it.profile != profile);

        self.say_of(index, format_args!("partner changed from {old} to {new}"));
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
        self.delivery(index).partner = new.clone();
        self.join_line(index);
        Ok(())
    }
}
