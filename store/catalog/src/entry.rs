//! The form of a message in a row.

use consign_model::{Facts, MessageId, Time};
use rkyv::rancor;
use rkyv::util::AlignedVec;
use rusqlite::Row;
use rusqlite::types::FromSqlError;

use consign_search::{ListedMessage, StateSummary};

/// A row's key is its message's time stamp and these bits. They tell apart messages with one
/// stamp, which a clock that was set back can make.
const TWIN_BITS: u32 = 4;
pub(crate) const TWINS_MAX: i64 = 1 << TWIN_BITS;

/// The first key that a message with this stamp can have.
pub(crate) fn first_key(stamp: u64) -> i64 {
    stamp.min((i64::MAX >> TWIN_BITS) as u64).cast_signed() << TWIN_BITS
}

/// No message from this time on has a lower key.
pub(crate) fn first_key_at(time: Time) -> i64 {
    first_key(time.0.saturating_mul(1000))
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
stored!(StateSummary, encode_summary, decode_summary);

/// A row that starts with the columns `key, hash`.
pub(crate) fn id_in(row: &Row) -> rusqlite::Result<MessageId> {
    let (key, hash): (i64, i64) = (row.get(0)?, row.get(1)?);
    Ok(MessageId { stamp: (key >> TWIN_BITS).cast_unsigned(), hash: hash.cast_unsigned() })
}

/// A row that starts with the columns `key, hash, summary, facts`.
pub(crate) fn from_row(row: &Row) -> rusqlite::Result<(i64, ListedMessage)> {
    let (key, id) = (row.get(0)?, id_in(row)?);
    Ok((key, ListedMessage { id, summary: decode_summary(row, 2)?, facts: decode_facts(row, 3)? }))
}
