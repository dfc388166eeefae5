//! What shards tell each other. Messages between two shards arrive in the order sent.
//!
//! None is stored: after a restart each shard tells the gates again what it has.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use consign_model::{MessageId, QueueKey, SmolStr, Ticket, Time};

use crate::spare_credits::SpareCredits;

/// A delivery's position in its queue. A message has at most one delivery in each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueuePosition {
    pub ticket: Option<Ticket>,
    pub message: MessageId,
}

#[derive(Debug, Clone)]
pub enum ShardMessage {
    /// The sender has told the gates of all its durable deliveries.
    Recovered,
    ToGate(QueueKey, ToGate),
    FromGate(QueueKey, FromGate),
    /// Asks for `Settled` once it is known how `message` has ended.
    Watch {
        message: MessageId,
        waiter: MessageId,
    },
    Settled {
        message: MessageId,
        waiter: MessageId,
        final_outcome: FinalOutcome,
    },
}

#[derive(Debug, Clone)]
pub enum ToGate {
    /// Asks for a ticket. `is_intake` lets the high threshold refuse it.
    Reserve {
        message: MessageId,
        group: SmolStr,
        token: u64,
        is_intake: bool,
    },
    /// Gives back a ticket, unless an `Update` has used it.
    Void(QueuePosition),
    Update {
        position: QueuePosition,
        index: u16,
        group: SmolStr,
        phase: Phase,
    },
    Leave(QueuePosition),
    /// Returns a credit, granted or spare, with the time for which it was held. Each is returned
    /// exactly once.
    Release(QueuePosition, Reachability, Duration),
    /// The last reminder is due. Answered by `Unclaimed`, or, if the delivery is held on purpose, by `Resume` once it is not.
    Remind(QueuePosition),
    /// Follows the `Update` of a delivery whose attempt another node of a cluster has started.
    ClaimedElsewhere(QueuePosition),
    /// Follows the change that ends another node's attempt, with what that has met.
    EndedElsewhere(QueuePosition, Reachability),
    /// A person wants the queue tried now, even if its partner is thought to be down.
    TryNow,
}

#[derive(Debug, Clone)]
pub enum FromGate {
    /// `None` at the high threshold.
    Reserved { message: MessageId, token: u64, ticket: Option<Ticket> },
    /// A probe that finds the partner still down costs no attempt.
    Grant { position: QueuePosition, is_probe: bool },
    Unclaimed {
        position: QueuePosition,
        /// When the queue was last held on purpose.
        held_until: Time,
    },
    /// The delivery's hold has ended.
    Resume(QueuePosition),
    /// Sent once, to every shard: where the gate puts the credits that no delivery waits for.
    Spare(SpareCredits),
    /// A mailbox has a delivery for the next claim. Sent once after each claim, and to no shard:
    /// the engine wakes a claim that waits.
    Claimable,
}

impl ShardMessage {
    /// The shard that it is for. `None` for all of them.
    pub fn addressee(&self, shards: usize) -> Option<usize> {
        Some(match self {
            ShardMessage::Recovered => return None,
            ShardMessage::ToGate(queue, _) => gate_shard(queue, shards),
            ShardMessage::FromGate(_, reply) => reply.message()?.shard(shards),
            ShardMessage::Watch { message, .. } => message.shard(shards),
            ShardMessage::Settled { waiter, .. } => waiter.shard(shards),
        })
    }
}

/// The shard that keeps a queue's gate. Gates are not stored, so this may differ between releases.
pub fn gate_shard(queue: &QueueKey, shards: usize) -> usize {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(queue);
    (hash % shards as u64) as usize
}

impl FromGate {
    fn message(&self) -> Option<MessageId> {
        match self {
            FromGate::Reserved { message, .. } => Some(*message),
            FromGate::Grant { position, .. }
            | FromGate::Unclaimed { position, .. }
            | FromGate::Resume(position) => Some(position.message),
            FromGate::Spare(_) | FromGate::Claimable => None,
        }
    }
}

/// A delivery as its gate sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Committing,
    Ready,
    AwaitingRetry,
    /// For the message it comes `after`.
    AwaitingMessage,
    /// For the deliveries it follows.
    AwaitingTargets,
    Delivering,
    AwaitingReceipt,
    Failed,
}

/// What an attempt showed about the other side.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reachability {
    Up,
    Down,
    Unknown,
}

/// How a message that others wait for has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FinalOutcome {
    Delivered,
    ReplacedBy(MessageId),
    /// It will never be delivered; completes "it was …".
    Abandoned(&'static str),
}
