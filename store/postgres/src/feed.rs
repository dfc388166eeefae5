//! Reads the feed of changes, and the unfinished messages that it leads to.

use std::ops::Range;
use std::time::Duration;

use consign_model::{MessageId, Time};
use tokio_postgres::Row;

use crate::connection::{Connection, within};
use crate::database::{Database, Versions};
use crate::error::DatabaseError;
use crate::id::{Id, millis};
use crate::record::Record;

const POLL_TIMEOUT: Duration = Duration::from_secs(4);
const PAGE_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_ROWS: i64 = 1024;

const CHANGES: &str = "SELECT sequence, record FROM changes WHERE sequence >= $1 AND sequence < $2
                       ORDER BY sequence LIMIT $3";

/// How far the database had come at one moment.
#[derive(Debug, Clone, Copy)]
pub struct FeedEnd {
    /// That of the next change.
    pub sequence: u64,
    /// The sum of all [`Versions`].
    pub control_version: i64,
}

impl FeedEnd {
    pub(crate) fn of(row: &Row) -> Result<FeedEnd, DatabaseError> {
        let sequence = row.try_get::<_, i64>("feed_end")?.cast_unsigned();
        Ok(FeedEnd { sequence, control_version: row.try_get("control_version")? })
    }
}

/// Rows that start with the columns `sequence, record`.
pub(crate) fn records(rows: &[Row]) -> Result<Vec<(u64, Record)>, DatabaseError> {
    let record = |row: &Row| {
        let sequence: i64 = row.try_get(0)?;
        Ok((sequence.cast_unsigned(), Record::decode(sequence, row.try_get(1)?)?))
    };
    rows.iter().map(record).collect()
}

impl Connection {
    pub async fn feed_end(&mut self) -> Result<FeedEnd, DatabaseError> {
        let sql = "SELECT next AS feed_end, (SELECT sum(version)::bigint FROM versions) AS control_version
                   FROM head";
        FeedEnd::of(&within(POLL_TIMEOUT, self.query_one(sql, &[])).await?)
    }

    pub async fn versions(&mut self) -> Result<Versions, DatabaseError> {
        let rows =
            within(POLL_TIMEOUT, self.query("SELECT name, version FROM versions", &[])).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    /// The first page of them. The numbers jump where retention has removed a message.
    pub async fn changes(
        &mut self,
        range: Range<u64>,
    ) -> Result<Vec<(u64, Record)>, DatabaseError> {
        let (start, end) = (range.start.cast_signed(), range.end.cast_signed());
        records(&within(PAGE_TIMEOUT, self.query(CHANGES, &[&start, &end, &PAGE_ROWS])).await?)
    }

    /// Begins a reading of the unfinished messages as they are at the end that it returns. The
    /// connection does nothing else until [`Connection::next_unfinished`] has returned none.
    pub async fn begin_unfinished(&mut self) -> Result<FeedEnd, DatabaseError> {
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        within(POLL_TIMEOUT, self.execute(begin)).await?;
        self.feed_end().await
    }

    /// The latest record of each, in the order of their IDs.
    pub async fn next_unfinished(
        &mut self,
        after: MessageId,
    ) -> Result<Vec<Record>, DatabaseError> {
        let sql = "SELECT sequence, record FROM messages m JOIN changes ON sequence = m.head
                   WHERE NOT is_finished AND id > $1 ORDER BY id LIMIT $2";
        let rows = within(PAGE_TIMEOUT, self.query(sql, &[&Id(after), &PAGE_ROWS])).await?;
        if rows.is_empty() {
            within(POLL_TIMEOUT, self.execute("COMMIT")).await?;
        }
        Ok(records(&rows)?.into_iter().map(|(_, record)| record).collect())
    }
}

impl Database {
    /// As [`Connection::changes`], for a reader with a pace of its own.
    pub async fn changes(
        &self,
        range: Range<u64>,
        limit: usize,
    ) -> Result<Vec<(u64, Record)>, DatabaseError> {
        let (start, end) = (range.start.cast_signed(), range.end.cast_signed());
        records(&self.query(CHANGES, &[&start, &end, &PAGE_ROWS.min(limit as i64)]).await?)
    }

    /// That of the latest change from before a time. It reads all that came since.
    pub async fn sequence_before(&self, time: Time) -> Result<Option<u64>, DatabaseError> {
        let sql = "SELECT sequence FROM changes WHERE at < $1 ORDER BY sequence DESC LIMIT 1";
        let rows = self.search(sql, &[&millis(time)]).await?;
        rows.first().map(|row| Ok(row.try_get::<_, i64>(0)?.cast_unsigned())).transpose()
    }
}
