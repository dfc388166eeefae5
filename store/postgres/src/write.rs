//! One change, made ready for a batch: its record, its contents and its rows in the indexes.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use consign_model::{Content, ContentKey, Direction, Facts, MessageId, State};
use consign_search::{AlertEntry, StateSummary, report_rows, search_text};
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::error::DatabaseError;
use crate::id::{Id, millis, text};
use crate::index_rows::{Counted, Listing, word_rows};
use crate::record::Record;

/// A content's key is the number of its row, and then its offset there in so many bits.
const OFFSET_BITS: u32 = 20;
const BLOCK_NUMBERS: u64 = 1 << 20;

/// The numbers for rows of `contents` that this process may use.
#[derive(Default)]
pub struct ContentNumbers(Mutex<Range<u64>>);

impl ContentNumbers {
    fn take(&self) -> Result<u64, DatabaseError> {
        let next = self.0.lock().unwrap_or_else(PoisonError::into_inner).next();
        next.ok_or_else(|| DatabaseError::away("this node has no numbers for new content"))
    }

    /// Far more are left then than can be used before the next batch.
    pub fn are_few(&self) -> bool {
        let left = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        left.end - left.start < BLOCK_NUMBERS / 2
    }

    pub async fn renew(&self, connection: &mut Connection) -> Result<(), DatabaseError> {
        let sql = "SELECT raise_version('contents')";
        let block: i64 = connection.query_one(sql, &[]).await?.try_get(0)?;
        let start = block.cast_unsigned() * BLOCK_NUMBERS;
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = start..start + BLOCK_NUMBERS;
        Ok(())
    }
}

/// The row and the offset.
pub(crate) fn place_of(ContentKey(high, low): ContentKey) -> (i64, i32) {
    let key = u64::from(high) << 32 | u64::from(low);
    ((key >> OFFSET_BITS).cast_signed(), (key % (1 << OFFSET_BITS)) as i32)
}

fn key_of(number: u64, offset: usize) -> ContentKey {
    let key = number << OFFSET_BITS | offset as u64;
    ContentKey((key >> 32) as u32, key as u32)
}

pub struct Write {
    /// As it is stored: it names its contents and does not hold them.
    pub record: Record,
    /// 0 for a new message.
    pub(crate) old_revision: u32,
    pub(crate) facts: Arc<Facts>,
    pub(crate) body: Vec<u8>,
    pub(crate) contents: Vec<(i64, Vec<u8>)>,
    pub(crate) repeat_key: Option<Id>,
    /// Before and after.
    pub(crate) counted: [Option<Counted>; 2],
    pub(crate) added_words: Vec<(i32, i64)>,
    pub(crate) removed_words: Vec<(i32, i64)>,
    /// These two are `None` where the stored value stays.
    pub(crate) word_list: Option<Vec<u8>>,
    pub(crate) text: Option<Vec<u8>>,
    pub(crate) report_rows: Vec<u8>,
    pub(crate) alerts: Vec<Value>,
}

