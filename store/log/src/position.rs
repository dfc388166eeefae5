//! Places in a shard's log.

use rkyv::{Archive, Deserialize, Serialize};

#[derive(
    Archive, Serialize, Deserialize, Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord,
)]
pub struct Position {
    pub segment: u32,
    pub offset: u32,
}

impl Position {
    pub fn start_of(segment: u32) -> Position {
        Position { segment, offset: 0 }
    }

    pub(crate) fn plus(self, bytes: usize) -> Position {
        Position { offset: self.offset.saturating_add(bytes as u32), ..self }
    }

    pub(crate) fn to_bits(self) -> u64 {
        u64::from(self.segment) << 32 | u64::from(self.offset)
    }
}

/// The end of a batch, and so a place from which the log can be replayed.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Mark {
    pub at: Position,
    /// That of the next change.
    pub sequence: u64,
    pub(crate) previous_crc: u32,
}

/// How far a log is known to have been durable.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LogEnd {
    pub segment: u32,
    /// That of the next change.
    pub sequence: u64,
}

impl From<Mark> for LogEnd {
    fn from(mark: Mark) -> LogEnd {
        LogEnd { segment: mark.at.segment, sequence: mark.sequence }
    }
}
