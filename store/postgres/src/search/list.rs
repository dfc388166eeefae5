//! Pages of messages, newest first. Every scan walks an index in that order and stops when the page
//! is full, so its cost follows the page and not the database.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use consign_model::{MessageId, Status};
use consign_search::{
    Filter, ListCursor, ListedMessage, Page, StateSummary, Word, WordKind, needle,
};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::PostgresSearch;
use super::any_word::{AnyWord, BLIND_STEP_IDS};
use crate::error::DatabaseError;
use crate::id::Id;
use crate::index_rows::{is_rare, word_number};
use crate::messages::{Stored, select_stored};

/// A scan whose rows often fail the filter asks for more each time, up to so many.
const FETCH_ROWS_MAX: usize = 4096;
/// Of several common words, the one whose newest so many messages reach back furthest leads.
const SAMPLE_MESSAGES: i64 = 200;

/// The buckets that have rare words, as `b`.
macro_rules! rare_buckets {
    () => {
        "generate_series((SELECT min(bucket) FROM words WHERE bucket > 0), (SELECT max(bucket) FROM words)) b"
    };
}
pub(super) use rare_buckets;

/// What the row of `m` can tell of a filter, and the end of a scan by `$id`.
macro_rules! conditions {
    ($id:literal) => {
        concat!(
            " ",
            $id,
            " >= $1 AND ",
            $id,
            " < $2 AND m.status IS NOT NULL
            AND (cardinality($3::smallint[]) = 0 OR m.status = ANY ($3))
            AND (cardinality($4::bytea[]) = 0
                OR NOT EXISTS (SELECT FROM unnest($4) word WHERE position(word IN m.words) = 0))
            AND position($5::bytea IN m.text) > 0 ORDER BY ",
            $id,
            " DESC LIMIT $6"
        )
    };
}

const BY_TIME: &str = select_stored!("messages m WHERE", conditions!("m.id"));
const BY_STATUS: &str =
    select_stored!("messages m WHERE m.status = $7 AND m.status <> 5 AND", conditions!("m.id"));
const BY_COMMON_WORD: &str = select_stored!(
    "words w, LATERAL (SELECT * FROM messages WHERE id = w.message OFFSET 0) m
     WHERE w.bucket = 0 AND w.word = $7 AND",
    conditions!("w.message")
);
const BY_RARE_WORD: &str = select_stored!(
    "(SELECT found.* FROM ",
    rare_buckets!(),
    ", LATERAL (SELECT m.id, m.head, m.facts_at
        FROM words w, LATERAL (SELECT * FROM messages WHERE id = w.message OFFSET 0) m
        WHERE w.bucket = b AND w.word = $7 AND",
    conditions!("w.message"),
    ") found ORDER BY id DESC LIMIT $6) m ORDER BY id DESC"
);
const BY_IDS: &str = select_stored!(
    "unnest($7::uuid[]) wanted, LATERAL (SELECT * FROM messages WHERE id = wanted OFFSET 0) m WHERE",
    conditions!("m.id")
);

/// The index that a scan walks.
#[derive(Clone, Copy)]
enum Lead<'a> {
    Time,
    /// Not Delivered, which that index leaves out.
    Status(Status),
    Word(Word),
    /// Common words, of which a message has at least one.
    AnyWord(&'a [Word]),
}

struct Scan {
    low: Id,
    high: Id,
    statuses: Vec<i16>,
    words: Vec<Vec<u8>>,
    needle: Vec<u8>,
}

impl Scan {
    fn with_words(words: &[Word], high: Id) -> Scan {
        let words = words.iter().map(|&word| word_number(word).to_be_bytes().to_vec()).collect();
        Scan {
            low: Id(MessageId::default()),
            high,
            statuses: Vec::new(),
            words,
            needle: Vec::new(),
        }
    }
}

fn listed(row: &Row) -> Result<ListedMessage, DatabaseError> {
    let Stored { record, facts } = Stored::of(row)?;
    let id = record.change.id;
    let summary = StateSummary::of(&record.change.state);
    let summary = summary.ok_or_else(|| DatabaseError::Damaged(format!("message {id}")))?;
    Ok(ListedMessage { id, facts, summary })
}

