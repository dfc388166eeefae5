//! Reads one message, its contents, and the holder of a repeat key.

use consign_model::{Content, ContentKey, Facts, Message, MessageId};
use tokio_postgres::Row;

use crate::database::Database;
use crate::error::DatabaseError;
use crate::feed::records;
use crate::id::Id;
use crate::record::{Record, decode_facts};
use crate::write::place_of;

/// A message without its history.
pub struct Stored {
    /// The latest. Its change holds no facts.
    pub record: Record,
    pub facts: Facts,
}

/// Ends a query that has the messages in `m`, for [`Stored::of`].
macro_rules! select_stored {
    ($($from:expr),+) => {
        concat!(
            "SELECT m.head, (SELECT record FROM changes WHERE sequence = m.head), m.facts_at,
                (SELECT record FROM changes WHERE sequence = m.facts_at AND m.facts_at <> m.head) FROM ",
            $($from),+
        )
    };
}
pub(crate) use select_stored;

impl Stored {
    pub(crate) fn of(row: &Row) -> Result<Stored, DatabaseError> {
        let mut record = Record::decode(row.try_get(0)?, row.try_get(1)?)?;
        let facts = match row.try_get(3)? {
            Some(earlier) => Record::decode(row.try_get(2)?, earlier)?.change.facts,
            None => record.change.facts.take(),
        };
        let facts = *facts.ok_or_else(|| lacks_facts(record.change.id))?;
        Ok(Stored { record, facts })
    }
}

fn lacks_facts(id: MessageId) -> DatabaseError {
    DatabaseError::Damaged(format!("message {id}"))
}

impl Database {
    /// It also finds one that has been purged, until retention removes that.
    pub async fn stored(&self, id: MessageId) -> Result<Option<Stored>, DatabaseError> {
        let rows = self.query(select_stored!("messages m WHERE id = $1"), &[&Id(id)]).await?;
        rows.first().map(Stored::of).transpose()
    }

    pub async fn message(&self, id: MessageId) -> Result<Option<Message>, DatabaseError> {
        let sql = "SELECT sequence, record FROM changes WHERE message = $1 ORDER BY sequence + 0";
        let (mut state, mut facts, mut history) = (None, None, Vec::new());
        for (_, record) in records(&self.query(sql, &[&Id(id)]).await?)? {
            state = (!record.is_gone()).then_some(record.change.state);
            facts = record.change.facts.or(facts);
            history.extend(record.change.lines);
        }
        let message = |state| {
            Ok(Message { id, facts: *facts.ok_or_else(|| lacks_facts(id))?, state, history })
        };
        state.map(message).transpose()
    }

    /// `None` if retention has removed it.
    pub async fn content(
        &self,
        key: ContentKey,
        len: u32,
    ) -> Result<Option<Vec<u8>>, DatabaseError> {
        let (number, offset) = place_of(key);
        let sql =
            "SELECT substring(bytes FROM $2::int + 1 FOR $3::int) FROM contents WHERE number = $1";
        let rows = self.query(sql, &[&number, &offset, &len.cast_signed()]).await?;
        match rows.first().map(|row| row.try_get::<_, Vec<u8>>(0)).transpose()? {
            Some(bytes) if bytes.len() != len as usize => {
                Err(DatabaseError::Damaged(format!("content {number}")))
            }
            found => Ok(found),
        }
    }

    /// The message that has taken a repeat key, with its receipt read in. `None` if the key is
    /// free, or if retention has just moved the message.
    pub async fn key_holder(&self, key: &str) -> Result<Option<(MessageId, Facts)>, DatabaseError> {
        let sql = "SELECT message, remains FROM repeat_keys WHERE key = $1";
        let Some(row) = self.query(sql, &[&Id::of_repeat_key(key)]).await?.pop() else {
            return Ok(None);
        };
        let Id(id) = row.try_get(0)?;
        let facts = match row.try_get(1)? {
            Some(remains) => Some(decode_facts(remains)?),
            None => match self.stored(id).await? {
                Some(stored) => self.with_receipt(stored.facts).await?,
                None => None,
            },
        };
        Ok(facts.map(|facts| (id, facts)))
    }

    pub(crate) async fn with_receipt(&self, facts: Facts) -> Result<Option<Facts>, DatabaseError> {
        let Some(Content::Inline { key, len }) = facts.receipt else { return Ok(Some(facts)) };
        let receipt = self.content(key, len).await?;
        Ok(receipt.map(|bytes| Facts { receipt: Some(Content::InMemory(bytes)), ..facts }))
    }
}
