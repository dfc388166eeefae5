//! A shard's memory: its unfinished messages, their timers, and the repeat keys.
//!
//! [`Machine::apply`] is the only way a change gets in, live and in recovery alike. What the gates
//! and the waiting messages must hear is derived from the difference it makes.

use std::collections::BTreeMap;

use consign_log::{ChangeKind, MessageId, PackedState, Position, State, Time};

use crate::decide::{fate, phase};
use crate::keys::Keys;
use crate::note::{Content, Fate, Phase, ToGate};
use crate::{Place, QueueKey, Timer, Wheel};

pub(crate) struct Live {
    /// Its latest change.
    pub head: Position,
    pub state: PackedState,
    /// For the earliest deadline of its deliveries.
    timer: Option<Timer>,
}

pub(crate) struct Machine {
    pub live: BTreeMap<MessageId, Live>,
    pub keys: Keys,
    /// For each message, those that wait for it.
    pub waiters: BTreeMap<MessageId, Vec<MessageId>>,
    wheel: Wheel<MessageId>,
}

/// Where and how a delivery stands in its queue.
fn standing(id: MessageId, state: &State, index: usize) -> Option<(QueueKey, Place, Phase)> {
    let (phase, delivery) = (phase(state, index)?, &state.deliveries[index]);
    Some((QueueKey::of(delivery), Place { ticket: delivery.ticket, message: id }, phase))
}

/// Tells what differs. With no `old`, that is all there is to know.
pub(crate) fn announce(id: MessageId, old: Option<&State>, new: &State, notes: &mut Vec<Content>) {
    for index in 0..new.deliveries.len() {
        let before = old.and_then(|old| standing(id, old, index));
        let after = standing(id, new, index);
        if before == after {
            continue;
        }
        let stays = |queue: &QueueKey, place: Place| {
            after.as_ref().is_some_and(|after| (&after.0, after.1) == (queue, place))
        };
        if let Some((queue, place, _)) = before.filter(|(queue, place, _)| !stays(queue, *place)) {
            notes.push(Content::ToGate(queue, ToGate::Leave(place)));
        }
        if let Some((queue, place, phase)) = after {
            let (index, group) = (index as u16, new.group.clone());
            notes.push(Content::ToGate(queue, ToGate::Update { place, index, group, phase }));
        }
    }
    if let Some(message) = new.after().filter(|&after| old.and_then(State::after) != Some(after)) {
        notes.push(Content::Watch { message, waiter: id });
    }
}

impl Machine {
    pub fn new(now: Time) -> Machine {
        let (live, waiters) = Default::default();
        Machine { live, keys: Keys::new(), waiters, wheel: Wheel::new(now) }
    }

    /// `notes` is `None` in recovery, which announces only the end result.
    pub fn apply(
        &mut self,
        id: MessageId,
        kind: ChangeKind,
        head: Position,
        state: State,
        notes: Option<&mut Vec<Content>>,
    ) {
        let is_removal = kind == ChangeKind::Removal;
        if let Some(notes) = notes {
            if !is_removal {
                let old = self.live.get(&id).map(|live| live.state.unpack());
                announce(id, old.as_ref(), &state, notes);
            }
            let fate = || if is_removal { Some(Fate::Abandoned("removed")) } else { fate(&state) };
            if let Some(fate) = self.waiters.contains_key(&id).then(fate).flatten() {
                let waiters = self.waiters.remove(&id).into_iter().flatten();
                notes.extend(waiters.map(|waiter| Content::Settled { message: id, waiter, fate }));
            }
        }
        match state.holds_key {
            true if is_removal => self.keys.remove(id),
            true => self.keys.insert(id),
            false => {}
        }
        if is_removal || state.is_finished() {
            let timer = self.live.remove(&id).and_then(|live| live.timer);
            return timer.into_iter().for_each(|timer| self.wheel.cancel(timer));
        }
        self.hold(id, head, &state);
    }

    /// Also for deadlines that need not be stored: a suspended reminder.
    pub fn hold(&mut self, id: MessageId, head: Position, state: &State) {
        let deadline = state.deliveries.iter().filter_map(|delivery| delivery.deadline).min();
        let timer = deadline.map(|deadline| self.wheel.set(deadline, id));
        let old = self.live.insert(id, Live { head, state: PackedState::new(state), timer });
        old.and_then(|old| old.timer).into_iter().for_each(|timer| self.wheel.cancel(timer));
    }

    pub fn next_wake(&self) -> Option<Time> {
        self.wheel.next_wake()
    }

    /// A message with a deadline that has passed. It has no timer until it is held again.
    pub fn pop_due(&mut self, now: Time) -> Option<MessageId> {
        let id = self.wheel.pop_due(now)?;
        self.live.get_mut(&id)?.timer = None;
        Some(id)
    }
}
