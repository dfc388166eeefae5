//! Writes one batch.

use consign_model::MessageId;
use rusqlite::{CachedStatement, Connection, params};

use crate::batch::{Batch, Latest};
use crate::counts::Deltas;
use crate::entry::{self, TWINS_MAX, encode_facts, encode_summary, first_key};
use crate::report_rows::ReportRowWriter;
use crate::{ack_checks, alerts, certificate_use, terms};
use consign_search::{CertificateUses, ListedMessage, StateSummary};

struct Writer<'a> {
    connection: &'a Connection,
    find: CachedStatement<'a>,
    insert: CachedStatement<'a>,
    update: CachedStatement<'a>,
    delete: CachedStatement<'a>,
    put_text: CachedStatement<'a>,
    delete_text: CachedStatement<'a>,
    report_rows: ReportRowWriter<'a>,
    /// Rows with higher keys cannot exist, which spares most new messages a look-up.
    last_key: i64,
    deltas: Deltas,
    uses: CertificateUses,
    /// FTS5 writes a run whenever keys come out of order, so its part is done last and in one go.
    terms_removed: Vec<(i64, String)>,
    terms_added: Vec<(i64, String)>,
}

struct Stored {
    entry: ListedMessage,
    has_alerts: bool,
}

fn text_of(entry: &ListedMessage) -> Vec<u8> {
    consign_search::search_text(entry.id, &entry.facts, &entry.summary).into_bytes()
}

pub(crate) fn apply(connection: &Connection, batch: Batch) -> rusqlite::Result<()> {
    let last_key = "SELECT coalesce(max(key), -1) FROM messages";
    let mut writer = Writer {
        connection,
        find: connection.prepare_cached(
            "SELECT key, hash, summary, facts, has_alerts FROM messages WHERE key BETWEEN ? AND ?",
        )?,
        insert: connection
            .prepare_cached("INSERT OR FAIL INTO messages VALUES (?, ?, ?, ?, ?, ?)")?,
        update: connection.prepare_cached(
            "UPDATE OR FAIL messages SET status = ?, has_alerts = ?, summary = ? WHERE key = ?",
        )?,
        delete: connection.prepare_cached("DELETE FROM messages WHERE key = ?")?,
        put_text: connection.prepare_cached("INSERT OR FAIL INTO search_text VALUES (?, ?)")?,
        delete_text: connection.prepare_cached("DELETE FROM search_text WHERE key = ?")?,
        report_rows: ReportRowWriter::new(connection)?,
        last_key: connection.prepare_cached(last_key)?.query_row([], |row| row.get(0))?,
        deltas: Deltas::default(),
        uses: CertificateUses::default(),
        terms_removed: Vec::new(),
        terms_added: Vec::new(),
    };
    batch.0.into_iter().try_for_each(|(id, latest)| writer.write(id, latest))?;
    writer.finish()
}

