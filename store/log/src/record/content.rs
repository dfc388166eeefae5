//! Where a run of bytes is kept.

use rkyv::{Archive, Deserialize, Serialize};

use crate::{MessageId, Position};

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// Not yet stored. Appending its change turns it into `Inline`.
    Held(Vec<u8>),
    /// A frame in the log.
    Inline { at: Position, len: u32 },
    /// A file of its own, synced before any record names it.
    Blob(Blob),
}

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
            Content::Held(bytes) => bytes.len() as u64,
            Content::Inline { len, .. } => u64::from(*len),
            Content::Blob(blob) => blob.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What a salvage puts in the place of content that it could not read. Reading it fails.
    pub fn lost(message: MessageId, len: u64) -> Content {
        Content::Blob(Blob { message, number: 0, len, crc: 0 })
    }

    /// The file that holds it, if one does.
    pub fn blob(&self) -> Option<Blob> {
        match self {
            Content::Blob(blob) if !blob.is_lost() => Some(*blob),
            _ => None,
        }
    }
}

impl Blob {
    /// See [`Content::lost`].
    pub fn is_lost(&self) -> bool {
        (self.number, self.crc) == (0, 0)
    }

    pub fn file_name(&self) -> String {
        format!("{}-{:016x}", self.message, self.number)
    }

    /// The message that a blob file belongs to.
    pub fn owner(file_name: &str) -> Option<MessageId> {
        file_name.split_once('-')?.0.parse().ok()
    }
}
