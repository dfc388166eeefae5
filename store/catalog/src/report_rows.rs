//! The table that reports read. Its rows are short and in the order of time, so a period is one
//! quick scan, and a new message costs one appended row.

use consign_model::Time;
use consign_search::{ListCursor, ReportPage};
use rusqlite::{CachedStatement, Connection};

use crate::entry::first_key_at;
use crate::{CatalogError, Reader};

pub(crate) struct ReportRowWriter<'a> {
    put: CachedStatement<'a>,
    delete: CachedStatement<'a>,
}

impl<'a> ReportRowWriter<'a> {
    pub fn new(connection: &'a Connection) -> rusqlite::Result<Self> {
        Ok(ReportRowWriter {
            put: connection.prepare_cached("INSERT OR REPLACE INTO report_rows VALUES (?, ?)")?,
            delete: connection.prepare_cached("DELETE FROM report_rows WHERE key = ?")?,
        })
    }

    pub fn put(&mut self, key: i64, bytes: &[u8]) -> rusqlite::Result<()> {
        self.put.execute((key, bytes)).map(drop)
    }

    pub fn delete(&mut self, key: i64) -> rusqlite::Result<()> {
        self.delete.execute([key]).map(drop)
    }
}

impl Reader<'_> {
    pub(crate) fn report_page(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<ReportPage, CatalogError> {
        let resumed = after.and_then(|cursor| i64::try_from(cursor.0 + 1).ok());
        let low = resumed.unwrap_or(since.map_or(0, first_key_at));
        let mut statement = self.0.prepare_cached(
            "SELECT key, bytes FROM report_rows WHERE key >= ? AND key < ? ORDER BY key",
        )?;
        let mut rows = statement.query([low, until.map_or(i64::MAX, first_key_at)])?;
        let (mut page, mut count) = (ReportPage::default(), 0);
        while let Some(row) = rows.next()? {
            page.bytes.extend(row.get_ref(1)?.as_blob().map_err(rusqlite::Error::from)?);
            count += 1;
            if count == limit {
                page.next = Some(ListCursor(row.get::<_, i64>(0)?.into()));
                break;
            }
        }
        Ok(page)
    }
}
