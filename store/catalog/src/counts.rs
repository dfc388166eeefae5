//! How many messages there are by direction and status, kept up with each batch.

use std::collections::BTreeMap;

use consign_model::{Direction, Status};
use rusqlite::{Connection, OptionalExtension};

use crate::{CatalogError, Reader};
use consign_search::{ListedMessage, StatusCount};

#[derive(Default)]
struct Delta {
    messages: i64,
    needing_attention: i64,
}

#[derive(Default)]
pub(crate) struct Deltas(BTreeMap<(Direction, Status), Delta>);

impl Deltas {
    pub fn add(&mut self, entry: &ListedMessage, messages: i64) {
        let delta = self.0.entry((entry.facts.direction, entry.summary.status)).or_default();
        delta.messages += messages;
        if entry.summary.needs_attention {
            delta.needing_attention += messages;
        }
    }

    pub fn save(&self, connection: &Connection) -> rusqlite::Result<()> {
        let mut add = connection.prepare_cached(
            "INSERT INTO counts VALUES (?1, ?2, ?3, ?4) ON CONFLICT
             DO UPDATE SET messages = messages + ?3, needing_attention = needing_attention + ?4",
        )?;
        for (&(direction, status), delta) in &self.0 {
            add.execute((direction as u8, status as u8, delta.messages, delta.needing_attention))?;
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// One for each direction and status, even if it is zero.
    pub(crate) fn counts(&self) -> Result<Vec<StatusCount>, CatalogError> {
        let mut find = self.0.prepare_cached(
            "SELECT messages, needing_attention FROM counts WHERE direction = ? AND status = ?",
        )?;
        let mut counts = Vec::new();
        for &direction in Direction::ALL {
            for &status in Status::ALL {
                let row = find.query_row([direction as u8, status as u8], |row| row.try_into());
                let (messages, needing_attention): (i64, i64) = row.optional()?.unwrap_or_default();
                counts.push(StatusCount {
                    direction,
                    status,
                    messages: messages.cast_unsigned(),
                    needing_attention: needing_attention.cast_unsigned(),
                });
            }
        }
        Ok(counts)
    }
}
