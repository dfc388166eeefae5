//! What an engine keeps in memory: its unfinished messages, their timers, and the repeat keys.
//!
//! [`MessageTable::apply`] is the only way a change gets in, live and in recovery alike. What the gates
//! and the waiting messages must hear is derived from the difference it makes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::packed_state::PackedState;
use crate::{QueuePosition, Timer, Wheel};
use consign_model::{ChangeKind, DeliveryState, MessageId, QueueKey, State, Time};

use crate::decide::{final_outcome, phase};
use crate::repeat_keys::RepeatKeys;
use crate::shard_message::{FinalOutcome, Phase, ShardMessage, ToGate};

/// An unfinished message.
pub struct Live<L> {
    /// Where the engine has stored it.
    pub location: L,
    state: HeldState,
    /// For the earliest deadline of its deliveries.
    timer: Option<Timer>,
    /// For the delivery that has been ready for longest.
    reminder: Option<Timer>,
}

/// A message with an attempt under way changes again soon, and the credits bound their number.
enum HeldState {
    Decoded(Box<State>),
    Packed(PackedState),
}

impl<L> Live<L> {
    pub fn state(&self) -> Cow<'_, State> {
        match &self.state {
            HeldState::Decoded(state) => Cow::Borrowed(state),
            HeldState::Packed(packed) => Cow::Owned(packed.unpack()),
        }
    }
}

pub struct MessageTable<L> {
    pub live: BTreeMap<MessageId, Live<L>>,
    pub keys: RepeatKeys,
    keeps_keys: bool,
    /// For each message, those that wait for it.
    pub waiters: BTreeMap<MessageId, Vec<MessageId>>,
    wheel: Wheel<MessageId>,
    /// Set to when deliveries became ready, and read behind the clock by the time to a stall. So a
    /// change of that time holds at once for all of them.
    reminders: Wheel<MessageId>,
}

/// Where and how a delivery stands in its queue.
fn queue_entry(
    id: MessageId,
    state: &State,
    index: usize,
) -> Option<(QueueKey, QueuePosition, Phase)> {
    let (phase, delivery) = (phase(state, index)?, &state.deliveries[index]);
    Some((delivery.queue.clone(), QueuePosition { ticket: delivery.ticket, message: id }, phase))
}

/// Adds what the gates and other shards must hear about the step from `old` to `new`. Without
/// `old`, they hear everything.
pub fn announce(id: MessageId, old: Option<&State>, new: &State, outgoing: &mut Vec<ShardMessage>) {
    for index in 0..new.deliveries.len() {
        let before = old.and_then(|old| queue_entry(id, old, index));
        let after = queue_entry(id, new, index);
        if before == after {
            continue;
        }
        let stays = |queue: &QueueKey, position: QueuePosition| {
            after.as_ref().is_some_and(|after| (&after.0, after.1) == (queue, position))
        };
        if let Some((queue, position, _)) =
            before.filter(|(queue, position, _)| !stays(queue, *position))
        {
            outgoing.push(ShardMessage::ToGate(queue, ToGate::Leave(position)));
        }
        if let Some((queue, position, phase)) = after {
            let (index, group) = (index as u16, new.group.clone());
            outgoing.push(ShardMessage::ToGate(
                queue,
                ToGate::Update { position, index, group, phase },
            ));
        }
    }
    if let Some(message) = new.after().filter(|&after| old.and_then(State::after) != Some(after)) {
        outgoing.push(ShardMessage::Watch { message, waiter: id });
    }
}

impl<L> MessageTable<L> {
    pub fn new(now: Time) -> Self {
        MessageTable {
            live: BTreeMap::new(),
            keys: RepeatKeys::default(),
            keeps_keys: true,
            waiters: BTreeMap::new(),
            wheel: Wheel::new(now),
            reminders: Wheel::new(Time(0)),
        }
    }

    /// For an engine whose storage finds the repeats.
    pub fn without_repeat_keys(now: Time) -> Self {
        MessageTable { keeps_keys: false, ..MessageTable::new(now) }
    }

    /// Returns the state before. `outgoing` is `None` in recovery, which announces only the end result.
    pub fn apply(
        &mut self,
        id: MessageId,
        kind: ChangeKind,
        location: L,
        state: State,
        outgoing: Option<&mut Vec<ShardMessage>>,
    ) -> Option<State> {
        let is_removal = kind == ChangeKind::Removal;
        let old = self.remove(id).map(|state| match state {
            HeldState::Decoded(state) => *state,
            HeldState::Packed(packed) => packed.unpack(),
        });
        if let Some(outgoing) = outgoing {
            if !is_removal {
                announce(id, old.as_ref(), &state, outgoing);
            }
            let final_outcome = || {
                if is_removal {
                    Some(FinalOutcome::Abandoned("removed"))
                } else {
                    final_outcome(&state)
                }
            };
            if let Some(final_outcome) =
                self.waiters.contains_key(&id).then(final_outcome).flatten()
            {
                let waiters = self.waiters.remove(&id).into_iter().flatten();
                outgoing.extend(waiters.map(|waiter| ShardMessage::Settled {
                    message: id,
                    waiter,
                    final_outcome,
                }));
            }
        }
        match state.holds_key && self.keeps_keys {
            true if is_removal => self.keys.remove(id),
            true => self.keys.insert(id),
            false => {}
        }
        if !is_removal && !state.is_finished() {
            self.insert(id, location, state);
        }
        old
    }

    /// For a change that need not be stored: reminders that are suspended or start again.
    pub fn put(&mut self, id: MessageId, location: L, state: State) {
        self.remove(id);
        self.insert(id, location, state);
    }

    fn remove(&mut self, id: MessageId) -> Option<HeldState> {
        let Live { state, timer, reminder, .. } = self.live.remove(&id)?;
        timer.into_iter().for_each(|timer| self.wheel.cancel(timer));
        reminder.into_iter().for_each(|timer| self.reminders.cancel(timer));
        Some(state)
    }

    fn insert(&mut self, id: MessageId, location: L, state: State) {
        let deliveries = || state.deliveries.iter();
        let deadline = deliveries().filter_map(|delivery| delivery.deadline).min();
        let timer = deadline.map(|deadline| self.wheel.set(deadline, id));
        let ready_since = deliveries().filter_map(|delivery| delivery.ready_since).min();
        let reminder = ready_since.map(|since| self.reminders.set(since, id));
        let state = match deliveries().any(|delivery| delivery.state == DeliveryState::Delivering) {
            true => HeldState::Decoded(Box::new(state)),
            false => HeldState::Packed(PackedState::new(&state)),
        };
        self.live.insert(id, Live { location, state, timer, reminder });
    }

    pub fn next_wake(&self, stall_after: Duration) -> Option<Time> {
        let stall = self.reminders.next_wake().map(|since| since + stall_after);
        stall.into_iter().chain(self.wheel.next_wake()).min()
    }

    /// A message with a deadline or a last reminder that is due. It lacks that timer until it is put
    /// in again.
    pub fn pop_due(&mut self, now: Time, stall_after: Duration) -> Option<MessageId> {
        if let Some(id) = self.wheel.pop_due(now) {
            self.live.get_mut(&id)?.timer = None;
            return Some(id);
        }
        let id = self.reminders.pop_due(now - stall_after)?;
        self.live.get_mut(&id)?.reminder = None;
        Some(id)
    }
}

#[derive(Debug, Clone)]
pub struct UnfinishedMessage {
    pub id: MessageId,
    pub state: State,
    /// It has no verdict because its source is still at work, not because of a crash.
    pub is_receiving: bool,
}
