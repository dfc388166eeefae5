//! How many messages there are by direction and status, kept up with each batch.

use std::collections::BTreeMap;

use consign_log::{Direction, Status};
use rusqlite::{Connection, OptionalExtension};

use crate::{CatalogError, Entry, Reader};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Count {
    pub direction: Direction,
    pub status: Status,
    pub messages: u64,
}

#[derive(Default)]
pub(crate) struct Deltas(BTreeMap<(Direction, Status), i64>);

impl Deltas {
    pub fn add(&mut self, entry: &Entry, delta: i64) {
        *self.0.entry((entry.facts.direction, entry.standing.status)).or_default() += delta;
    }

    pub fn save(&self, connection: &Connection) -> rusqlite::Result<()> {
        let mut add = connection.prepare_cached(
            "INSERT INTO counts VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET messages = messages + ?3",
        )?;
        for (&(direction, status), &delta) in &self.0 {
            add.execute((direction as u8, status as u8, delta))?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// One for each direction and status, even if it is zero.
    pub fn counts(&self) -> Result<Vec<Count>, CatalogError> {
        let sql = "SELECT messages FROM counts WHERE direction = ? AND status = ?";
        let (mut find, mut counts) = (self.0.prepare_cached(sql)?, Vec::new());
        for &direction in Direction::ALL {
            for &status in Status::ALL {
                let row = find.query_row([direction as u8, status as u8], |row| row.get(0));
                let messages = row.optional()?.map_or(0, i64::cast_unsigned);
                counts.push(Count { direction, status, messages });
            }
        }
        Ok(counts)
    }
}
