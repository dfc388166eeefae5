//! Stores many changes in one commit.

use std::error::Error;
use std::time::Duration;

use bytes::BytesMut;
use consign_model::Time;
use consign_search::CertificateUses;
use serde_json::{Value, json};
use tokio_postgres::types::{IsNull, ToSql, Type, accepts, to_sql_checked};

use crate::connection::{Connection, within};
use crate::error::DatabaseError;
use crate::feed::FeedEnd;
use crate::id::{Id, millis, text};
use crate::index_rows::IndexChange;
use crate::write::Write;

/// A little over the server's limit on waiting for a lock. That limit does not cover a standby.
const TIMEOUT: Duration = Duration::from_secs(6);

const COMMIT: &str = "SELECT * FROM commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13,
    $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30,
    $31, $32)";

/// It may be sent any number of times, and is stored once at most.
pub struct Batch<'a> {
    pub session: u64,
    /// Higher than that of every earlier batch of the session.
    pub number: u64,
    /// A repeat key that was taken before this time is free again.
    pub window_start: Time,
    /// No two for one message.
    pub writes: Vec<&'a Write>,
}

/// With any but the first, nothing is stored, and nothing will be under that batch's number.
#[derive(Debug)]
pub enum Outcome {
    /// Its changes have the sequence numbers from this one on.
    Stored(u64),
    /// These writes were decided on an old revision, and these have a repeat key that is taken.
    /// Both can be empty, where the answer that named them was lost.
    Conflict { outdated: Vec<usize>, repeats: Vec<usize> },
    /// The session has ended.
    Fenced,
    /// The session's row is gone, so nothing can tell whether an earlier sending was stored.
    Forgotten,
}

/// A list of rows, or NULL if it is empty.
#[derive(Debug)]
struct JsonRows(Vec<Value>);

impl ToSql for JsonRows {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        if self.0.is_empty() {
            return Ok(IsNull::Yes);
        }
        out.extend_from_slice(&serde_json::to_vec(&self.0)?);
        Ok(IsNull::No)
    }

    accepts!(JSON);
    to_sql_checked!();
}

impl Batch<'_> {
    fn column<'a, T>(&'a self, value: impl Fn(&'a Write) -> T) -> Vec<T> {
        self.writes.iter().map(|write| value(write)).collect()
    }

    fn index_change(&self) -> IndexChange {
        let mut change = IndexChange::default();
        for write in &self.writes {
            change.added.extend(write.record.change.id, &write.added_words);
            change.removed.extend(write.record.change.id, &write.removed_words);
            change.count(write.counted[0].clone(), -1);
            change.count(write.counted[1].clone(), 1);
        }
        change
    }

    fn certificate_rows(&self) -> JsonRows {
        let mut uses = CertificateUses::default();
        for Write { record, facts, .. } in &self.writes {
            // A use shows when a message is accepted and when it is delivered.
            if record.change.facts.is_some() || record.attempts.is_empty() {
                uses.add(record.change.id, facts, &record.change.state);
            }
        }
        let rows = uses.iter().map(|(fingerprint, used)| {
            json!({
                "fingerprint": fingerprint,
                "partner": text(&used.partner),
                "station": text(&used.station),
                "purpose": used.purpose as u8,
                "at": millis(used.at),
                "message": used.message.to_string(),
            })
        });
        JsonRows(rows.collect())
    }

    /// After [`DatabaseError::Away`] the outcome is unknown: send it again to learn it.
    pub async fn commit(
        &self,
        connection: &mut Connection,
    ) -> Result<(Outcome, FeedEnd), DatabaseError> {
        let contents = || {
            let writes = self.writes.iter();
            writes.flat_map(|write| write.contents.iter().map(|row| (write.record.change.id, row)))
        };
        let own: [&(dyn ToSql + Sync); 20] = [
            &self.session.cast_signed(),
            &self.number.cast_signed(),
            &Id::first_at(self.window_start),
            &self.column(|it| Id(it.record.change.id)),
            &self.column(|it| it.old_revision.cast_signed()),
            &self.column(|it| it.record.change.state.revision.cast_signed()),
            &self.column(|it| millis(it.record.change.state.modified_at)),
            &self.column(|it| &it.body),
            &self.column(|it| it.record.change.facts.is_some()),
            &self.column(|it| it.counted[1].as_ref().map(|(key, _)| key.status as i16)),
            &self.column(|it| it.record.is_gone() || it.record.change.state.is_finished()),
            &self.column(|it| &it.word_list),
            &self.column(|it| &it.text),
            &self.column(|it| &it.report_rows),
            &self.column(|it| it.repeat_key),
            &Vec::from_iter(contents().map(|(_, (number, _))| *number)),
            &Vec::from_iter(contents().map(|(message, _)| Id(message))),
            &Vec::from_iter(contents().map(|(_, (_, bytes))| bytes)),
            &JsonRows(self.writes.iter().flat_map(|it| it.alerts.clone()).collect()),
            &self.certificate_rows(),
        ];
        let index = self.index_change().into_columns();
        let parameters = [&own[..], &index.parameters()].concat();
        let row = within(TIMEOUT, connection.query_one(COMMIT, &parameters)).await?;

        let places = |column: &str| {
            let places = row.try_get::<_, Option<Vec<i64>>>(column)?.into_iter().flatten();
            Ok::<_, DatabaseError>(places.map(|place| place as usize - 1).collect())
        };
        let outcome = match row.try_get("outcome")? {
            "stored" => Outcome::Stored(row.try_get::<_, i64>("first")?.cast_unsigned()),
            "fenced" => Outcome::Fenced,
            "forgotten" => Outcome::Forgotten,
            _ => Outcome::Conflict { outdated: places("outdated")?, repeats: places("repeats")? },
        };
        Ok((outcome, FeedEnd::of(&row)?))
    }
}
