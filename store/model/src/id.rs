//! Message and delivery IDs. An ID leads to its shard with no table.

use std::fmt;
use std::str::FromStr;

use rkyv::{Archive, Deserialize, Serialize};

use crate::Time;

/// Messages are spread over this many slots, and the slots over the shards.
pub const SLOTS: u64 = 1 << SLOT_BITS;
const SLOT_BITS: u32 = 10;

/// A message's ID: 32 hexadecimal digits, ordered by time of arrival.
#[derive(
    Archive, Serialize, Deserialize, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash,
)]
pub struct MessageId {
    /// Microseconds since the Unix epoch.
    pub stamp: u64,
    /// The keyed hash of the repeat key, or random without one. Its top bits are the slot.
    pub hash: u64,
}

impl MessageId {
    pub fn shard(self, shards: usize) -> usize {
        (self.hash >> (u64::BITS - SLOT_BITS)) as usize % shards
    }

    pub fn time(self) -> Time {
        Time(self.stamp / 1000)
    }

    /// Big-endian, so that the bytes sort as the IDs do.
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.stamp) << 64 | u128::from(self.hash)).to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; 16]) -> MessageId {
        let whole = u128::from_be_bytes(bytes);
        MessageId { stamp: (whole >> 64) as u64, hash: whole as u64 }
    }
}

/// A delivery's ID: its message's, a dash, and its place among that message's deliveries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeliveryId {
    pub message: MessageId,
    pub index: u16,
}

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("a message ID is 32 hexadecimal digits, and a delivery ID adds a dash and a number")]
pub struct BadId;

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.stamp, self.hash)
    }
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for MessageId {
    type Err = BadId;
    fn from_str(text: &str) -> Result<MessageId, BadId> {
        if text.len() != 32 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(BadId);
        }
        let whole = u128::from_str_radix(text, 16).map_err(|_| BadId)?;
        Ok(MessageId::from_bytes(whole.to_be_bytes()))
    }
}

impl fmt::Display for DeliveryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.message, self.index)
    }
}

impl FromStr for DeliveryId {
    type Err = BadId;
    fn from_str(text: &str) -> Result<DeliveryId, BadId> {
        let (message, index) = text.split_once('-').ok_or(BadId)?;
        Ok(DeliveryId { message: message.parse()?, index: index.parse().map_err(|_| BadId)? })
    }
}
