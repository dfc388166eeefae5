//! Queues a delivery again, and decides whether the other side can tell that it is a repeat.

use consign_model::{Delivery, DeliveryState, Event, Facts, Posting, QueueKey};

use super::{Draft, Rejection, conflict, describe};

/// A server that has given its final answer to a key would only give that again. While a request
/// may have arrived unanswered, the same key is what prevents a second copy.
fn needs_new_key(delivery: &Delivery) -> bool {
    let posting = delivery.posting();
    delivery.partner().is_none()
        && (delivery.state == DeliveryState::Delivered
            || posting.is_refused && !posting.is_unanswered)
}

/// An attempt may have finished what its resume state describes, such as giving a staged file its
/// name, and its connector has not been able to find out.
fn is_outcome_unknown(delivery: &Delivery) -> bool {
    delivery.resume().is_some() && delivery.posting().is_unanswered
}

impl Draft<'_> {
    pub(super) fn redeliver(&mut self, index: u16, confirm: bool) -> Result<(), Rejection> {
        let facts = self.new_facts.as_ref().map_or(self.facts(), Ok)?;
        let old = &self.state.deliveries[usize::from(index)];
        if matches!(old.state, DeliveryState::Queued | DeliveryState::Delivering) {
            return conflict(format!("{}, so it is on its way already", describe(old)));
        }
        self.check_no_attempt_runs(index)?;
        let mut queue = old.queue.clone();
        let mut repack = false;
        let is_delivered = old.state == DeliveryState::Delivered;
        // A receipt that we owe is posted as it is stored, and a second one does no harm.
        if let Some(target) = old.target() {
            if !self.rules.has_target(target) {
                return conflict(format!(
                    "target {target} is no longer configured; put it back, or move or discard the \
                     delivery"
                ));
            }
            if old.is_misaddressed {
                self.check_routes_allow(target, facts)?;
            }
            queue = self.rules.queue_for(target, facts);
            repack = old.request_to_repeat().is_some_and(|request| {
                is_delivered
                    || request.receipt.is_some()
                    || request.profile != self.rules.profile(target, facts)
            });
            if !confirm && let Some(risk) = self.redelivery_risk(index, &queue, repack, facts) {
                return Err(Rejection::NeedsConfirmation(risk));
            }
        }

        let rejoins = old.is_finished() || queue != old.queue;
        let has_new_key = needs_new_key(old);
        let is_wanted =
            |&other: &u16| self.state.deliveries[usize::from(other)].resolution.is_none();
        let follows = old.follows.iter().copied().filter(is_wanted).collect();
        if old.state == DeliveryState::AwaitingReceipt {
            self.mark_unanswered(index);
        }
        if is_delivered {
            self.reset_ack(index);
        }
        self.enter(index, DeliveryState::Queued, None);
        let now = self.now;
        let delivery = self.delivery(index);
        delivery.queue = queue;
        delivery.follows = follows;
        delivery.resolution = None;
        delivery.is_misaddressed = false;
        delivery.interruptions = 0;
        delivery.restart_retry_budget(now);
        let is_outcome_unknown = is_outcome_unknown(delivery);
        if repack || has_new_key || is_outcome_unknown {
            let progress = delivery.progress.get_or_insert_default();
            progress.starts_afresh |= repack || is_outcome_unknown;
            if has_new_key {
                // Every key is used under a lease, so the number of the last lease is a new one.
                let parts_accepted = if is_delivered { 0 } else { progress.posting.parts_accepted };
                progress.posting =
                    Posting { key_number: delivery.lease, parts_accepted, ..Posting::default() };
            }
        }
        if rejoins {
            self.take_ticket(index);
        }
        self.queues_to_try.push(self.queue(index));
        self.record_for(
            index,
            if repack { Event::RepackRequested } else { Event::RedeliveryRequested },
        );
        Ok(())
    }

    /// Why redelivering could make a second copy that the person has not asked for by naming a
    /// delivered delivery.
    fn redelivery_risk(
        &self,
        index: u16,
        queue: &QueueKey,
        repack: bool,
        facts: &Facts,
    ) -> Option<String> {
        let old = &self.state.deliveries[usize::from(index)];
        if let Some(risk) = self.second_copy_risk(index, queue, facts) {
            return Some(risk);
        }
        if is_outcome_unknown(old) {
            return Some(format!(
                "an earlier attempt may have written the file for {}; if the writer cannot tell, \
                 it will write a second copy",
                old.queue.recipient()
            ));
        }
        // A receipt that comes after a move or discard does not make the delivery Delivered.
        let is_afresh = repack || old.starts_afresh();
        if is_afresh && old.resolution.is_some() && old.may_have_arrived {
            return Some(format!(
                "{} has or may have the message, and it must be packed afresh under a new \
                 Message-ID, so the partner could get a second copy",
                old.queue.recipient()
            ));
        }
        let is_unanswered = old.state == DeliveryState::AwaitingReceipt
            || old.request_to_repeat().is_some_and(|request| request.unanswered);
        (repack && is_unanswered && old.state != DeliveryState::Delivered).then(|| {
            format!(
                "an earlier attempt may have reached {}, and the message must be packed afresh \
                 under a new Message-ID, so the partner could get a second copy",
                old.queue.recipient()
            )
        })
    }
}
