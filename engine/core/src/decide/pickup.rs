//! A delivery that its recipient picks out of a mailbox by name, without a lease.
//!
//! It stays Queued while it is being fetched, so nothing expires if the recipient goes away.

use consign_model::{Event, Resume, SmolStr, Text};

use super::{Draft, Rejection, conflict};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pickup {
    /// The mailbox that the delivery must be in.
    pub target: SmolStr,
    pub delivery: u16,
    /// How far the recipient has come. `None` says that it is done, which delivers the message.
    pub progress: Option<Resume>,
    /// For the history.
    pub what: Text,
}

impl Draft<'_> {
    pub(super) fn pick_up(&mut self, pickup: &Pickup) -> Result<(), Rejection> {
        let Pickup { target, delivery: index, progress, what } = pickup.clone();
        let delivery = self.state.deliveries.get(usize::from(index));
        let is_there = delivery.is_some_and(|delivery| delivery.queue.is_of(&target));
        if !(is_there && self.rules.queue(&self.queue(index)).is_mailbox && self.is_ready(index)) {
            return conflict(format!("it does not wait in mailbox {target} any more"));
        }
        if progress.is_none() {
            self.begin_attempt(index, None);
            self.deliver(index, what);
            return Ok(());
        }
        let now = self.now;
        let delivery = self.delivery(index);
        if !delivery.other_side_may_have_it() {
            delivery.attempted_at = now;
        }
        delivery.may_have_arrived = true;
        delivery.progress.get_or_insert_default().resume = progress;
        self.record_for(index, Event::ProgressSaved { what });
        Ok(())
    }
}
