//! The queue that a delivery waits in.

use std::fmt;
use std::num::NonZeroU64;

use rkyv::{Archive, Deserialize, Serialize};
use smol_str::SmolStr;

/// A delivery's number in a queue that keeps an order. The queue's gate counts them up from 1.
pub type Ticket = NonZeroU64;

/// Names a queue, and so says where its deliveries go.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QueueKey {
    /// The asynchronous receipts that we owe to a partner. They are retried like any delivery, but
    /// are no part of their messages' status.
    Receipts { partner: SmolStr },
    /// A target has one queue. One that sends to AS2 partners has a queue for each of them.
    Target { target: SmolStr, partner: Option<SmolStr> },
}

impl QueueKey {
    pub fn target(&self) -> Option<&SmolStr> {
        match self {
            QueueKey::Receipts { .. } => None,
            QueueKey::Target { target, .. } => Some(target),
        }
    }

    pub fn partner(&self) -> Option<&SmolStr> {
        match self {
            QueueKey::Receipts { partner } => Some(partner),
            QueueKey::Target { partner, .. } => partner.as_ref(),
        }
    }

    pub fn is_of(&self, target: &str) -> bool {
        self.target().is_some_and(|own| own == target)
    }

    /// The partner, or else the target.
    pub fn recipient(&self) -> &SmolStr {
        match self {
            QueueKey::Receipts { partner } => partner,
            QueueKey::Target { target, partner } => partner.as_ref().unwrap_or(target),
        }
    }
}

impl fmt::Display for QueueKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            QueueKey::Receipts { partner } => write!(f, "receipt for {partner}"),
            QueueKey::Target { target, partner: None } => f.write_str(target),
            QueueKey::Target { target, partner: Some(partner) } => {
                write!(f, "{target} ({partner})")
            }
        }
    }
}
