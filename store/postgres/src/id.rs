//! Message IDs and times as columns hold them. A `uuid` is 16 bytes that sort as the IDs do.

use std::error::Error;

use bytes::BytesMut;
use consign_model::{MessageId, Time};
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, accepts, to_sql_checked};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Id(pub MessageId);

impl Id {
    pub const MAX: Id = Id(MessageId { stamp: u64::MAX, hash: u64::MAX });

    /// No message from this time on has a lower ID.
    pub fn first_at(time: Time) -> Id {
        Id(MessageId { stamp: time.0.saturating_mul(1000), hash: 0 })
    }

    /// For `repeat_keys`. 128 bits are too many for two keys to share.
    pub fn of_repeat_key(key: &str) -> Id {
        Id(MessageId::from_bytes(blake3::hash(key.as_bytes()).as_bytes().as_chunks().0[0]))
    }
}

impl ToSql for Id {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        out.extend_from_slice(&self.0.to_bytes());
        Ok(IsNull::No)
    }

    accepts!(UUID);
    to_sql_checked!();
}

impl FromSql<'_> for Id {
    fn from_sql(_: &Type, raw: &[u8]) -> Result<Id, Box<dyn Error + Sync + Send>> {
        Ok(Id(MessageId::from_bytes(raw.try_into()?)))
    }

    accepts!(UUID);
}

pub(crate) fn millis(time: Time) -> i64 {
    i64::try_from(time.0).unwrap_or(i64::MAX)
}

pub(crate) fn time(millis: i64) -> Time {
    Time(millis.cast_unsigned())
}

/// A `text` column cannot hold a NUL.
pub(crate) fn text(value: &str) -> String {
    value.replace('\0', "\u{fffd}")
}
