//! Queues a delivery again, and decides whether the other side can tell that it is a repeat.

use consign_log::{Delivery, DeliveryState, Facts, Posting};

use super::{Draft, Rejection, conflict, describe};

/// A server that has given its final answer to a key would only give that again. While a request
/// may have arrived unanswered, the same key is what prevents a second copy.
fn needs_new_key(delivery: &Delivery) -> bool {
    let posting = delivery.posting();
    delivery.partner.is_empty()
        && (delivery.state == DeliveryState::Delivered
            || posting.is_refused && !posting.is_unanswered)
}

/// A staged file may have been given its name, and its writer has not been able to find out.
fn is_file_in_doubt(delivery: &Delivery) -> bool {
    !delivery.staged_files().is_empty() && delivery.posting().is_unanswered
}

impl Draft<'_> {
    pub(super) fn redeliver(&mut self, index: u16, confirm: bool) -> Result<(), Rejection> {
        let facts = self.new_facts.as_ref().map_or(self.facts(), Ok)?;
        let old = &self.state.deliveries[usize::from(index)];
        if matches!(old.state, DeliveryState::Queued | DeliveryState::Delivering) {
            return conflict(format!("{}, so it is on its way already", describe(old)));
        }
        self.check_no_attempt_runs(index)?;
        if !old.is_receipt() && !self.rules.has_target(&old.target) {
            return conflict(format!(
                "target {} is no longer configured; put it back, or move or discard the delivery",
                old.target
            ));
        }
        if old.is_misaddressed {
            self.check_routes_allow(&old.target, facts)?;
        }
        let partner = match old.is_receipt() {
            true => old.partner.clone(),
            false => self.rules.partner(&old.target, facts),
        };
        let is_delivered = old.state == DeliveryState::Delivered;
        let repack = old.request_to_repeat().is_some_and(|request| {
            is_delivered
                || request.receipt.is_some()
                || request.profile != self.rules.profile(&old.target, facts)
        });
        if !confirm && let Some(doubt) = self.second_copy(index, &partner, repack, facts) {
            return Err(Rejection::NeedsConfirmation(doubt));
        }

        let rejoins = old.is_finished() || partner != old.partner;
        let has_new_key = needs_new_key(old);
        let is_wanted =
            |&other: &u16| self.state.deliveries[usize::from(other)].resolution.is_none();
        let follows = old.follows.iter().copied().filter(is_wanted).collect();
        if old.state == DeliveryState::AwaitingReceipt {
            self.mark_unanswered(index);
        }
        self.enter(index, DeliveryState::Queued, None);
        let now = self.now;
        let delivery = self.delivery(index);
        delivery.partner = partner;
        delivery.follows = follows;
        delivery.resolution = None;
        delivery.is_misaddressed = false;
        delivery.interruptions = 0;
        delivery.budget_attempts = delivery.attempts;
        delivery.budget_since = now;
        let is_file_in_doubt = is_file_in_doubt(delivery);
        if repack || has_new_key || is_file_in_doubt {
            let progress = delivery.progress.get_or_insert_default();
            progress.repack |= repack || is_file_in_doubt;
            if has_new_key {
                // Every key is used under a lease, so the number of the last lease is a new one.
                let parts_accepted = if is_delivered { 0 } else { progress.posting.parts_accepted };
                progress.posting =
                    Posting { key_number: delivery.lease, parts_accepted, ..Posting::default() };
            }
        }
        if rejoins {
            self.join_line(index);
        }
        self.urged.push(self.queue(index));
        let how = if repack { ", to be packed afresh under a new Message-ID" } else { "" };
        self.say_of(index, format_args!("redelivery requested{how}"));
        Ok(())
    }

    /// Why redelivering could make a second copy that the person has not asked for by naming a
    /// delivered delivery.
    fn second_copy(
        &self,
        index: u16,
        partner: &str,
        repack: bool,
        facts: &Facts,
    ) -> Option<String> {
        let old = &self.state.deliveries[usize::from(index)];
        if old.is_receipt() {
            return None;
        }
        if let Some(doubt) = self.copy_goes_instead() {
            return Some(doubt);
        }
        if partner != old.partner
            && let Some(doubt) = self.original_went_to(&old.target, partner, facts)
        {
            return Some(doubt);
        }
        let other_sender = self.same_recipient(&old.target, partner, facts).find(|&(other, it)| {
            other != index && (it.resolution.is_none() || it.other_side_may_have_it())
        });
        if let Some((_, other)) = other_sender {
            return Some(format!("{}, so {partner} could get a second copy", describe(other)));
        }
        if is_file_in_doubt(old) {
            return Some(format!(
                "an earlier attempt may have written the file for {}; if the writer cannot tell, \
                 it will write a second copy",
                old.target
            ));
        }
        // A receipt that comes after a move or discard does not make the delivery Delivered.
        let is_afresh = repack || old.progress.as_ref().is_some_and(|progress| progress.repack);
        if is_afresh && old.resolution.is_some() && old.may_have_arrived {
            return Some(format!(
                "{} has or may have the message, and it must be packed afresh under a new \
                 Message-ID, so the partner could get a second copy",
                old.partner
            ));
        }
        let is_unanswered = old.state == DeliveryState::AwaitingReceipt
            || old.request_to_repeat().is_some_and(|request| request.unanswered);
        (repack && is_unanswered && old.state != DeliveryState::Delivered).then(|| {
            format!(
                "an earlier attempt may have reached {}, and the message must be packed afresh \
                 under a new Message-ID, so the partner could get a second copy",
                old.partner
            )
        })
    }
}
