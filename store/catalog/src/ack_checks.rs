//! The table of messages whose EDI acknowledgements need work, by the time for it.

use consign_model::{MessageId, Time};
use consign_search::AckCheck;
use rusqlite::{Connection, Row, params};

use crate::alerts::millis;
use crate::{CatalogError, Reader};

pub(crate) fn follow(
    connection: &Connection,
    message: MessageId,
    old: Option<Time>,
    new: Option<Time>,
) -> rusqlite::Result<()> {
    if old == new {
        return Ok(());
    }
    let remove = "DELETE FROM ack_checks WHERE at = ? AND message = ?";
    let add = "INSERT OR IGNORE INTO ack_checks VALUES (?, ?)";
    for (sql, at) in [(remove, old), (add, new)] {
        if let Some(at) = at {
            connection.prepare_cached(sql)?.execute(params![millis(at), message.to_bytes()])?;
        }
    }
    Ok(())
}

impl Reader<'_> {
    pub(crate) fn ack_checks(
        &self,
        after: AckCheck,
        limit: usize,
    ) -> Result<Vec<AckCheck>, CatalogError> {
        let mut later = self.0.prepare_cached(
            "SELECT at, message FROM ack_checks WHERE (at, message) > (?, ?) ORDER BY at, message",
        )?;
        let read = |row: &Row| {
            let at = Time(row.get::<_, i64>(0)?.cast_unsigned());
            Ok(AckCheck { at, message: MessageId::from_bytes(row.get(1)?) })
        };
        let rows = later.query_map(params![millis(after.at), after.message.to_bytes()], read)?;
        Ok(rows.take(limit).collect::<Result<_, _>>()?)
    }
}
