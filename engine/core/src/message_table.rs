//! What an engine keeps in memory: its unfinished messages, their timers, and the repeat keys.
//!
//! [`MessageTable::apply`] is the only way a change gets in, live and in recovery alike. What the gates
//! and the waiting messages must hear is derived from the difference it makes.

use std::collections::BTreeMap;

use crate::{PackedState, QueuePosition, Timer, Wheel};
use consign_model::{ChangeKind, MessageId, QueueKey, State, Time};

use crate::decide::{final_outcome, phase};
use crate::repeat_keys::RepeatKeys;
use crate::shard_message::{FinalOutcome, Phase, ShardMessage, ToGate};

/// An unfinished message.
pub struct Live<L> {
    /// Where the engine has stored it.
    pub location: L,
    pub state: PackedState,
    /// For the earliest deadline of its deliveries.
    timer: Option<Timer>,
}

pub struct MessageTable<L> {
    pub live: BTreeMap<MessageId, Live<L>>,
    pub keys: RepeatKeys,
    /// For each message, those that wait for it.
    pub waiters: BTreeMap<MessageId, Vec<MessageId>>,
    wheel: Wheel<MessageId>,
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
            waiters: BTreeMap::new(),
            wheel: Wheel::new(now),
        }
    }

    /// `outgoing` is `None` in recovery, which announces only the end result.
    pub fn apply(
        &mut self,
        id: MessageId,
        kind: ChangeKind,
        location: L,
        state: State,
        outgoing: Option<&mut Vec<ShardMessage>>,
    ) {
        let is_removal = kind == ChangeKind::Removal;
        if let Some(outgoing) = outgoing {
            if !is_removal {
                let old = self.live.get(&id).map(|live| live.state.unpack());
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
        match state.holds_key {
            true if is_removal => self.keys.remove(id),
            true => self.keys.insert(id),
            false => {}
        }
        if is_removal || state.is_finished() {
            if let Some(timer) = self.live.remove(&id).and_then(|live| live.timer) {
                self.wheel.cancel(timer);
            }
            return;
        }
        self.put(id, location, &state);
    }

    /// Also for deadlines that need not be stored: a suspended reminder.
    pub fn put(&mut self, id: MessageId, location: L, state: &State) {
        let deadline = state.deliveries.iter().filter_map(|delivery| delivery.deadline).min();
        let timer = deadline.map(|deadline| self.wheel.set(deadline, id));
        let old = self.live.insert(id, Live { location, state: PackedState::new(state), timer });
        if let Some(timer) = old.and_then(|old| old.timer) {
            self.wheel.cancel(timer);
        }
    }

    pub fn next_wake(&self) -> Option<Time> {
        self.wheel.next_wake()
    }

    /// A message with a deadline that has passed. It has no timer until it is put in again.
    pub fn pop_due(&mut self, now: Time) -> Option<MessageId> {
        let id = self.wheel.pop_due(now)?;
        self.live.get_mut(&id)?.timer = None;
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
