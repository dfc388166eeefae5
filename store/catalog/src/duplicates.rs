//! Different messages with the same parties and the same content or control number.
//!
//! They share a word, so one walk over the index's vocabulary finds them, and intake looks nothing up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use consign_model::MessageId;

use crate::{CatalogError, Reader, entry, terms};
use consign_search::{Duplicates, Sameness, WordKind};

impl Reader<'_> {
    /// Every message of a set, oldest first.
    pub(crate) fn all_of(&self, set: &Duplicates) -> Result<Vec<MessageId>, CatalogError> {
        let mut members = self.0.prepare_cached(
            "SELECT key, hash FROM terms CROSS JOIN messages ON key = terms.rowid
             WHERE terms MATCH ? ORDER BY terms.rowid",
        )?;
        Ok(members.query_map([&set.key], entry::id_in)?.collect::<Result<_, _>>()?)
    }

    /// How many sets there are, and the newest `sets_max` of them with `entries_max` messages each.
    /// Messages with the same content have the same control numbers, and are one set, not two.
    pub(crate) fn duplicates(
        &self,
        sets_max: usize,
        entries_max: usize,
    ) -> Result<(u64, Vec<Duplicates>), CatalogError> {
        let mut shared = self.0.prepare_cached(
            "SELECT term, doc FROM vocabulary WHERE term >= ?1 AND term <= ?1 || 'z' AND doc > 1",
        )?;
        let mut span = self.0.prepare_cached(
            "SELECT (SELECT rowid FROM terms WHERE terms MATCH ?1 ORDER BY rowid DESC LIMIT 1),
                    (SELECT rowid FROM terms WHERE terms MATCH ?1 ORDER BY rowid LIMIT 1)",
        )?;
        let (mut seen, mut newest) = (std::collections::HashSet::new(), BinaryHeap::new());
        for kind in [WordKind::SameContent, WordKind::SameControlNumber] {
            let mut rows = shared.query([char::from(kind as u8).to_string()])?;
            while let Some(row) = rows.next()? {
                let (word, messages): (String, i64) = (row.get(0)?, row.get(1)?);
                let keys: (i64, i64) = span.query_row([&word], |row| row.try_into())?;
                if seen.insert((keys, messages)) {
                    newest.push(Reverse((keys, word, messages)));
                }
                if newest.len() > sets_max {
                    newest.pop();
                }
            }
        }
        let set = |Reverse((_, word, messages)): Reverse<(_, String, i64)>| {
            let entries = self.with_word(&word, entries_max)?;
            let number = entries.first().and_then(|entry| terms::control_number(entry, &word));
            let sameness =
                number.map_or(Sameness::Content, |it| Sameness::ControlNumber(it.into()));
            Ok(Duplicates { sameness, messages: messages.cast_unsigned(), entries, key: word })
        };
        let sets: rusqlite::Result<_> = newest.into_sorted_vec().into_iter().map(set).collect();
        Ok((seen.len() as u64, sets?))
    }
}
