//! The database's changes as the hub's feed, which has one partition.

use std::sync::Arc;

use consign_hub::{Feed, StorageError};
use consign_model::Change;

use crate::error::storage_error;
use crate::node::Node;

pub(crate) struct DatabaseFeed {
    pub node: Arc<Node>,
    pub sequence: u64,
}

impl Feed for DatabaseFeed {
    fn sequence(&self) -> u64 {
        self.sequence
    }

    fn is_behind(&self) -> bool {
        self.sequence < self.node.feed_end()
    }

    fn read(&mut self, enough: usize) -> Result<Vec<(u64, Change)>, StorageError> {
        let (database, end) = (&self.node.database, self.node.feed_end());
        if self.sequence >= end {
            return Ok(Vec::new());
        }
        let read = database.block_on(database.changes(self.sequence..end, enough.max(1)));
        let mut changes: Vec<_> =
            read.map_err(storage_error)?.into_iter().map(|(at, it)| (at, it.change)).collect();
        // A reader notices a jump only at the start of what it gets.
        let unbroken = changes.chunk_by(|a, b| a.0 + 1 == b.0).next().map_or(0, <[_]>::len);
        changes.truncate(unbroken);
        self.sequence = changes.last().map_or(end, |(at, _)| at + 1);
        Ok(changes)
    }
}
