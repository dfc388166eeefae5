//! The messages with certain words that came just before or after one.

use std::ops::ControlFlow;

use consign_model::MessageId;
use consign_search::{ListedMessage, Word};
use rusqlite::params;

use crate::entry::{self, TWINS_MAX, first_key};
use crate::{CatalogError, Reader, terms};

impl Reader<'_> {
    pub(crate) fn later_with_word(
        &self,
        word: Word,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<ListedMessage>, CatalogError> {
        let mut later = self.0.prepare_cached(
            "SELECT key, hash, summary, facts FROM terms CROSS JOIN messages ON key = terms.rowid
             WHERE terms MATCH ? AND terms.rowid >= ? ORDER BY terms.rowid",
        )?;
        let parameters = params![terms::text(&[word]), first_key(after.stamp) + TWINS_MAX];
        let rows = later.query_map(parameters, entry::from_row)?.take(limit);
        rows.map(|row| Ok(row?.1)).collect()
    }

    pub(crate) fn visit_earlier_with_words(
        &self,
        words: &[Word],
        before: MessageId,
        limit: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), CatalogError> {
        let mut earlier = self.0.prepare_cached(
            "SELECT key, hash, summary, facts FROM terms CROSS JOIN messages ON key = terms.rowid
             WHERE terms MATCH ? AND terms.rowid < ? ORDER BY terms.rowid DESC",
        )?;
        let parameters = params![terms::text(words), first_key(before.stamp)];
        for row in earlier.query_map(parameters, entry::from_row)?.take(limit) {
            if visit(row?.1).is_break() {
                break;
            }
        }
        Ok(())
    }
}
