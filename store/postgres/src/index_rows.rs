//! The rows by which lists and search find and count a message.

use std::collections::BTreeMap;

use consign_model::{Facts, MessageId, Time};
use consign_search::{CountKey, StateSummary, Word, WordKind, words_of};
use tokio_postgres::types::ToSql;

use crate::id::Id;

/// The bucket of the words that many messages share. Those are added at the end of their own run.
pub(crate) const COMMON_BUCKET: i32 = 0;
const HASH_BITS: u32 = 56;

/// A message as lists show it. What they do not show has none.
#[derive(Clone, Copy)]
pub(crate) struct Listing<'a> {
    pub facts: &'a Facts,
    pub summary: &'a StateSummary,
}

/// The words of one kind are a range of numbers.
pub(crate) fn word_number(word: Word) -> i64 {
    (u64::from(word.kind as u8) << HASH_BITS | word.hash >> (u64::BITS - HASH_BITS)).cast_signed()
}

pub(crate) fn word_range(kind: WordKind) -> (i64, i64) {
    (word_number(Word { kind, hash: 0 }), word_number(Word { kind, hash: u64::MAX }))
}

/// The word of a message whose acknowledgements need work at that time.
pub(crate) fn ack_check_word(at: Time) -> Word {
    Word { kind: WordKind::AckCheck, hash: at.0.saturating_mul(1 << (u64::BITS - HASH_BITS)) }
}

/// The reverse of [`ack_check_word`], from the word's number.
pub(crate) fn ack_check_time(number: i64) -> Time {
    Time(number.cast_unsigned() % (1 << HASH_BITS))
}

pub(crate) fn is_rare(word: Word) -> bool {
    use WordKind::{Answers, SameContent, SameControlNumber, Searchable};
    matches!(word.kind, Answers | SameContent | SameControlNumber | Searchable)
}

/// Each once, with its bucket.
pub(crate) fn word_rows(listing: Option<Listing>, bucket: u32) -> Vec<(i32, i64)> {
    let mut words = listing.map(|it| words_of(it.facts, it.summary)).unwrap_or_default();
    words.extend(listing.and_then(|it| it.summary.next_ack_check).map(ack_check_word));
    let bucket_of = |word| if is_rare(word) { bucket.cast_signed() } else { COMMON_BUCKET };
    let mut rows: Vec<_> = words.into_iter().map(|it| (bucket_of(it), word_number(it))).collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// Where a message is counted, and whether it needs attention.
pub(crate) type Counted = (CountKey, bool);

impl Listing<'_> {
    pub fn counted(self) -> Counted {
        (CountKey::of(self.facts, self.summary), self.summary.needs_attention)
    }
}

#[derive(Default)]
pub(crate) struct WordColumns {
    buckets: Vec<i32>,
    words: Vec<i64>,
    messages: Vec<Id>,
}

impl WordColumns {
    pub fn extend(&mut self, message: MessageId, rows: &[(i32, i64)]) {
        self.buckets.extend(rows.iter().map(|row| row.0));
        self.words.extend(rows.iter().map(|row| row.1));
        self.messages.extend(rows.iter().map(|_| Id(message)));
    }
}

/// What a batch does to the words and the counts.
#[derive(Default)]
pub(crate) struct IndexChange {
    pub added: WordColumns,
    pub removed: WordColumns,
    counts: BTreeMap<CountKey, (i64, i64)>,
}

/// The parameters of the function `change_index`.
pub(crate) struct IndexColumns {
    words: [WordColumns; 2],
    keys: (Vec<i16>, Vec<i16>, Vec<String>, Vec<String>),
    counts: (Vec<i64>, Vec<i64>),
}

impl IndexChange {
    pub fn count(&mut self, counted: Option<Counted>, messages: i64) {
        if let Some((key, needs_attention)) = counted {
            let count = self.counts.entry(key).or_default();
            count.0 += messages;
            count.1 += messages * i64::from(needs_attention);
        }
    }

    pub fn into_columns(self) -> IndexColumns {
        let columns = |(key, counts): (CountKey, _)| {
            ((key.direction as i16, key.status as i16, key.parties, key.targets), counts)
        };
        let changed = self.counts.into_iter().filter(|(_, it)| *it != (0, 0));
        let (keys, counts) = changed.map(columns).unzip();
        IndexColumns { words: [self.added, self.removed], keys, counts }
    }
}

impl IndexColumns {
    pub fn parameters(&self) -> [&(dyn ToSql + Sync); 12] {
        let IndexColumns { words: [added, removed], keys, counts } = self;
        [
            &added.buckets,
            &added.words,
            &added.messages,
            &removed.buckets,
            &removed.words,
            &removed.messages,
            &keys.0,
            &keys.1,
            &keys.2,
            &keys.3,
            &counts.0,
            &counts.1,
        ]
    }
}
