//! Different messages with the same parties and the same content or control number.
//!
//! They share a word, so one pass over those words finds them, and intake looks nothing up.

use std::ops::ControlFlow;

use consign_model::MessageId;
use consign_search::{Duplicates, Sameness, Word, WordKind, control_numbers};
use tokio_postgres::Row;

use super::PostgresSearch;
use super::list::rare_buckets;
use crate::error::DatabaseError;
use crate::id::Id;
use crate::index_rows::{word_number, word_range};

/// Messages with the same content have the same control numbers, and are one set, not two.
const SETS: &str = concat!(
    "SELECT min(word), messages, count(*) OVER () FROM (
        SELECT word, count(*) AS messages,
            min(encode(uuid_send(message), 'hex') COLLATE \"C\") AS oldest,
            max(encode(uuid_send(message), 'hex') COLLATE \"C\") AS newest
        FROM ",
    rare_buckets!(),
    ", LATERAL (SELECT word, message FROM words WHERE bucket = b AND word BETWEEN $1 AND $2 OFFSET 0) found
        GROUP BY word HAVING count(*) > 1) shared
     GROUP BY newest, oldest, messages ORDER BY newest DESC, oldest DESC LIMIT $3"
);

/// The reverse of [`word_number`], as far as the index can tell.
fn word_of(number: i64) -> Word {
    let is_content = number <= word_range(WordKind::SameContent).1;
    let kind = if is_content { WordKind::SameContent } else { WordKind::SameControlNumber };
    Word { kind, hash: number.cast_unsigned() << u8::BITS }
}

impl PostgresSearch<'_> {
    pub(super) fn duplicate_sets(
        &self,
        sets_max: usize,
        entries_max: usize,
    ) -> Result<(u64, Vec<Duplicates>), DatabaseError> {
        let (low, high) =
            (word_range(WordKind::SameContent).0, word_range(WordKind::SameControlNumber).1);
        let read = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?));
        let found: Vec<(i64, i64, i64)> =
            self.query(SETS, &[&low, &high, &(sets_max.max(1) as i64)], read)?;
        let mut sets = Vec::new();
        for &(number, messages, _) in found.iter().take(sets_max) {
            let mut entries = Vec::new();
            self.visit_with_words(&[word_of(number)], Id::MAX.0, entries_max, &mut |entry| {
                entries.push(entry);
                ControlFlow::Continue(())
            })?;
            let numbers = entries.iter().take(1).flat_map(|entry| control_numbers(&entry.facts));
            let sameness = (numbers.filter(|(word, _)| word_number(*word) == number))
                .map(|(_, text)| Sameness::ControlNumber(text.into()))
                .next();
            sets.push(Duplicates {
                sameness: sameness.unwrap_or(Sameness::Content),
                messages: messages.cast_unsigned(),
                entries,
                key: number.to_string(),
            });
        }
        Ok((found.first().map_or(0, |(.., all)| all.cast_unsigned()), sets))
    }

    pub(super) fn members(&self, set: &Duplicates) -> Result<Vec<MessageId>, DatabaseError> {
        match set.key.parse() {
            Ok(number) => self.ids_with_word(word_of(number), MessageId::default(), None),
            Err(_) => Ok(Vec::new()),
        }
    }
}
