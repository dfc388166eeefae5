//! One row of the feed: a change, and what the nodes must know with it.

use consign_model::{Change, ChangeKind, Facts, QueueKey, Ticket, Verdict};
use rkyv::rancor::{Failure, Panic, ResultExt};
use rkyv::util::AlignedVec;

use crate::error::DatabaseError;

/// The last byte of a stored value. The model's types are laid out as in that format of the log.
const FORMAT: u8 = 2;
/// About so many changes pass before new messages' rare words go into the next bucket.
const BUCKET_CHANGES: u64 = 1 << 17;

/// Stands for the sequence number that the change will get. That is the delivery's place in line:
/// it follows the order of the commits, whichever nodes make them.
pub const TICKET_TO_COME: Ticket = Ticket::MAX;

#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Debug, Clone)]
pub struct Record {
    pub change: Change,
    /// Where its message's rare words are in the index. It never changes.
    pub bucket: u32,
    /// The deliveries with an attempt under way, each with the session that makes it.
    pub attempts: Vec<(u16, u64)>,
    /// The session whose source is still at work on a message that has no verdict.
    pub receiver: Option<u64>,
    /// Queues that a person wants tried at once.
    pub queues_to_try: Vec<QueueKey>,
    /// The delivery whose attempt this change ends, if that has shown whether the other side is up.
    pub other_side: Option<(u16, bool)>,
}

fn with_format(mut bytes: AlignedVec) -> Vec<u8> {
    bytes.push(FORMAT);
    bytes.into_vec()
}

fn without_format(stored: &[u8]) -> Option<AlignedVec> {
    let mut bytes = AlignedVec::with_capacity(stored.len());
    bytes.extend_from_slice(stored.strip_suffix(&[FORMAT])?);
    Some(bytes)
}

impl Record {
    /// For a message that is new while the feed is at this sequence number.
    pub fn bucket_at(sequence: u64) -> u32 {
        (sequence / BUCKET_CHANGES + 1) as u32
    }

    /// It is purged, or was imported with only its repeat key left. Retention removes its rows.
    pub fn is_gone(&self) -> bool {
        self.change.kind == ChangeKind::Removal || self.change.state.verdict == Verdict::Expired
    }

    /// Puts in the tickets that were to come.
    pub fn stored_as(mut self, sequence: u64) -> Record {
        for delivery in &mut self.change.state.deliveries {
            if delivery.ticket == Some(TICKET_TO_COME) {
                delivery.ticket = Ticket::new(sequence);
            }
        }
        self
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        with_format(rkyv::to_bytes::<Panic>(self).always_ok())
    }

    pub(crate) fn decode(sequence: i64, stored: &[u8]) -> Result<Record, DatabaseError> {
        let record =
            without_format(stored).and_then(|it| rkyv::from_bytes::<Record, Failure>(&it).ok());
        let record = record.ok_or_else(|| DatabaseError::Damaged(format!("change {sequence}")))?;
        Ok(record.stored_as(sequence.cast_unsigned()))
    }
}

pub(crate) fn encode_facts(facts: &Facts) -> Vec<u8> {
    with_format(rkyv::to_bytes::<Panic>(facts).always_ok())
}

pub(crate) fn decode_facts(stored: &[u8]) -> Result<Facts, DatabaseError> {
    let facts = without_format(stored).and_then(|it| rkyv::from_bytes::<Facts, Failure>(&it).ok());
    facts.ok_or_else(|| DatabaseError::Damaged("a repeat key".into()))
}