impl PostgresSearch<'_> {
    pub(super) fn page(
        &self,
        filter: &Filter,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<Page, DatabaseError> {
        let cursor = after.map(|cursor| MessageId::from_bytes(cursor.0.to_be_bytes()));
        let until = filter.until.map_or(Id::MAX, Id::first_at);
        let words = filter.words();
        let scan = Scan {
            low: filter.since.map_or(Id(MessageId::default()), Id::first_at),
            statuses: filter.statuses.iter().map(|&status| status as i16).collect(),
            needle: filter.contains.as_deref().map(needle).unwrap_or_default().into_bytes(),
            ..Scan::with_words(&words, Id(cursor.map_or(until.0, |it| it.min(until.0))))
        };
        let named: Vec<_> = filter.ids.iter().copied().chain(filter.unindexed_ids()).collect();
        let mut found = self.entries(&named)?;
        found.retain(|entry| entry.id < scan.high.0 && filter.matches(entry));
        let scope_words = filter.scope_words();
        for lead in self.leads(filter, &scan, &words, &scope_words)? {
            let full = found.len() + limit + 1;
            self.walk(lead, &scan, limit + 1, &mut |entry| {
                found.extend(filter.matches(&entry).then_some(entry));
                if found.len() < full { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
        }
        found.sort_by_key(|entry| Reverse(entry.id));
        found.dedup_by_key(|entry| entry.id);
        let has_more = found.len() > limit;
        found.truncate(limit);
        let last = found.last().filter(|_| has_more);
        let next = last.map(|entry| ListCursor(i128::from_be_bytes(entry.id.to_bytes())));
        Ok(Page { entries: found, next })
    }

    /// The scans that together find all that the filter selects.
    fn leads<'a>(
        &self,
        filter: &Filter,
        scan: &Scan,
        words: &[Word],
        scope_words: &'a [Word],
    ) -> Result<Vec<Lead<'a>>, DatabaseError> {
        let is_narrow = |word: &&Word| {
            is_rare(**word) || matches!(word.kind, WordKind::Cause | WordKind::NeedsAttention)
        };
        Ok(if !filter.ids.is_empty() {
            Vec::new()
        } else if let Some(&word) = words.iter().find(is_narrow) {
            vec![Lead::Word(word)]
        } else if !filter.statuses.is_empty() && !filter.statuses.contains(&Status::Delivered) {
            let statuses = Status::ALL.iter().filter(|status| filter.statuses.contains(status));
            statuses.map(|&status| Lead::Status(status)).collect()
        } else {
            vec![match (self.least_common(words)?, scope_words) {
                (word, []) => word.map_or(Lead::Time, Lead::Word),
                (Some(word), _)
                    if self.reach(&[word], scan)? < self.reach(scope_words, scan)? =>
                {
                    Lead::Word(word)
                }
                _ => Lead::AnyWord(scope_words),
            }]
        })
    }

    /// How far back the newest few messages with any of these words go; the further, the rarer they are.
    fn reach(&self, words: &[Word], scan: &Scan) -> Result<Option<MessageId>, DatabaseError> {
        let ids = AnyWord::new(self, words, scan.low, scan.high).next_ids()?.unwrap_or_default();
        Ok(ids.get(BLIND_STEP_IDS - 1).map(|id| id.0))
    }

    fn least_common(&self, words: &[Word]) -> Result<Option<Word>, DatabaseError> {
        if words.len() < 2 {
            return Ok(words.first().copied());
        }
        let sql = "SELECT number FROM unnest($1::bigint[]) number ORDER BY (
                       SELECT message FROM words WHERE bucket = 0 AND word = number
                       ORDER BY message DESC OFFSET $2 LIMIT 1) NULLS FIRST LIMIT 1";
        let numbers = Vec::from_iter(words.iter().map(|&word| word_number(word)));
        let chosen = self.query(sql, &[&numbers, &SAMPLE_MESSAGES], |row| Ok(row.try_get(0)?))?;
        Ok(words.iter().copied().find(|&word| chosen.contains(&word_number(word))))
    }

    fn walk(
        &self,
        lead: Lead,
        scan: &Scan,
        mut rows: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), DatabaseError> {
        let (sql, key): (_, Option<Box<dyn ToSql + Sync>>) = match lead {
            Lead::Time => (BY_TIME, None),
            Lead::Status(status) => (BY_STATUS, Some(Box::new(status as i16))),
            Lead::Word(word) if is_rare(word) => (BY_RARE_WORD, Some(Box::new(word_number(word)))),
            Lead::Word(word) => (BY_COMMON_WORD, Some(Box::new(word_number(word)))),
            Lead::AnyWord(words) => return self.walk_any_word(words, scan, visit),
        };
        let mut high = scan.high;
        loop {
            let entries = self.fetch(sql, key.as_deref(), scan, high, rows)?;
            let next = entries.get(rows - 1).map(|entry| Id(entry.id));
            let is_done = entries.into_iter().try_for_each(&mut *visit).is_break();
            let Some(next) = next.filter(|_| !is_done) else { return Ok(()) };
            (high, rows) = (next, (rows * 4).min(FETCH_ROWS_MAX));
        }
    }

    fn walk_any_word(
        &self,
        words: &[Word],
        scan: &Scan,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), DatabaseError> {
        let mut any_word = AnyWord::new(self, words, scan.low, scan.high);
        while let Some(ids) = any_word.next_ids()? {
            let entries = self.fetch(BY_IDS, Some(&ids), scan, scan.high, ids.len())?;
            if entries.into_iter().try_for_each(&mut *visit).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Up to `rows` entries before `high`, newest first.
    fn fetch(
        &self,
        sql: &'static str,
        key: Option<&(dyn ToSql + Sync)>,
        scan: &Scan,
        high: Id,
        rows: usize,
    ) -> Result<Vec<ListedMessage>, DatabaseError> {
        let limit = rows as i64;
        let mut parameters: Vec<&(dyn ToSql + Sync)> =
            vec![&scan.low, &high, &scan.statuses, &scan.words, &scan.needle, &limit];
        parameters.extend(key);
        self.query(sql, &parameters, listed)
    }

    /// Newest first. The first of the words leads.
    pub(super) fn visit_with_words(
        &self,
        words: &[Word],
        before: MessageId,
        mut limit: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), DatabaseError> {
        let lead = words.first().map_or(Lead::Time, |&word| Lead::Word(word));
        self.walk(lead, &Scan::with_words(words, Id(before)), limit.clamp(1, 16), &mut |entry| {
            limit = limit.checked_sub(1).map_or(ControlFlow::Break(()), ControlFlow::Continue)?;
            visit(entry)
        })
    }

    /// Those that lists show, in no order.
    pub(super) fn entries(&self, ids: &[MessageId]) -> Result<Vec<ListedMessage>, DatabaseError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let sql = select_stored!("messages m WHERE id = ANY ($1) AND status IS NOT NULL");
        self.query(sql, &[&Vec::from_iter(ids.iter().copied().map(Id))], listed)
    }

    /// For a rare word. Oldest first.
    pub(super) fn ids_with_word(
        &self,
        word: Word,
        after: MessageId,
        limit: Option<usize>,
    ) -> Result<Vec<MessageId>, DatabaseError> {
        let sql = concat!(
            "SELECT message FROM ",
            rare_buckets!(),
            ", LATERAL (SELECT message FROM words WHERE bucket = b AND word = $1 AND message > $2
                ORDER BY message LIMIT $3) found ORDER BY message LIMIT $3"
        );
        let limit = limit.map(|limit| limit as i64);
        self.query(sql, &[&word_number(word), &Id(after), &limit], |row| {
            Ok(row.try_get::<_, Id>(0)?.0)
        })
    }
}
