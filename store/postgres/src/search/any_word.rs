//! Walks the messages that have any of a scope's words, which may be a thousand.
//!
//! The index has each word's messages apart. To read the next page of every word would make each
//! page cost as many pages as there are words, so a step looks only as far back as the last step's
//! pace suggests.

use consign_model::MessageId;
use consign_search::Word;

use super::PostgresSearch;
use crate::error::DatabaseError;
use crate::id::Id;
use crate::index_rows::word_number;

/// For a step that does not know how far back to look.
pub(super) const BLIND_STEP_IDS: usize = 64;
const STEP_IDS_MAX: usize = 4096;

/// It reads only the index.
const NEWEST_IDS: &str = "SELECT DISTINCT message FROM unnest($1::bigint[]) wanted, LATERAL (
        SELECT message FROM words WHERE bucket = 0 AND word = wanted AND message >= $2 AND message < $3
        ORDER BY message DESC LIMIT $4) found ORDER BY message DESC LIMIT $4";

/// Yields IDs some at a time, newest first.
pub(super) struct AnyWord<'a> {
    search: &'a PostgresSearch<'a>,
    numbers: Vec<i64>,
    low: Id,
    /// `None` at the end.
    high: Option<Id>,
    /// How many IDs the next step takes, and the lowest that it looks at.
    step: (usize, Id),
}

impl<'a> AnyWord<'a> {
    /// For common words, from `low` up to but not including `high`.
    pub fn new(search: &'a PostgresSearch<'a>, words: &[Word], low: Id, high: Id) -> Self {
        let numbers = words.iter().map(|&word| word_number(word)).collect();
        AnyWord { search, numbers, low, high: Some(high), step: (BLIND_STEP_IDS, low) }
    }

    /// It may be empty and still not the last.
    pub fn next_ids(&mut self) -> Result<Option<Vec<Id>>, DatabaseError> {
        let Some(high) = self.high else { return Ok(None) };
        let (count, low) = self.step;
        let parameters = [&self.numbers as _, &low as _, &high as _, &(count as i64) as _];
        let ids: Vec<Id> = self.search.query(NEWEST_IDS, &parameters, |row| Ok(row.try_get(0)?))?;
        (self.high, self.step) = match ids.get(count - 1) {
            Some(&oldest) => {
                let next_count = STEP_IDS_MAX.min(count * 4);
                // Twice what the pace suggests, so that the step is usually full.
                let span = (ids[0].0.stamp - oldest.0.stamp + 1) * (2 * next_count / count) as u64;
                let back = MessageId { stamp: oldest.0.stamp.saturating_sub(span), hash: 0 };
                (Some(oldest), (next_count, Id(back.max(self.low.0))))
            }
            None => ((low != self.low).then_some(low), (BLIND_STEP_IDS, self.low)),
        };
        Ok(Some(ids))
    }
}
