//! The cluster's unfinished messages and its gates, as the feed has led to them. Nothing here waits.
//!
//! Only stored changes get in, in the order of the feed. So whatever a gate grants was right at some
//! moment, and the claim that follows is refused if the message has changed since.

mod apply;
mod timers;

pub(crate) use apply::is_abandoned;
pub(crate) use timers::{delivery_at, pass_deadlines};

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use consign_core::{
    ClaimRequest, FromGate, Gates, MessageTable, QueuePosition, Replies, SpareCredits, ToGate,
};
use consign_hub::{ActiveConfig, Session, Totals};
use consign_model::{MessageId, QueueKey, Time};

use crate::chores::Chore;
use crate::node::Node;
use crate::placement::Placement;

/// What a message's latest record says besides its state.
#[derive(Clone)]
pub(crate) struct Marks {
    pub bucket: u32,
    pub attempts: Box<[(u16, Session)]>,
    pub receiver: Option<Session>,
    /// Its facts have not changed since this revision.
    pub facts_since: u32,
}

#[derive(Default)]
pub(crate) struct KnownQueue {
    pub spare: Option<SpareCredits>,
    /// This node's new deliveries that are on their way to the database.
    pub committing: u64,
}

pub(crate) struct Grant {
    pub queue: QueueKey,
    pub position: QueuePosition,
    pub is_probe: bool,
}

pub(crate) struct View {
    pub table: MessageTable<Marks>,
    pub gates: Gates,
    pub placement: Placement,
    /// Each that has had a delivery since this node started.
    pub queues: std::collections::BTreeMap<QueueKey, KnownQueue>,
    /// The messages with a delivery in mid-attempt.
    pub attempted: BTreeSet<MessageId>,
    /// The version of the nodes, this one's session and whether that is over, as last looked at.
    sessions: (u64, Session, bool),
    pub totals: Totals,

    /// These two are bounded by the unfinished messages, each of which has a few at most.
    pub own_chores: VecDeque<Chore>,
    /// Another node's, each with the time from which this one does it if that has not.
    pub other_chores: VecDeque<(Instant, Chore)>,
    /// When the task that does the chores wakes by itself.
    pub wake_at: Time,
    last_tick: Time,

    /// What [`Node::change_view`] has yet to act on.
    grants: Vec<Grant>,
    claimable: Vec<QueueKey>,
    has_new_queue: bool,
}

impl View {
    /// Its gates are shut until it has been loaded.
    pub fn new(config: Arc<ActiveConfig>) -> View {
        let now = Time::now();
        View {
            table: MessageTable::without_repeat_keys(now),
            gates: Gates::new(1),
            placement: Placement::new(config),
            queues: Default::default(),
            attempted: BTreeSet::new(),
            sessions: Default::default(),
            totals: Totals::default(),
            own_chores: VecDeque::new(),
            other_chores: VecDeque::new(),
            wake_at: now,
            last_tick: now,
            grants: Vec::new(),
            claimable: Vec::new(),
            has_new_queue: false,
        }
    }

    pub fn known_queue(&mut self, queue: &QueueKey) -> &mut KnownQueue {
        self.has_new_queue |= !self.queues.contains_key(queue);
        self.queues.entry(queue.clone()).or_default()
    }

    pub fn tell_gate(&mut self, queue: QueueKey, request: ToGate) {
        self.known_queue(&queue);
        self.with_gates(|gates, rules, now, replies| {
            gates.handle(queue, request, rules, now, replies)
        });
    }

    /// For after a change of the placement.
    pub fn reassign(&mut self, queue: &QueueKey) {
        self.with_gates(|gates, rules, now, replies| gates.reassign(queue, rules, now, replies));
    }

    pub fn reassign_all(&mut self) {
        Vec::from_iter(self.queues.keys().cloned()).iter().for_each(|queue| self.reassign(queue));
    }

    /// See [`Gates::take`].
    pub fn take(&mut self, queue: &QueueKey, request: &ClaimRequest) -> Vec<QueuePosition> {
        self.with_gates(|gates, rules, now, replies| {
            gates.take(queue, request, rules, now, replies)
        })
    }

    fn with_gates<T>(
        &mut self,
        work: impl FnOnce(&mut Gates, &Placement, Time, &mut Replies) -> T,
    ) -> T {
        let mut replies = Replies::new();
        let result = work(&mut self.gates, &self.placement, Time::now(), &mut replies);
        for (queue, reply) in replies {
            match reply {
                FromGate::Grant { position, is_probe } => {
                    self.grants.push(Grant { queue, position, is_probe });
                }
                FromGate::Spare(credits) => self.known_queue(&queue).spare = Some(credits),
                FromGate::Unclaimed { position, held_until } => {
                    self.own_chores.push_back(Chore::Stall { queue, position, held_until });
                }
                FromGate::Resume(position) => self.restart_reminders(&queue, position),
                // Tickets come from the feed here, so none is ever asked for.
                FromGate::Reserved { .. } => {}
                FromGate::Claimable => self.claimable.push(queue),
            }
        }
        result
    }
}

impl Node {
    /// Changes the view, and starts what that calls for.
    pub fn change_view<T>(self: &Arc<Self>, change: impl FnOnce(&mut View) -> T) -> T {
        let mut view = self.view();
        let result = change(&mut view);
        let grants = std::mem::take(&mut view.grants);
        let claimable = std::mem::take(&mut view.claimable);
        if std::mem::take(&mut view.has_new_queue) {
            self.wake_heartbeat.notify_one();
        }
        if !view.own_chores.is_empty() || view.next_wake().is_some_and(|at| at < view.wake_at) {
            view.wake_at = Time(0);
            self.wake_chores.notify_one();
        }
        drop(view);
        claimable.into_iter().for_each(|queue| self.hub().announce_claimable(queue));
        for grant in grants {
            self.spawn(self.clone().claim_granted(grant));
        }
        result
    }
}
