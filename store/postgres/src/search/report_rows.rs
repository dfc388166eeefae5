//! What reports read. It is a column of `messages`, since a table of its own would cost every
//! change another row and another index entry.

use consign_model::{MessageId, Time};
use consign_search::{ListCursor, ReportPage};

use super::PostgresSearch;
use crate::error::DatabaseError;
use crate::id::Id;

/// One row for the whole page, since sending each by itself takes longer than reading it. The
/// second column is the last ID of a full page.
const PAGE: &str = "
    SELECT coalesce(string_agg(report_rows, ''), ''), (array_agg(id))[$3::int]
    FROM (SELECT id, report_rows FROM messages WHERE id >= $1 AND id < $2 ORDER BY id LIMIT $3::int) page";

impl PostgresSearch<'_> {
    pub(super) fn report_rows(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<ReportPage, DatabaseError> {
        let low = match after {
            Some(last) => Id(MessageId::from_bytes(last.0.wrapping_add(1).to_be_bytes())),
            None => Id::first_at(since.unwrap_or_default()),
        };
        let high = until.map_or(Id::MAX, Id::first_at);
        let limit = i32::try_from(limit).unwrap_or(i32::MAX);
        let mut pages = self.query(PAGE, &[&low, &high, &limit], |row| {
            let last: Option<Id> = row.try_get(1)?;
            let next = last.map(|Id(id)| ListCursor(i128::from_be_bytes(id.to_bytes())));
            Ok(ReportPage { bytes: row.try_get(0)?, next })
        })?;
        Ok(pages.pop().unwrap_or_default())
    }
}
