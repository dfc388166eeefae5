//! The log's one kind of record: a change, and where the message's earlier records are.

use consign_model::{Change, ContentKey, MessageId, State};
use rkyv::{Archive, Deserialize, Serialize};

use crate::Position;

#[derive(Archive, Serialize, Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub change: Change,
    /// The same message's record before this one.
    pub previous: Option<Position>,
    /// The first record of that chain.
    pub origin: Position,
    /// The latest record that holds the facts.
    pub facts_at: Position,
}

/// Where a message's records are.
#[derive(Archive, Serialize, Deserialize, Debug, Clone, Copy, PartialEq, Eq)]
pub struct Location {
    /// Its latest record.
    pub head: Position,
    pub origin: Position,
    pub facts_at: Position,
}

impl Record {
    /// That of its message, if this record is at `head`.
    pub fn location(&self, head: Position) -> Location {
        Location { head, origin: self.origin, facts_at: self.facts_at }
    }
}

/// A record with its place in a shard's log.
#[derive(Debug, Clone)]
pub struct Logged {
    /// Counts a shard's changes from 0, and is never reused.
    pub sequence: u64,
    pub location: Location,
    pub previous: Option<Position>,
    pub change: Change,
}

impl Logged {
    pub(crate) fn new(sequence: u64, at: Position, record: Record) -> Logged {
        let location = record.location(at);
        Logged { sequence, location, previous: record.previous, change: record.change }
    }
}

/// The key of inline content is the position of its frame.
impl From<Position> for ContentKey {
    fn from(at: Position) -> ContentKey {
        ContentKey(at.segment, at.offset)
    }
}

impl From<ContentKey> for Position {
    fn from(ContentKey(segment, offset): ContentKey) -> Position {
        Position { segment, offset }
    }
}

/// An unfinished message, as a checkpoint holds it.
#[derive(Archive, Serialize, Deserialize, Debug, Clone)]
pub struct Unfinished {
    pub id: MessageId,
    pub location: Location,
    pub state: State,
}
