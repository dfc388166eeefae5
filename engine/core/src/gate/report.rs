//! What a gate shows of its queue.

use std::ops::Bound;

use consign_model::{DeliveryId, QueueKey, SmolStr, Time};

use super::backlog::Member;
use super::queue::Gate;
use super::wait_reason::WaitReason;
use crate::shard_message::Phase;
use crate::{QueuePolicy, QueuePosition};

/// A delivery that is complete has left the snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transmission {
    Committing,
    PendingSend,
    PendingAcknowledgement,
}

/// One of the counts of a [`QueueReport`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QueueCount {
    Depth,
    Delivering,
    Retrying,
    AwaitingReceipt,
    Failed,
}

impl QueueCount {
    fn includes(self, phase: Phase) -> bool {
        match self {
            QueueCount::Depth => phase != Phase::Failed,
            QueueCount::Delivering => phase == Phase::Delivering,
            QueueCount::Retrying => phase == Phase::AwaitingRetry,
            QueueCount::AwaitingReceipt => phase == Phase::AwaitingReceipt,
            QueueCount::Failed => phase == Phase::Failed,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SnapshotRow {
    /// Also the cursor for the rows after it.
    pub position: QueuePosition,
    /// `None` while it is committing.
    pub delivery: Option<DeliveryId>,
    pub group: SmolStr,
    pub is_consuming: bool,
    pub transmission: Transmission,
    pub wait_reason: Option<WaitReason>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueueReport {
    pub queue: QueueKey,
    pub is_sequential: bool,
    /// All that is still to be sent or confirmed; the failed ones are not counted in it.
    pub depth: u64,
    pub committing: u64,
    pub delivering: u64,
    pub retrying: u64,
    pub awaiting_receipt: u64,
    pub failed: u64,
    /// When the first in line was produced.
    pub oldest: Option<Time>,
    /// Why the next in line does not go.
    pub wait_reason: Option<WaitReason>,
    pub down_since: Option<Time>,
    /// The other side has answered an attempt since the hub started.
    pub has_answered: bool,
    pub is_at_threshold: bool,
}

/// The figures of a queue that cost nothing to find.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QueueLoad {
    pub depth: u64,
    /// The attempts that this gate has allowed and that have not ended.
    pub running: u32,
    /// It holds its backlog while one delivery probes the other side.
    pub is_probing: bool,
    pub down_since: Option<Time>,
    pub has_answered: bool,
}

impl Gate {
    pub(super) fn load(&self) -> QueueLoad {
        QueueLoad {
            depth: self.backlog.depth(),
            running: self.running(),
            is_probing: self.breaker.down_since.is_some(),
            down_since: self.outage.down_since(),
            has_answered: self.outage.has_answered,
        }
    }

    pub(super) fn report(&self, queue: QueueKey, policy: &QueuePolicy, now: Time) -> QueueReport {
        let backlog = &self.backlog;
        let first = backlog.entries.iter().find(|(_, entry)| entry.phase != Phase::Failed);
        QueueReport {
            queue,
            is_sequential: policy.is_sequential,
            depth: backlog.depth(),
            committing: backlog.count(Phase::Committing),
            delivering: backlog.count(Phase::Delivering),
            retrying: backlog.count(Phase::AwaitingRetry),
            awaiting_receipt: backlog.count(Phase::AwaitingReceipt),
            failed: backlog.count(Phase::Failed),
            oldest: first.map(|(position, _)| position.message.time()),
            wait_reason: (policy.is_paused.then_some(WaitReason::Paused))
                .or_else(|| self.limit_on_next(policy, now))
                .or_else(|| self.blockage())
                .or_else(|| self.wait_reason(*first?.0, policy, now)),
            down_since: self.outage.down_since(),
            has_answered: self.outage.has_answered,
            is_at_threshold: policy
                .high_threshold
                .is_some_and(|high| backlog.depth() >= high.into()),
        }
    }

    fn limit_on_next(&self, policy: &QueuePolicy, now: Time) -> Option<WaitReason> {
        if !self.backlog.eligible.is_empty() {
            return self.limit_or_outage(policy, now);
        }
        self.backlog.eligible_elsewhere.first().and_then(|_| self.limit_elsewhere(policy, now))
    }

    /// In a sequential queue, the first delivery that has failed.
    fn blockage(&self) -> Option<WaitReason> {
        let backlog = &self.backlog;
        if !backlog.is_sequential() || backlog.count(Phase::Failed) == 0 {
            return None;
        }
        let (head, _) = backlog.entries.iter().find(|(_, entry)| entry.phase == Phase::Failed)?;
        Some(WaitReason::Order { head: head.message, has_failed: true })
    }

    /// A continuous queue sets its failed deliveries aside, so they are left out unless asked for.
    pub(super) fn rows(
        &self,
        after: Option<QueuePosition>,
        counted_in: Option<QueueCount>,
        policy: &QueuePolicy,
        now: Time,
    ) -> impl Iterator<Item = SnapshotRow> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let is_shown = move |entry: &Member| match counted_in {
            Some(count) => count.includes(entry.phase),
            None => entry.phase != Phase::Failed || self.backlog.is_sequential(),
        };
        let entries = self.backlog.entries.range((start, Bound::Unbounded));
        entries.filter(move |(_, entry)| is_shown(entry)).map(move |(&position, entry)| {
            SnapshotRow {
                position,
                delivery: (entry.phase != Phase::Committing)
                    .then_some(DeliveryId { message: position.message, index: entry.index }),
                group: entry.group.name().clone(),
                is_consuming: entry.is_granted || entry.phase == Phase::Delivering,
                transmission: match entry.phase {
                    Phase::Committing => Transmission::Committing,
                    Phase::Delivering | Phase::AwaitingReceipt => {
                        Transmission::PendingAcknowledgement
                    }
                    _ => Transmission::PendingSend,
                },
                wait_reason: self.wait_reason(position, policy, now),
            }
        })
    }

    pub(super) fn wait_reason(
        &self,
        position: QueuePosition,
        policy: &QueuePolicy,
        now: Time,
    ) -> Option<WaitReason> {
        let entry = self.backlog.entries.get(&position)?;
        match entry.phase {
            Phase::Committing | Phase::Delivering | Phase::AwaitingReceipt => None,
            Phase::Failed => Some(WaitReason::Failed),
            _ if policy.is_paused => Some(WaitReason::Paused),
            Phase::AwaitingRetry => Some(WaitReason::NextAttempt),
            Phase::AwaitingMessage => Some(WaitReason::After),
            Phase::AwaitingTargets => Some(WaitReason::Then),
            Phase::Ready if entry.is_granted => None,
            Phase::Ready => {
                match self.backlog.head(entry.group.name()).filter(|&head| head != position) {
                    Some(head) => Some(WaitReason::Order {
                        head: head.message,
                        has_failed: self.backlog.entries.get(&head)?.phase == Phase::Failed,
                    }),
                    None if entry.is_local => self.limit_or_outage(policy, now),
                    None => self.limit_elsewhere(policy, now),
                }
            }
        }
    }
}
