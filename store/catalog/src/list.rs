//! Pages of messages, newest first. Every scan walks an index in that order and stops when the page
//! is full, so its cost follows the page and not the catalog.

use std::cmp::Reverse;

use consign_model::{MessageId, Status};
use rusqlite::{OptionalExtension, Params, params};

use crate::entry::{self, TWINS_MAX, first_key, first_key_at};
use crate::{CatalogError, Reader, terms};
use consign_search::{Filter, ListCursor, ListedMessage, Page};

/// After this many of the word index's messages in a row have had another status, the status
/// index says how far to skip.
const MISSES_MAX: u32 = 32;

pub(crate) type Found = Vec<(i64, ListedMessage)>;

/// Looks for the first `wanted` matches with keys from `high` down to `low`.
#[derive(Clone, Copy)]
pub(crate) struct Scan<'a> {
    pub reader: &'a Reader<'a>,
    pub filter: &'a Filter,
    pub low: i64,
    pub high: i64,
    pub wanted: usize,
}

impl Reader<'_> {
    pub(crate) fn list(
        &self,
        filter: &Filter,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<Page, CatalogError> {
        let cursor = after.and_then(|cursor| i64::try_from(cursor.0).ok());
        let end = cursor.unwrap_or(i64::MAX).min(filter.until.map_or(i64::MAX, first_key_at));
        let (low, high) = (filter.since.map_or(0, first_key_at), end.saturating_sub(1));
        let mut found = Scan { reader: self, filter, low, high, wanted: limit + 1 }.run()?;
        found.sort_by_key(|(key, _)| Reverse(*key));
        found.dedup_by_key(|(key, _)| *key);
        let has_more = found.len() > limit;
        found.truncate(limit);
        let next = found.last().filter(|_| has_more).map(|(key, _)| ListCursor((*key).into()));
        Ok(Page { entries: found.into_iter().map(|(_, entry)| entry).collect(), next })
    }

    pub(crate) fn entry(&self, id: MessageId) -> Result<Option<ListedMessage>, CatalogError> {
        Ok(self.list(&Filter { ids: vec![id], ..Filter::default() }, None, 1)?.entries.pop())
    }

    /// The newest messages that have a word.
    pub(crate) fn with_word(
        &self,
        word: &str,
        wanted: usize,
    ) -> rusqlite::Result<Vec<ListedMessage>> {
        let scan =
            Scan { reader: self, filter: &Filter::default(), low: 0, high: i64::MAX, wanted };
        Ok(scan.by_words(word, None)?.into_iter().map(|(_, entry)| entry).collect())
    }
}

impl Scan<'_> {
    fn run(self) -> rusqlite::Result<Found> {
        let (filter, mut found) = (self.filter, Found::new());
        for id in filter.ids.iter().copied().chain(filter.unindexed_ids()) {
            let first = first_key(id.stamp);
            let (low, high) = (self.low.max(first), self.high.min(first + (TWINS_MAX - 1)));
            found.extend(Scan { low, high, ..self }.by_time()?);
        }
        if !filter.ids.is_empty() {
            return Ok(found);
        }
        if let Some(text) = &filter.contains {
            found.extend(self.by_text(text)?);
            return Ok(found);
        }
        let words = terms::required_by(filter);
        let statuses = Status::ALL.iter().filter(|status| filter.statuses.contains(status));
        let any_status = filter.statuses.is_empty().then_some(None);
        for status in statuses.copied().map(Some).chain(any_status) {
            found.extend(match status {
                _ if !words.is_empty() => self.by_words(&words, status)?,
                Some(status) => self.by_status(status)?,
                None => self.by_time()?,
            });
        }
        Ok(found)
    }

    fn collect(self, sql: &str, parameters: impl Params) -> rusqlite::Result<Found> {
        let mut statement = self.reader.0.prepare_cached(sql)?;
        let rows = statement.query_map(parameters, entry::from_row)?;
        let is_wanted = |(_, entry): &(i64, ListedMessage)| self.filter.matches(entry);
        rows.filter(|row| row.as_ref().map_or(true, is_wanted)).take(self.wanted).collect()
    }

    fn by_time(self) -> rusqlite::Result<Found> {
        let sql = "SELECT key, hash, summary, facts FROM messages
                   WHERE key BETWEEN ? AND ? ORDER BY key DESC";
        self.collect(sql, [self.low, self.high])
    }

    fn by_status(self, status: Status) -> rusqlite::Result<Found> {
        let sql = "SELECT key, hash, summary, facts FROM messages INDEXED BY messages_by_status
                   WHERE status = ? AND key BETWEEN ? AND ? ORDER BY key DESC";
        self.collect(sql, params![status as u8, self.low, self.high])
    }

    /// The word index and the status index take turns to skip ahead, so the rarer one sets the cost.
    fn by_words(self, words: &str, status: Option<Status>) -> rusqlite::Result<Found> {
        let mut statement = self.reader.0.prepare_cached(
            "SELECT key, hash, summary, facts, status
             FROM terms CROSS JOIN messages ON key = terms.rowid
             WHERE terms MATCH ? AND terms.rowid BETWEEN ? AND ? ORDER BY terms.rowid DESC",
        )?;
        let (mut found, mut high) = (Found::new(), self.high);
        'skip: while let Some(start) = self.newest(status, high)? {
            let (mut rows, mut misses) = (statement.query(params![words, self.low, start])?, 0);
            while found.len() < self.wanted
                && let Some(row) = rows.next()?
            {
                let stored: u8 = row.get(4)?;
                if status.is_none_or(|status| status as u8 == stored) {
                    found.extend(
                        Some(entry::from_row(row)?).filter(|(_, it)| self.filter.matches(it)),
                    );
                    misses = 0;
                } else if misses == MISSES_MAX {
                    high = row.get(0)?;
                    continue 'skip;
                } else {
                    misses += 1;
                }
            }
            break;
        }
        Ok(found)
    }

    /// The highest key, up to `high`, that a message with this status can have.
    fn newest(self, status: Option<Status>, high: i64) -> rusqlite::Result<Option<i64>> {
        let Some(status) = status else { return Ok(Some(high)) };
        let mut statement = self.reader.0.prepare_cached(
            "SELECT key FROM messages INDEXED BY messages_by_status
             WHERE status = ? AND key BETWEEN ? AND ? ORDER BY key DESC LIMIT 1",
        )?;
        statement.query_row(params![status as u8, self.low, high], |row| row.get(0)).optional()
    }
}
