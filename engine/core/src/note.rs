//! What shards tell each other. Notes between two shards arrive in the order sent.
//!
//! None is stored: after a restart each shard tells the gates again what it has.

use consign_log::{MessageId, SmolStr};

use crate::QueueKey;

/// A delivery's place in its queue. A message has at most one delivery in each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub ticket: u64,
    pub message: MessageId,
}

#[derive(Debug, Clone)]
pub struct Note(pub(crate) Content);

#[derive(Debug, Clone)]
pub(crate) enum Content {
    /// The sender has told the gates of all its durable deliveries.
    Recovered,
    ToGate(QueueKey, ToGate),
    FromGate(QueueKey, FromGate),
    /// Asks for `Settled` once the fate of `message` is known.
    Watch {
        message: MessageId,
        waiter: MessageId,
    },
    Settled {
        message: MessageId,
        waiter: MessageId,
        fate: Fate,
    },
}

#[derive(Debug, Clone)]
pub(crate) enum ToGate {
    /// Asks for a ticket. `is_intake` lets the high threshold refuse it.
    Reserve {
        message: MessageId,
        group: SmolStr,
        token: u64,
        is_intake: bool,
    },
    /// Gives back a ticket, unless an `Update` has used it.
    Void(Place),
    Update {
        place: Place,
        index: u16,
        group: SmolStr,
        phase: Phase,
    },
    Leave(Place),
    /// Returns the credit of a `Grant`; each is returned exactly once.
    Release(Place, Reach),
    /// Answered by `Unclaimed`, or, if the delivery is held on purpose, by `Resume` once it is not.
    Remind(Place),
    /// A person wants the queue tried now, even if its partner is thought to be down.
    Urge,
}

#[derive(Debug, Clone)]
pub(crate) enum FromGate {
    /// `None` at the high threshold.
    Reserved {
        message: MessageId,
        token: u64,
        ticket: Option<u64>,
    },
    /// A probe that finds the partner still down costs no attempt.
    Grant {
        place: Place,
        is_probe: bool,
    },
    Unclaimed(Place),
    Resume(Place),
}

impl FromGate {
    pub fn message(&self) -> MessageId {
        match self {
            FromGate::Reserved { message, .. } => *message,
            FromGate::Grant { place, .. }
            | FromGate::Unclaimed(place)
            | FromGate::Resume(place) => place.message,
        }
    }
}

/// A delivery as its gate sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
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
pub(crate) enum Reach {
    Up,
    Down,
    Unknown,
}

/// How a message that others wait for has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Delivered,
    ReplacedBy(MessageId),
    /// It will never be delivered; completes "it was …".
    Abandoned(&'static str),
}
