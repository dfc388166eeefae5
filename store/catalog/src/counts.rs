//! How many messages there are for each key, kept up with each batch.

use std::collections::BTreeMap;

use rusqlite::types::FromSqlError;
use rusqlite::{Connection, Row};

use crate::{CatalogError, Reader};
use consign_search::{CountKey, CountRow, ListedMessage};

#[derive(Default, PartialEq)]
struct Delta {
    messages: i64,
    needing_attention: i64,
}

#[derive(Default)]
pub(crate) struct Deltas(BTreeMap<CountKey, Delta>);

impl Deltas {
    pub fn add(&mut self, entry: &ListedMessage, messages: i64) {
        let delta = self.0.entry(CountKey::of(&entry.facts, &entry.summary)).or_default();
        delta.messages += messages;
        if entry.summary.needs_attention {
            delta.needing_attention += messages;
        }
    }

    pub fn save(&self, connection: &Connection) -> rusqlite::Result<()> {
        let mut add = connection.prepare_cached(
            "INSERT INTO counts VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT
             DO UPDATE SET messages = messages + ?5, needing_attention = needing_attention + ?6",
        )?;
        for (key, delta) in self.0.iter().filter(|(_, delta)| **delta != Delta::default()) {
            let CountKey { direction, status, parties, targets } = key;
            let (direction, status) = (*direction as u8, *status as u8);
            let Delta { messages, needing_attention } = delta;
            add.execute((direction, status, parties, targets, messages, needing_attention))?;
        }
        Ok(())
    }
}

fn count_row(row: &Row) -> rusqlite::Result<CountRow> {
    let (direction, status, parties, targets, messages, needing_attention): (
        u8,
        u8,
        _,
        _,
        i64,
        i64,
    ) = row.try_into()?;
    let key = CountKey::stored(direction.into(), status.into(), parties, targets);
    Ok(CountRow {
        key: key.ok_or(FromSqlError::InvalidType)?,
        messages: messages.cast_unsigned(),
        needing_attention: needing_attention.cast_unsigned(),
    })
}

impl Reader<'_> {
    pub(crate) fn count_rows(&self) -> Result<Vec<CountRow>, CatalogError> {
        let mut select = self.0.prepare_cached("SELECT * FROM counts WHERE messages > 0")?;
        Ok(select.query_map([], count_row)?.collect::<Result<_, _>>()?)
    }
}