impl Write {
    /// `old` is what the change was decided on. `facts` are those after it, wherever their contents are.
    pub fn new(
        mut record: Record,
        old: Option<(&State, &Facts)>,
        facts: Arc<Facts>,
        numbers: &ContentNumbers,
    ) -> Result<Write, DatabaseError> {
        let contents = take_contents(&mut record, numbers)?;
        let (id, state) = (record.change.id, &record.change.state);
        let summary = StateSummary::of(state).filter(|_| !record.is_gone());
        let old_summary = old.and_then(|(state, _)| StateSummary::of(state));
        let new_listing = summary.as_ref().map(|summary| Listing { facts: &facts, summary });
        let old_listing =
            old.zip(old_summary.as_ref()).map(|((_, facts), summary)| Listing { facts, summary });
        let both =
            summary.as_ref().zip(old_summary.as_ref()).filter(|_| record.change.facts.is_none());

        let has_same_words = both.is_some_and(|(new, old)| {
            !new.has_other_words_than(old) && new.next_ack_check == old.next_ack_check
        });
        let [words, old_words] = [new_listing, old_listing]
            .map(|listing| word_rows(listing.filter(|_| !has_same_words), record.bucket));
        let lacking_in = |rows: &[(i32, i64)], others: &[(i32, i64)]| {
            rows.iter().filter(|row| others.binary_search(row).is_err()).copied().collect()
        };
        let has_same_text =
            both.is_some_and(|(new, old)| new.sent_message_ids == old.sent_message_ids);
        let text_of = |it: Listing| search_text(id, it.facts, it.summary).into_bytes();
        let takes_key = state.holds_key && old.is_none_or(|(old, _)| !old.holds_key);
        Ok(Write {
            old_revision: old.map_or(0, |(state, _)| state.revision),
            body: record.encode(),
            contents,
            repeat_key: facts.repeat_key.as_deref().filter(|_| takes_key).map(Id::of_repeat_key),
            counted: [old_listing, new_listing].map(|it| it.map(Listing::counted)),
            added_words: lacking_in(&words, &old_words),
            removed_words: lacking_in(&old_words, &words),
            word_list: (!has_same_words)
                .then(|| words.iter().flat_map(|(_, word)| word.to_be_bytes()).collect()),
            text: (!has_same_text).then(|| new_listing.map(text_of).unwrap_or_default()),
            report_rows: new_listing.map(|_| report_rows(id, &facts, state)).unwrap_or_default(),
            alerts: alert_rows(id, old.map(|(state, _)| state), state, &facts),
            record,
            facts,
        })
    }

    /// About how many bytes it adds to a batch.
    pub fn size(&self) -> usize {
        self.body.len() + self.contents.iter().map(|(_, bytes)| bytes.len()).sum::<usize>()
    }
}

/// Moves the contents that the change holds into rows, and leaves their keys.
fn take_contents(
    record: &mut Record,
    numbers: &ContentNumbers,
) -> Result<Vec<(i64, Vec<u8>)>, DatabaseError> {
    let mut rows: Vec<(i64, Vec<u8>)> = Vec::new();
    // The body of a plain message is also its document, and is stored once.
    let mut previous: Option<(Vec<u8>, ContentKey)> = None;
    for content in record.change.contents_mut() {
        let Content::InMemory(bytes) = content else { continue };
        let bytes = std::mem::take(bytes);
        let key = match &previous {
            Some((same, key)) if *same == bytes => *key,
            _ => {
                if rows.last().is_none_or(|(_, row)| row.len() >> OFFSET_BITS > 0) {
                    rows.push((numbers.take()?.cast_signed(), Vec::new()));
                }
                let last = rows.len() - 1;
                let (number, row) = &mut rows[last];
                row.extend_from_slice(&bytes);
                key_of(number.cast_unsigned(), row.len() - bytes.len())
            }
        };
        *content = Content::Inline { key, len: bytes.len() as u32 };
        previous = Some((bytes, key));
    }
    Ok(rows)
}

/// The alerts that are new, changed or closed, as rows of `alerts`.
fn alert_rows(id: MessageId, old: Option<&State>, new: &State, facts: &Facts) -> Vec<Value> {
    let before: Vec<_> = old.into_iter().flat_map(|old| AlertEntry::all_open(id, old)).collect();
    let changed = AlertEntry::all_open(id, new).filter(|alert| !before.contains(alert));
    let closed = before.iter().filter(|alert| !new.alerts.iter().any(|open| alert.id.is(open)));
    let closed =
        closed.map(|alert| AlertEntry { closed_at: Some(new.modified_at), ..alert.clone() });
    let other_party = if facts.direction == Direction::Inbound { &facts.from } else { &facts.to };
    let row = |alert: AlertEntry| {
        let (user, at) = alert.acknowledged.unzip();
        json!({
            "id": alert.id.to_string(),
            "message": id.to_string(),
            "kind": alert.id.kind as u8,
            "is_open": alert.closed_at.is_none(),
            "raised_at": millis(alert.raised_at),
            "closed_at": alert.closed_at.map(millis),
            "acknowledged_by": user.as_deref().map(text),
            "acknowledged_at": at.map(millis),
            "cause": alert.cause.0,
            "target": alert.target.as_deref().map(text),
            "partner": text(alert.partner.as_deref().unwrap_or(other_party)),
            "text": text(&alert.text),
        })
    };
    changed.chain(closed).map(row).collect()
}