impl Writer<'_> {
    fn write(&mut self, id: MessageId, latest: Latest) -> rusqlite::Result<()> {
        let Latest { facts, state, first_at, closed } = latest;
        let (key, stored) = self.find(id)?;
        let had_alerts = stored.as_ref().is_some_and(|stored| stored.has_alerts);
        let has_alerts = !state.alerts.is_empty();
        let entry = match (stored.map(|stored| stored.entry), StateSummary::of(&state), facts) {
            // The start of its chain has gone with retention, so a copy or a removal will follow.
            (None, None, _) | (None, _, None) => return Ok(()),
            (Some(old), None, _) => {
                self.remove(key, &old)?;
                self.report_rows.delete(key)?;
                return alerts::remove(self.connection, id);
            }
            (Some(old), Some(summary), None) => self.update(key, old, summary, has_alerts)?,
            (old, Some(summary), Some(mut facts)) => {
                old.map_or(Ok(()), |old| self.remove(key, &old))?;
                facts.repeat_key = None;
                let entry = ListedMessage { id, facts: *facts, summary };
                self.insert(key, &entry, has_alerts)?;
                entry
            }
        };
        self.report_rows.put(key, &consign_search::report_rows(id, &entry.facts, &state))?;
        self.uses.add(id, &entry.facts, &state);
        if had_alerts || has_alerts || !closed.is_empty() {
            let close_others_at = had_alerts.then_some(first_at);
            alerts::follow(self.connection, id, &entry.facts, &state, close_others_at, closed)?;
        }
        Ok(())
    }

    /// The message's key and row, or the key that it would get.
    fn find(&mut self, id: MessageId) -> rusqlite::Result<(i64, Option<Stored>)> {
        let (first, mut free) = (first_key(id.stamp), first_key(id.stamp));
        if first <= self.last_key {
            let mut rows = self.find.query([first, first + (TWINS_MAX - 1)])?;
            while let Some(row) = rows.next()? {
                let (key, entry) = entry::from_row(row)?;
                if entry.id == id {
                    return Ok((key, Some(Stored { entry, has_alerts: row.get(4)? })));
                }
                free += i64::from(key == free);
            }
        }
        Ok((free, None))
    }

    fn insert(
        &mut self,
        key: i64,
        entry: &ListedMessage,
        has_alerts: bool,
    ) -> rusqlite::Result<()> {
        let (summary, facts) = (encode_summary(&entry.summary)?, encode_facts(&entry.facts)?);
        let (hash, status) = (entry.id.hash.cast_signed(), entry.summary.status as u8);
        self.insert.execute(params![key, hash, status, has_alerts, &summary[..], &facts[..]])?;
        self.put_text.execute(params![key, text_of(entry)])?;
        ack_checks::follow(self.connection, entry.id, None, entry.summary.next_ack_check)?;
        self.last_key = self.last_key.max(key);
        self.deltas.add(entry, 1);
        self.terms_added.push((key, terms::of(entry)));
        Ok(())
    }

    fn update(
        &mut self,
        key: i64,
        mut entry: ListedMessage,
        new: StateSummary,
        has_alerts: bool,
    ) -> rusqlite::Result<ListedMessage> {
        let encoded = encode_summary(&new)?;
        self.update.execute(params![new.status as u8, has_alerts, &encoded[..], key])?;
        let old_check = entry.summary.next_ack_check;
        ack_checks::follow(self.connection, entry.id, old_check, new.next_ack_check)?;
        let old_terms = new.has_other_words_than(&entry.summary).then(|| terms::of(&entry));
        self.deltas.add(&entry, -1);
        let is_sent_anew = entry.summary.sent_message_ids != new.sent_message_ids;
        entry.summary = new;
        if is_sent_anew {
            self.delete_text.execute([key])?;
            self.put_text.execute(params![key, text_of(&entry)])?;
        }
        self.deltas.add(&entry, 1);
        if let Some(old_terms) = old_terms {
            self.terms_removed.push((key, old_terms));
            self.terms_added.push((key, terms::of(&entry)));
        }
        Ok(entry)
    }

    fn remove(&mut self, key: i64, entry: &ListedMessage) -> rusqlite::Result<()> {
        self.delete.execute([key])?;
        ack_checks::follow(self.connection, entry.id, entry.summary.next_ack_check, None)?;
        self.delete_text.execute([key])?;
        self.deltas.add(entry, -1);
        self.terms_removed.push((key, terms::of(entry)));
        Ok(())
    }

    fn finish(self) -> rusqlite::Result<()> {
        self.deltas.save(self.connection)?;
        certificate_use::save(self.connection, &self.uses)?;
        let remove = "INSERT INTO terms (terms, rowid, words) VALUES ('delete', ?, ?)";
        let add = "INSERT INTO terms (rowid, words) VALUES (?, ?)";
        for (sql, rows) in [(remove, self.terms_removed), (add, self.terms_added)] {
            let mut statement = self.connection.prepare_cached(sql)?;
            rows.into_iter().try_for_each(|row| statement.execute(row).map(drop))?;
        }
        Ok(())
    }
}
