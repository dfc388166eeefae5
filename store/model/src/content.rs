//! Where a run of bytes is kept.

use rkyv::{Archive, Deserialize, Serialize};

use crate::MessageId;

/// Content up to this size is stored with its message's records, and larger content as a blob.
pub const INLINE_BYTES_MAX: usize = 64 << 10;

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// Not stored yet. Storing its change turns it into `Inline`.
    InMemory(Vec<u8>),
    /// Stored with its message's records.
    Inline { key: ContentKey, len: u32 },
    /// A file of its own, synced before any record names it.
    Blob(Blob),
    /// A salvage could not read it. Reading it fails.
    Lost { len: u64 },
}

/// Lets the engine that stored some content find it again. It means nothing to anyone else.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContentKey(pub u32, pub u32);

#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Blob {
    pub message: MessageId,
    /// Random; tells one message's blobs apart.
    pub number: u64,
    pub len: u64,
    pub crc: u32,
}

impl Content {
    pub fn len(&self) -> u64 {
        match self {
            Content::InMemory(bytes) => bytes.len() as u64,
            Content::Inline { len, .. } => u64::from(*len),
            Content::Blob(blob) => blob.len,
            Content::Lost { len } => *len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The file that holds it, if one does.
    pub fn blob(&self) -> Option<Blob> {
        match self {
            Content::Blob(blob) => Some(*blob),
            _ => None,
        }
    }
}

impl Blob {
    pub fn file_name(&self) -> String {
        format!("{}-{:016x}", self.message, self.number)
    }

    /// The message that a blob file belongs to.
    pub fn owner(file_name: &str) -> Option<MessageId> {
        file_name.split_once('-')?.0.parse().ok()
    }
}
