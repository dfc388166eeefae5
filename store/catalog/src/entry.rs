//! What the catalog knows of one message, and its form in a row.

use consign_log::{
    Delivery, DeliveryState, Facts, Links, MessageId, SmolStr, State, Status, Time, Verdict,
};
use rkyv::rancor;
use rkyv::util::AlignedVec;
use rusqlite::Row;
use rusqlite::types::FromSqlError;

use crate::CauseId;

/// A row's key is its message's time stamp and these bits. They tell apart messages with one
/// stamp, which a clock that was set back can make.
const TWIN_BITS: u32 = 4;
pub(crate) const TWINS_MAX: i64 = 1 << TWIN_BITS;

/// The first key that a message with this stamp can have.
pub(crate) fn first_key(stamp: u64) -> i64 {
    stamp.min((i64::MAX >> TWIN_BITS) as u64).cast_signed() << TWIN_BITS
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub id: MessageId,
    pub facts: Facts,
    pub standing: Standing,
}

/// The part of a message's state that lists show or select by.
#[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize, Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    pub status: Status,
    pub needs_attention: bool,
    /// Retention may remove it.
    pub is_finished: bool,
    /// Those of its open alerts.
    pub causes: Vec<CauseId>,
    pub revision: u32,
    pub modified_at: Time,
    pub modified_by: SmolStr,
    pub group: SmolStr,
    pub targets: Vec<SmolStr>,
    pub links: Option<Box<Links>>,
    /// The Message-IDs under which it was sent over AS2, by delivery and then oldest first.
    pub sent_message_ids: Vec<String>,
    /// When it first left for its recipient, or may have.
    pub(crate) sent_at: Option<Time>,
    /// It is accepted, and no person has discarded or replaced it.
    pub(crate) is_meant: bool,
}

impl Standing {
    /// The Message-ID that it came with, or else the latest that it was sent under.
    pub fn as2_message_id<'a>(&'a self, facts: &'a Facts) -> Option<&'a str> {
        facts.as2_message_id.as_ref().or(self.sent_message_ids.last()).map(String::as_str)
    }

    /// `None` for a record that is not shown as a message.
    pub fn of(state: &State) -> Option<Standing> {
        let deliveries = || state.target_deliveries().map(|(_, delivery)| delivery);
        let is_withdrawn = state.dismissed
            || state.replaced_by().is_some()
            || deliveries().next().is_some() && deliveries().all(|it| it.resolution.is_some());
        Some(Standing {
            status: state.status()?,
            needs_attention: state.needs_attention(),
            is_finished: state.is_finished(),
            causes: state.alerts.iter().map(|alert| CauseId::of(alert, state)).collect(),
            revision: state.revision,
            modified_at: state.modified_at,
            modified_by: state.modified_by.clone(),
            group: state.group.clone(),
            targets: deliveries().map(|delivery| delivery.target.clone()).collect(),
            links: state.links.clone(),
            sent_message_ids: (deliveries().flat_map(Delivery::requests))
                .map(|request| request.message_id.clone())
                .collect(),
            sent_at: sent_at(state),
            is_meant: state.verdict == Verdict::Accepted && !is_withdrawn,
        })
    }
}

/// Where a message goes to a partner, a copy in an archive does not count.
fn sent_at(state: &State) -> Option<Time> {
    let deliveries = || state.target_deliveries().map(|(_, delivery)| delivery);
    let is_for_partner = deliveries().any(|delivery| !delivery.partner.is_empty());
    let has_left = |delivery: &&Delivery| {
        (!is_for_partner || !delivery.partner.is_empty())
            && (delivery.other_side_may_have_it() || delivery.state == DeliveryState::Delivering)
    };
    deliveries().filter(has_left).map(|delivery| delivery.attempted_at).min()
}

/// Defines how a type goes into and comes out of a column.
macro_rules! stored {
    ($type:ty, $encode:ident, $decode:ident) => {
        pub(crate) fn $encode(value: &$type) -> rusqlite::Result<AlignedVec> {
            let bytes = rkyv::to_bytes::<rancor::BoxedError>(value);
            bytes.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
        }

        fn $decode(row: &Row, column: usize) -> rusqlite::Result<$type> {
            let mut bytes = AlignedVec::<16>::new();
            bytes.extend_from_slice(row.get_ref(column)?.as_blob()?);
            let value = rkyv::from_bytes::<$type, rancor::BoxedError>(&bytes);
            Ok(value.map_err(|error| FromSqlError::Other(error.into()))?)
        }
    };
}

stored!(Facts, encode_facts, decode_facts);
stored!(Standing, encode_standing, decode_standing);

/// A row that starts with the columns `key, hash`.
pub(crate) fn id_in(row: &Row) -> rusqlite::Result<MessageId> {
    let (key, hash): (i64, i64) = (row.get(0)?, row.get(1)?);
    Ok(MessageId { stamp: (key >> TWIN_BITS).cast_unsigned(), hash: hash.cast_unsigned() })
}

/// A row that starts with the columns `key, hash, standing, facts`.
pub(crate) fn from_row(row: &Row) -> rusqlite::Result<(i64, Entry)> {
    let (key, id) = (row.get(0)?, id_in(row)?);
    Ok((key, Entry { id, standing: decode_standing(row, 2)?, facts: decode_facts(row, 3)? }))
}
