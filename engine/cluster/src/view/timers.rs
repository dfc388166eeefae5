//! Deadlines and reminders. Every node keeps all the timers, so none is lost with a node.

use std::time::{Duration, Instant};

use consign_core::{Draft, QueuePosition, Rules, ToGate};
use consign_model::{MessageId, QueueKey, State, Time};

use super::View;
use crate::chores::Chore;

/// A node leaves another's chore alone for this long, so that they seldom make the same change.
const OTHERS_CHORE_DELAY: Duration = Duration::from_secs(2);
/// One tick looks at no more messages than this, and the next follows at once.
const TICK_MESSAGES_MAX: usize = 256;

/// The index of the delivery that a gate means.
pub(crate) fn delivery_at(state: &State, queue: &QueueKey, position: QueuePosition) -> Option<u16> {
    let mut deliveries = (0..).zip(&state.deliveries);
    deliveries
        .find(|(_, it)| it.ticket == position.ticket && it.queue == *queue)
        .map(|(index, _)| index)
}

/// Passes the deadlines, and returns the deliveries whose gates must hear of their last reminder.
pub(crate) fn pass_deadlines(draft: &mut Draft) -> Vec<(QueueKey, QueuePosition)> {
    let due =
        draft.pass_deadlines().into_iter().map(|index| &draft.state.deliveries[usize::from(index)]);
    due.map(|it| (it.queue.clone(), QueuePosition { ticket: it.ticket, message: draft.id }))
        .collect()
}

impl View {
    pub fn add_chore(&mut self, chore: Chore) {
        match self.placement.is_own(chore.message().hash) {
            true => self.own_chores.push_back(chore),
            false => self.other_chores.push_back((Instant::now() + OTHERS_CHORE_DELAY, chore)),
        }
    }

    pub fn next_chore(&mut self) -> Option<Chore> {
        let now = Instant::now();
        (self.own_chores.pop_front()).or_else(|| {
            self.other_chores.pop_front_if(|(at, _)| *at <= now).map(|(_, chore)| chore)
        })
    }

    pub fn next_wake(&self) -> Option<Time> {
        let timers = self.table.next_wake(self.placement.stall_after());
        timers.into_iter().chain(self.gates.next_wake()).min()
    }

    pub fn tick(&mut self) {
        let now = Time::now();
        let has_gone_back = now < std::mem::replace(&mut self.last_tick, now);
        self.with_gates(|gates, rules, now, replies| {
            gates.tick(rules, now, has_gone_back, replies)
        });
        for _ in 0..TICK_MESSAGES_MAX {
            let Some(id) = self.table.pop_due(now, self.placement.stall_after()) else { break };
            match self.try_in_memory(id, pass_deadlines) {
                Some(reminders) => self.remind(reminders),
                None => self.add_chore(Chore::Deadlines(id)),
            }
        }
    }

    pub fn remind(&mut self, deliveries: Vec<(QueueKey, QueuePosition)>) {
        for (queue, position) in deliveries {
            self.tell_gate(queue, ToGate::Remind(position));
        }
    }

    pub(super) fn restart_reminders(&mut self, queue: &QueueKey, position: QueuePosition) {
        self.try_in_memory(position.message, |draft| {
            if let Some(index) = delivery_at(&draft.state, queue, position) {
                draft.restart_reminders(index);
            }
        });
    }

    /// Keeps a decision that only changes reminders, or finds the message finished. `None` for one
    /// that must be stored, and then nothing has changed.
    pub fn try_in_memory<T: Default>(
        &mut self,
        id: MessageId,
        decide: impl FnOnce(&mut Draft) -> T,
    ) -> Option<T> {
        let Some(live) = self.table.live.get(&id) else { return Some(T::default()) };
        let mut draft = Draft::new(id, live.state().into_owned(), &self.placement, Time::now());
        let value = decide(&mut draft);
        if !draft.lines.is_empty() {
            return None;
        }
        let (marks, state) = (live.location.clone(), draft.state);
        self.table.put(id, marks, state);
        Some(value)
    }
}
