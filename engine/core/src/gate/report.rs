//! What a gate shows of its queue.

use std::fmt;
use std::ops::Bound;

use consign_log::{DeliveryId, MessageId, SmolStr, Time};

use super::line::Entry;
use super::queue::Gate;
use crate::note::Phase;
use crate::{Place, QueueKey, QueuePolicy};

/// What a delivery waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Stopped,
    Concurrency,
    Rate,
    ReceiptCap,
    PartnerDown,
    /// The head of its group.
    Order {
        head: MessageId,
        has_failed: bool,
    },
    After,
    Then,
    NextAttempt,
    Failed,
}

impl Hold {
    /// A delivery that is held on purpose is not reminded and cannot stall.
    pub fn is_on_purpose(self) -> bool {
        !matches!(self, Hold::Stopped | Hold::Concurrency)
    }

    pub fn name(self) -> &'static str {
        match self {
            Hold::Stopped => "stopped",
            Hold::Concurrency => "concurrency",
            Hold::Rate => "rate",
            Hold::ReceiptCap => "receipt_cap",
            Hold::PartnerDown => "partner_down",
            Hold::Order { .. } => "order",
            Hold::After => "after",
            Hold::Then => "then",
            Hold::NextAttempt => "next_attempt",
            Hold::Failed => "failed",
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Hold::Stopped => {
                "the target to run: it is stopped, or it or its partner is not configured"
            }
            Hold::Concurrency => "its turn: the target is at its concurrency",
            Hold::Rate => "its turn at the target's rate",
            Hold::ReceiptCap => "receipts: the queue is at max_awaiting_receipt",
            Hold::PartnerDown => "the other side, which is down; one delivery is probing it",
            Hold::Order { head, has_failed } => {
                let remedy = if *has_failed {
                    " and has failed; redeliver, move or discard that one"
                } else {
                    ""
                };
                return write!(f, "message {head}, which is ahead of it in its group{remedy}");
            }
            Hold::After => "the message that it was sent after to be delivered",
            Hold::Then => "the route's first targets to have the message",
            Hold::NextAttempt => "its next attempt",
            Hold::Failed => "a person: it has failed; redeliver, move or discard it",
        })
    }
}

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
    pub place: Place,
    /// `None` while it is committing.
    pub delivery: Option<DeliveryId>,
    pub group: SmolStr,
    pub is_consuming: bool,
    pub transmission: Transmission,
    pub hold: Option<Hold>,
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
    pub hold: Option<Hold>,
    pub down_since: Option<Time>,
    /// The other side has answered an attempt since the hub started.
    pub has_answered: bool,
    pub is_at_threshold: bool,
}

impl Gate {
    pub(super) fn report(&self, queue: QueueKey, policy: &QueuePolicy, now: Time) -> QueueReport {
        let line = &self.line;
        let first = line.entries.iter().find(|(_, entry)| entry.phase != Phase::Failed);
        QueueReport {
            queue,
            is_sequential: policy.is_sequential,
            depth: line.depth(),
            committing: line.count(Phase::Committing),
            delivering: line.count(Phase::Delivering),
            retrying: line.count(Phase::AwaitingRetry),
            awaiting_receipt: line.count(Phase::AwaitingReceipt),
            failed: line.count(Phase::Failed),
            oldest: first.map(|(place, _)| place.message.time()),
            hold: (self.brake(policy, now).filter(|_| !line.eligible.is_empty()))
                .or_else(|| self.blockage())
                .or_else(|| self.hold(*first?.0, policy, now)),
            down_since: self.outage.down_since(),
            has_answered: self.outage.has_answered,
            is_at_threshold: policy.high_threshold.is_some_and(|high| line.depth() >= high.into()),
        }
    }

    /// In a sequential queue, the first delivery that has failed.
    fn blockage(&self) -> Option<Hold> {
        let line = &self.line;
        if !line.is_sequential() || line.count(Phase::Failed) == 0 {
            return None;
        }
        let (head, _) = line.entries.iter().find(|(_, entry)| entry.phase == Phase::Failed)?;
        Some(Hold::Order { head: head.message, has_failed: true })
    }

    /// A continuous queue sets its failed deliveries aside, so they are left out unless asked for.
    pub(super) fn rows(
        &self,
        after: Option<Place>,
        counted_in: Option<QueueCount>,
        policy: &QueuePolicy,
        now: Time,
    ) -> impl Iterator<Item = SnapshotRow> {
        let start = after.map_or(Bound::Unbounded, Bound::Excluded);
        let is_shown = move |entry: &Entry| match counted_in {
            Some(count) => count.includes(entry.phase),
            None => entry.phase != Phase::Failed || self.line.is_sequential(),
        };
        let entries = self.line.entries.range((start, Bound::Unbounded));
        entries.filter(move |(_, entry)| is_shown(entry)).map(move |(&place, entry)| SnapshotRow {
            place,
            delivery: (entry.phase != Phase::Committing)
                .then_some(DeliveryId { message: place.message, index: entry.index }),
            group: entry.group.name().clone(),
            is_consuming: entry.is_granted,
            transmission: match entry.phase {
                Phase::Committing => Transmission::Committing,
                Phase::Delivering | Phase::AwaitingReceipt => Transmission::PendingAcknowledgement,
                _ => Transmission::PendingSend,
            },
            hold: self.hold(place, policy, now),
        })
    }

    pub(super) fn hold(&self, place: Place, policy: &QueuePolicy, now: Time) -> Option<Hold> {
        let entry = self.line.entries.get(&place)?;
        match entry.phase {
            Phase::Committing | Phase::Delivering | Phase::AwaitingReceipt => None,
            Phase::AwaitingRetry => Some(Hold::NextAttempt),
            Phase::AwaitingMessage => Some(Hold::After),
            Phase::AwaitingTargets => Some(Hold::Then),
            Phase::Failed => Some(Hold::Failed),
            Phase::Ready if entry.is_granted => None,
            Phase::Ready => {
                match self.line.head(entry.group.name()).filter(|&head| head != place) {
                    Some(head) => Some(Hold::Order {
                        head: head.message,
                        has_failed: self.line.entries.get(&head)?.phase == Phase::Failed,
                    }),
                    None => self.brake(policy, now),
                }
            }
        }
    }
}
