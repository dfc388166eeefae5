//! Finds a part of a value, by reading one short text for each message.
//!
//! An index of substrings would add a hundred entries for each message that comes in. This adds
//! one row, and a million of them are read in a fraction of a second.

use memchr::memmem::Finder;
use rusqlite::{Rows, params};

use crate::list::{Found, Scan};
use crate::{entry, terms};
use consign_search::needle;

/// The keys that an index yields, falling.
struct Keys<'a> {
    rows: Rows<'a>,
    /// `None` after the last.
    current: Option<i64>,
}

impl<'a> Keys<'a> {
    fn new(rows: Rows<'a>) -> Keys<'a> {
        Keys { rows, current: Some(i64::MAX) }
    }

    /// Must be asked with falling keys.
    fn has(&mut self, key: i64) -> rusqlite::Result<bool> {
        while self.current.is_some_and(|current| current > key) {
            self.current = self.rows.next()?.map(|row| row.get(0)).transpose()?;
        }
        Ok(self.current == Some(key))
    }
}

impl Scan<'_> {
    /// The indexes of the other conditions are read alongside, so that a common text with a rare
    /// status or party does not decode every message.
    pub(crate) fn by_text(self, typed: &str) -> rusqlite::Result<Found> {
        let Scan { reader, filter, low, high, wanted } = self;
        let prepare = |sql| reader.0.prepare_cached(sql);
        let mut texts = prepare(
            "SELECT key, text FROM search_text WHERE key BETWEEN ? AND ? ORDER BY key DESC",
        )?;
        let mut message = prepare("SELECT key, hash, summary, facts FROM messages WHERE key = ?")?;

        let mut by_words = prepare(
            "SELECT rowid FROM terms WHERE terms MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC",
        )?;
        let mut with_words = match terms::required_by(filter) {
            words if words.is_empty() => None,
            words => Some(Keys::new(by_words.query(params![words, low, high])?)),
        };
        let of_status = "SELECT key FROM messages INDEXED BY messages_by_status
                         WHERE status = ? AND key BETWEEN ? AND ? ORDER BY key DESC";
        let statuses = consign_model::Status::ALL.iter().filter(|it| filter.statuses.contains(it));
        let by_status = statuses.map(|&status| Ok((status, prepare(of_status)?)));
        let mut by_status = by_status.collect::<rusqlite::Result<Vec<_>>>()?;
        let mut with_status = Vec::new();
        for (status, statement) in &mut by_status {
            with_status.push(Keys::new(statement.query(params![*status as u8, low, high])?));
        }

        let needle = needle(typed);
        let finder = Finder::new(&needle);
        let mut found = Found::new();
        let mut rows = texts.query([low, high])?;
        while found.len() < wanted
            && let Some(row) = rows.next()?
        {
            if finder.find(row.get_ref(1)?.as_blob()?).is_none() {
                continue;
            }
            let key: i64 = row.get(0)?;
            let mut is_candidate = with_status.is_empty();
            for keys in &mut with_status {
                is_candidate |= keys.has(key)?;
            }
            if let Some(keys) = with_words.as_mut().filter(|_| is_candidate) {
                is_candidate = keys.has(key)?;
            }
            if is_candidate {
                let candidate = message.query_row([key], entry::from_row)?;
                found.extend(Some(candidate).filter(|(_, entry)| filter.matches(entry)));
            }
        }
        Ok(found)
    }
}
