//! Lists, counts and search. Their rows are written with the changes, so they are never behind.

mod alerts;
mod any_word;
mod duplicates;
mod list;
mod report_rows;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use consign_model::{AlertKind, MessageId, Time};
use consign_search::*;
use tokio_postgres::Row;

use crate::connection::Parameters;
use crate::database::Database;
use crate::error::DatabaseError;
use crate::id::{Id, text, time};
use crate::index_rows::{ack_check_time, ack_check_word, word_number, word_range};

pub struct PostgresSearch<'a>(pub &'a Database);

impl From<DatabaseError> for SearchError {
    fn from(error: DatabaseError) -> SearchError {
        SearchError::Failed(error.to_string())
    }
}

impl PostgresSearch<'_> {
    fn query<T>(
        &self,
        sql: &'static str,
        parameters: Parameters,
        read: impl Fn(&Row) -> Result<T, DatabaseError>,
    ) -> Result<Vec<T>, DatabaseError> {
        self.0.block_on(self.0.search(sql, parameters))?.iter().map(read).collect()
    }
}

impl Search for PostgresSearch<'_> {
    fn list(
        &self,
        filter: &Filter,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<Page, SearchError> {
        Ok(self.page(filter, after, limit)?)
    }

    fn entry(&self, id: MessageId) -> Result<Option<ListedMessage>, SearchError> {
        Ok(self.entries(&[id])?.pop())
    }

    fn count_rows(&self) -> Result<Vec<CountRow>, SearchError> {
        let read = |row: &Row| {
            let number = |column| row.try_get::<_, i16>(column).map(|it| it as usize);
            let count = |column| row.try_get::<_, i64>(column).map(|it| it.max(0).cast_unsigned());
            let key = CountKey::stored(number(0)?, number(1)?, row.try_get(2)?, row.try_get(3)?);
            let key = key.ok_or_else(|| DatabaseError::Damaged("a count".into()))?;
            Ok(CountRow { key, messages: count(4)?, needing_attention: count(5)? })
        };
        Ok(self.query("SELECT * FROM counts WHERE messages > 0", &[], read)?)
    }

    fn alerts(
        &self,
        filter: &AlertFilter,
        before: Option<(Time, &str)>,
        limit: usize,
    ) -> Result<Vec<AlertEntry>, SearchError> {
        Ok(self.alert_page(filter, before, limit)?)
    }

    fn alert(&self, id: AlertId) -> Result<Option<AlertEntry>, SearchError> {
        Ok(self
            .query("SELECT * FROM alerts WHERE id = $1", &[&id.to_string()], alerts::read)?
            .pop())
    }

    fn open_alerts(&self, kind: AlertKind) -> Result<u64, SearchError> {
        let sql = "SELECT count(*) FROM alerts WHERE is_open AND kind = $1";
        let counts = self.query(sql, &[&(kind as i16)], |row| Ok(row.try_get::<_, i64>(0)?))?;
        Ok(counts.into_iter().sum::<i64>().cast_unsigned())
    }

    fn alert_groups(
        &self,
        filter: &AlertFilter,
    ) -> Result<BTreeMap<(AlertKind, CauseId), AlertGroup>, SearchError> {
        Ok(self.groups(filter)?)
    }

    fn later_with_word(
        &self,
        word: Word,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<ListedMessage>, SearchError> {
        let mut entries = self.entries(&self.ids_with_word(word, after, Some(limit))?)?;
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }

    fn visit_earlier_with_words(
        &self,
        words: &[Word],
        before: MessageId,
        limit: usize,
        visit: &mut dyn FnMut(ListedMessage) -> ControlFlow<()>,
    ) -> Result<(), SearchError> {
        Ok(self.visit_with_words(words, before, limit, visit)?)
    }

    fn report_page(
        &self,
        since: Option<Time>,
        until: Option<Time>,
        after: Option<ListCursor>,
        limit: usize,
    ) -> Result<ReportPage, SearchError> {
        Ok(self.report_rows(since, until, after, limit)?)
    }

    fn ack_checks(&self, after: AckCheck, limit: usize) -> Result<Vec<AckCheck>, SearchError> {
        let sql = "SELECT word, message FROM words
                   WHERE bucket = 0 AND word BETWEEN $1 AND $3 AND (word, message) > ($1, $2)
                   ORDER BY word, message LIMIT $4";
        let first = word_number(ack_check_word(after.at));
        let (_, last) = word_range(WordKind::AckCheck);
        let read = |row: &Row| {
            Ok(AckCheck {
                at: ack_check_time(row.try_get(0)?),
                message: row.try_get::<_, Id>(1)?.0,
            })
        };
        Ok(self.query(sql, &[&first, &Id(after.message), &last, &(limit as i64)], read)?)
    }

    fn certificate_uses(&self, fingerprint: &str) -> Result<Vec<CertificateUse>, SearchError> {
        let read = |row: &Row| {
            let purpose = Purpose::ALL.get(row.try_get::<_, i16>("purpose")? as usize);
            Ok(CertificateUse {
                partner: row.try_get("partner")?,
                station: row.try_get("station")?,
                purpose: *purpose
                    .ok_or_else(|| DatabaseError::Damaged("a certificate's use".into()))?,
                at: time(row.try_get("at")?),
                message: row.try_get::<_, Id>("message")?.0,
            })
        };
        let sql = "SELECT * FROM certificate_uses WHERE fingerprint = $1 ORDER BY purpose, partner, station";
        Ok(self.query(sql, &[&text(fingerprint)], read)?)
    }

    fn duplicates(
        &self,
        sets_max: usize,
        entries_max: usize,
    ) -> Result<(u64, Vec<Duplicates>), SearchError> {
        Ok(self.duplicate_sets(sets_max, entries_max)?)
    }

    fn all_of(&self, set: &Duplicates) -> Result<Vec<MessageId>, SearchError> {
        Ok(self.members(set)?)
    }
}
