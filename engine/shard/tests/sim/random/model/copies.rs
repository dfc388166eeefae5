//! That no recipient gets a second copy unless a person has confirmed it, and that a bulk action on
//! errors ends nothing healthy.
//!
//! A message and its corrected copies count as one document, and all senders to one partner as one
//! recipient. The user's name in a change tells the model how that action was asked for.

use std::collections::BTreeMap;

use consign_model::{Change, Delivery, DeliveryState, MessageId, SmolStr, State};

use super::Model;

/// Sends `confirm=true`.
pub const CONFIRMING: &str = "confirming";
/// Names the delivery to redeliver, which confirms a second copy of one that is delivered.
pub const NAMING: &str = "naming";
/// Acts on all that had the status Error.
pub const BULK: &str = "bulk";

/// The first message of a document, and the partner or else the target.
type Recipient = (MessageId, SmolStr);

#[derive(Default)]
pub struct Copies {
    first_messages: BTreeMap<MessageId, MessageId>,
    taken: BTreeMap<Recipient, u32>,
    confirmed: BTreeMap<Recipient, u32>,
}

impl Copies {
    fn first_message(&self, id: MessageId) -> MessageId {
        self.first_messages.get(&id).copied().unwrap_or(id)
    }

    fn recipient(&self, id: MessageId, delivery: &Delivery) -> Recipient {
        (self.first_message(id), delivery.queue.recipient().clone())
    }
}

impl Model {
    pub fn correct(&mut self, original: MessageId, copy: MessageId) {
        let first = self.copies.first_message(original);
        self.copies.first_messages.insert(copy, first);
    }

    pub fn take_copy(&mut self, id: MessageId, delivery: &Delivery) {
        let recipient = self.copies.recipient(id, delivery);
        let confirmed = self.copies.confirmed.get(&recipient).copied().unwrap_or(0);
        let taken = self.copies.taken.entry(recipient.clone()).or_default();
        *taken += 1;
        assert!(*taken <= 1 + confirmed, "{recipient:?} got a copy of {id} that nobody confirmed");
        if *taken > 1 {
            self.count("second copy confirmed");
        }
    }

    pub(super) fn follow_actions(&mut self, old: Option<&State>, change: &Change) {
        let Change { id, state, .. } = change;
        for (index, new) in state.target_deliveries() {
            let was = old.and_then(|old| old.deliveries.get(usize::from(index)));
            let is_queued_now =
                new.state == DeliveryState::Queued && was.is_none_or(|was| was.state != new.state);
            let was_delivered = was.is_some_and(|was| was.state == DeliveryState::Delivered);
            let is_confirmed =
                state.modified_by == CONFIRMING || state.modified_by == NAMING && was_delivered;
            if is_queued_now && is_confirmed {
                *self.copies.confirmed.entry(self.copies.recipient(*id, new)).or_default() += 1;
            }
            if state.modified_by == BULK
                && let Some(was) = was.filter(|was| was.resolution != new.resolution)
            {
                assert_eq!(
                    was.state,
                    DeliveryState::Failed,
                    "a healthy delivery of {id} was ended"
                );
                self.count("bulk action on an error");
            }
        }
    }
}
