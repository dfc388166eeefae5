//! The gates that one shard keeps.
//!
//! They stay shut until every shard has recovered: before that, a delivery that belongs at the head
//! of a line, or a higher ticket, may still be unknown.

mod backlog;
mod breaker;
mod concurrency;
mod mailbox;
mod outage;
mod queue;
mod report;
mod wait_reason;

use std::collections::BTreeMap;

use consign_model::{QueueKey, Time};

use crate::shard_message::{FromGate, ToGate};
use crate::{ClaimRequest, QueuePosition, Rules};
pub use concurrency::AUTOMATIC_CONCURRENCY_MIN;
pub use outage::OUTAGE_FAILURES;
use queue::Gate;
pub use report::{QueueCount, QueueLoad, QueueReport, SnapshotRow, Transmission};
pub use wait_reason::WaitReason;

pub type Replies = Vec<(QueueKey, FromGate)>;

pub struct Gates {
    gates: BTreeMap<QueueKey, Gate>,
    /// The gates that only wait for a time.
    wakes: BTreeMap<QueueKey, Time>,
    shards_recovering: usize,
    /// Questions that came while the gates were shut.
    early: Vec<(QueueKey, ToGate)>,
}

impl Gates {
    pub fn new(shards: usize) -> Gates {
        Gates {
            gates: BTreeMap::new(),
            wakes: BTreeMap::new(),
            shards_recovering: shards,
            early: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.shards_recovering == 0
    }

    pub fn shard_recovered(&mut self, rules: &dyn Rules, now: Time, replies: &mut Replies) {
        self.shards_recovering -= 1;
        if self.is_open() {
            self.gates.iter_mut().for_each(|(queue, gate)| gate.open(&rules.queue(queue), now));
            self.grant_all(rules, now, replies);
            for (queue, request) in std::mem::take(&mut self.early) {
                self.handle(queue, request, rules, now, replies);
            }
        }
    }

    pub fn handle(
        &mut self,
        queue: QueueKey,
        request: ToGate,
        rules: &dyn Rules,
        now: Time,
        replies: &mut Replies,
    ) {
        if !self.is_open() && matches!(request, ToGate::Reserve { .. } | ToGate::Remind(_)) {
            return self.early.push((queue, request));
        }
        let (is_open, policy) = (self.is_open(), rules.queue(&queue));
        let gate = self.gates.entry(queue.clone()).or_default();
        let reply = gate.handle(request, &policy, |message| rules.is_local(&queue, message), now);
        replies.extend(reply.map(|reply| (queue.clone(), reply)));
        if is_open {
            let wake = gate.grant(&policy, now, |reply| replies.push((queue.clone(), reply)));
            self.set_wake(&queue, wake);
        }
    }

    /// Hands out credits for the next deliveries of a mailbox, in their order. Each goes back with
    /// [`ToGate::Release`], once the claim on it has been stored or has come to nothing.
    pub fn take(
        &mut self,
        queue: &QueueKey,
        request: &ClaimRequest,
        rules: &dyn Rules,
        now: Time,
        replies: &mut Replies,
    ) -> Vec<QueuePosition> {
        let is_open = self.is_open();
        let Some(gate) = self.gates.get_mut(queue).filter(|_| is_open) else { return Vec::new() };
        let taken = gate.take(request.limit, request.only.as_deref(), &rules.queue(queue), now);
        self.grant(queue, rules, now, replies);
        taken
    }

    /// For when the rules have changed.
    pub fn grant_all(&mut self, rules: &dyn Rules, now: Time, replies: &mut Replies) {
        let queues: Vec<_> = self.gates.keys().cloned().collect();
        queues.iter().for_each(|queue| self.grant(queue, rules, now, replies));
    }

    /// Grants nothing until the next [`Gates::shard_recovered`], for while what it knows is replaced.
    pub fn shut(&mut self) {
        self.shards_recovering = 1;
    }

    /// For when [`Rules::is_local`] has new answers for a queue. It reads the whole queue.
    pub fn reassign(
        &mut self,
        queue: &QueueKey,
        rules: &dyn Rules,
        now: Time,
        replies: &mut Replies,
    ) {
        if let Some(gate) = self.gates.get_mut(queue) {
            gate.backlog.reassign(|position| rules.is_local(queue, position.message));
        }
        self.grant(queue, rules, now, replies);
    }

    /// `None` for a queue that has had no delivery.
    pub fn load(&self, queue: &QueueKey) -> Option<QueueLoad> {
        self.gates.get(queue).map(Gate::load)
    }

    pub fn next_wake(&self) -> Option<Time> {
        self.wakes.values().min().copied()
    }

    /// `has_clock_gone_back` makes every stored time void.
    pub fn tick(
        &mut self,
        rules: &dyn Rules,
        now: Time,
        has_clock_gone_back: bool,
        replies: &mut Replies,
    ) {
        let due = self.wakes.iter().filter(|&(_, &wake)| wake <= now || has_clock_gone_back);
        let due: Vec<_> = due.map(|(queue, _)| queue.clone()).collect();
        due.iter().for_each(|queue| self.grant(queue, rules, now, replies));
    }

    fn grant(&mut self, queue: &QueueKey, rules: &dyn Rules, now: Time, replies: &mut Replies) {
        let is_open = self.is_open();
        let Some(gate) = self.gates.get_mut(queue).filter(|_| is_open) else { return };
        let wake =
            gate.grant(&rules.queue(queue), now, |reply| replies.push((queue.clone(), reply)));
        self.set_wake(queue, wake);
    }

    fn set_wake(&mut self, queue: &QueueKey, wake: Option<Time>) {
        match wake {
            Some(wake) => self.wakes.insert(queue.clone(), wake),
            None => self.wakes.remove(queue),
        };
    }

    pub fn reports(&self, rules: &dyn Rules, now: Time) -> Vec<QueueReport> {
        let report = |(queue, gate): (&QueueKey, &Gate)| {
            gate.report(queue.clone(), &rules.queue(queue), now)
        };
        self.gates.iter().map(report).collect()
    }

    pub fn snapshot(
        &self,
        queue: &QueueKey,
        after: Option<QueuePosition>,
        counted_in: Option<QueueCount>,
        limit: usize,
        rules: &dyn Rules,
        now: Time,
    ) -> Vec<SnapshotRow> {
        let policy = rules.queue(queue);
        let rows = self.gates.get(queue).map(|gate| gate.rows(after, counted_in, &policy, now));
        rows.into_iter().flatten().take(limit).collect()
    }

    pub fn wait_reason(
        &self,
        queue: &QueueKey,
        position: QueuePosition,
        rules: &dyn Rules,
        now: Time,
    ) -> Option<WaitReason> {
        self.gates.get(queue)?.wait_reason(position, &rules.queue(queue), now)
    }
}
