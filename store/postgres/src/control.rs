//! The control records of a cluster. Every value is encrypted.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

use consign_control::{
    AuditKind, AuditRecord, Collection, ControlError, ControlStore, Update, Write,
};
use consign_model::Time;
use tokio::sync::Mutex as AsyncMutex;

use crate::connection::Connection;
use crate::database::Database;
use crate::error::DatabaseError;
use crate::id::{millis, text};

const GET: &str = "SELECT value FROM records WHERE collection = $1 AND key = $2";
const AUDIT: &str = "audit";

pub struct PostgresControl {
    database: Arc<Database>,
    node: String,
    /// By collection. Writers wait for their turn here and not in the database, where they would
    /// hold the connections that deliveries and receipts need.
    turns: Mutex<BTreeMap<&'static str, Arc<AsyncMutex<()>>>>,
}

/// Time, user, address, action, subject and details.
type StoredAudit = (u64, String, Option<IpAddr>, String, String, Vec<String>);

impl From<DatabaseError> for ControlError {
    fn from(error: DatabaseError) -> ControlError {
        ControlError(error.to_string())
    }
}

fn place(collection: Collection, key: &str) -> String {
    format!("{}/{key}", collection.name())
}

impl PostgresControl {
    pub fn new(database: Arc<Database>, node: &str) -> PostgresControl {
        PostgresControl { database, node: node.into(), turns: Mutex::default() }
    }

    /// Mounts belong to one machine.
    fn key(&self, collection: Collection, key: &str) -> String {
        match collection {
            Collection::Mounts => format!("{}/{}", self.node, text(key)),
            _ => text(key),
        }
    }

    fn decrypt(&self, place: &str, value: &[u8]) -> Result<Vec<u8>, DatabaseError> {
        self.database.cipher.decrypt(place, value)
    }

    fn turn_of(&self, collection: &'static str) -> Arc<AsyncMutex<()>> {
        let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(turns.entry(collection).or_default())
    }

    /// Runs `work` in a transaction, during which nobody else writes to these collections. `work`
    /// says whether it has written anything.
    fn with_lock(
        &self,
        mut names: Vec<&'static str>,
        work: impl AsyncFnOnce(&mut Connection, i64) -> Result<bool, DatabaseError>,
    ) -> Result<(), ControlError> {
        names.sort_unstable();
        names.dedup();
        let database = &self.database;
        let transaction = async {
            let mut turns = Vec::new();
            for name in &names {
                turns.push(self.turn_of(name).lock_owned().await);
            }
            let mut connection = database.pooled().await?;
            connection.execute("BEGIN").await?;
            let mut versions = Vec::new();
            for name in &names {
                let raised = connection.query_one("SELECT raise_version($1)", &[name]).await?;
                versions.push(raised.try_get(0)?);
            }
            let has_written = work(&mut connection, versions.first().copied().unwrap_or(0)).await?;
            connection.execute(if has_written { "COMMIT" } else { "ROLLBACK" }).await?;
            connection.give_back();
            for (name, version) in names.iter().zip(versions).filter(|_| has_written) {
                database.note_version(name, version);
            }
            Ok(())
        };
        Ok(database.block_on(database.guarded(transaction))?)
    }

    async fn store(
        &self,
        connection: &mut Connection,
        Write { collection, key, value }: &Write<'_>,
    ) -> Result<(), DatabaseError> {
        let (name, key) = (collection.name(), self.key(*collection, key));
        let Some(value) = value else {
            let delete = "DELETE FROM records WHERE collection = $1 AND key = $2";
            return connection.query(delete, &[&name, &key]).await.map(drop);
        };
        let value = self.database.cipher.encrypt(&place(*collection, &key), value)?;
        let put = "INSERT INTO records VALUES ($1, $2, $3)
                   ON CONFLICT (collection, key) DO UPDATE SET value = excluded.value";
        connection.query(put, &[&name, &key, &value]).await.map(drop)
    }
}

impl ControlStore for PostgresControl {
    fn get(&self, collection: Collection, key: &str) -> Result<Option<Vec<u8>>, ControlError> {
        let key = self.key(collection, key);
        let rows = self.database.block_on(self.database.query(GET, &[&collection.name(), &key]))?;
        let value = rows.first().map(|row| self.decrypt(&place(collection, &key), row.try_get(0)?));
        Ok(value.transpose()?)
    }

    /// That of the whole collection, as this node last saw it.
    fn version(&self, collection: Collection, _key: &str) -> Result<Option<i64>, ControlError> {
        Ok(self.database.versions().get(collection.name()).copied())
    }

    fn list(&self, collection: Collection) -> Result<Vec<(String, Vec<u8>)>, ControlError> {
        let sql =
            r#"SELECT key, value FROM records WHERE collection = $1 ORDER BY key COLLATE "C""#;
        let rows = self.database.block_on(self.database.query(sql, &[&collection.name()]))?;
        let (own, mut records) = (self.key(collection, ""), Vec::new());
        for row in &rows {
            let read = || Ok::<_, DatabaseError>((row.try_get::<_, &str>(0)?, row.try_get(1)?));
            let (key, value) = read()?;
            if let Some(shown) = key.strip_prefix(&own) {
                records.push((shown.to_owned(), self.decrypt(&place(collection, key), value)?));
            }
        }
        Ok(records)
    }

    fn write(&self, writes: &[Write]) -> Result<(), ControlError> {
        let names = writes.iter().map(|write| write.collection.name()).collect();
        self.with_lock(names, async |connection, _| {
            for write in writes {
                self.store(connection, write).await?;
            }
            Ok(true)
        })
    }

    fn update(
        &self,
        collection: Collection,
        key: &str,
        update: Update,
    ) -> Result<(), ControlError> {
        self.with_lock(vec![collection.name()], async |connection, _| {
            let stored_key = self.key(collection, key);
            let rows = connection.query(GET, &[&collection.name(), &stored_key]).await?;
            let place = place(collection, &stored_key);
            let old = rows.first().map(|row| self.decrypt(&place, row.try_get(0)?)).transpose()?;
            let value = update(old.clone());
            if value.is_none() || value == old {
                return Ok(false);
            }
            self.store(connection, &Write { collection, key, value }).await.map(|()| true)
        })
    }

    fn add_to_audit(&self, records: &[AuditRecord]) -> Result<(), ControlError> {
        let encode =
            |AuditRecord { at, user, address, action, subject, details, .. }: &AuditRecord| {
                consign_control::encode(&(at.0, user, address, action, subject, details))
            };
        let clear = records.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
        let kinds = Vec::from_iter(records.iter().map(|record| record.kind as i16));
        let times = Vec::from_iter(records.iter().map(|record| millis(record.at)));
        // The list's version is its latest number, so the numbers have no gaps.
        self.with_lock(vec![AUDIT], async |connection, first| {
            let numbers = Vec::from_iter((first..).take(records.len()));
            let Some(last) = numbers.last() else { return Ok(false) };
            let encrypt = |(number, clear): (&i64, &Vec<u8>)| {
                self.database.cipher.encrypt(&format!("{AUDIT}/{number}"), clear)
            };
            let values = numbers.iter().zip(&clear).map(encrypt).collect::<Result<Vec<_>, _>>()?;
            let sql = "WITH raised AS (UPDATE versions SET version = $2 WHERE name = $1)
                       INSERT INTO audit
                       SELECT * FROM unnest($3::bigint[], $4::smallint[], $5::bigint[], $6::bytea[])";
            connection.query(sql, &[&AUDIT, last, &numbers, &kinds, &times, &values]).await?;
            Ok(true)
        })
    }

    fn audit(
        &self,
        kind: Option<AuditKind>,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<(u64, AuditRecord)>, ControlError> {
        let before = before.and_then(|number| i64::try_from(number).ok()).unwrap_or(i64::MAX);
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let kinds = kind.map_or(AuditKind::ALL.to_vec(), |kind| vec![kind]);
        let kinds = Vec::from_iter(kinds.into_iter().map(|kind| kind as i16));
        let sql = "SELECT found.* FROM unnest($1::smallint[]) wanted, LATERAL (
                       SELECT number, kind, value FROM audit WHERE kind = wanted AND number < $2
                       ORDER BY number DESC LIMIT $3) found ORDER BY number DESC LIMIT $3";
        let rows = self.database.block_on(self.database.query(sql, &[&kinds, &before, &limit]))?;
        let entry = |row: &tokio_postgres::Row| {
            let number: i64 = row.try_get(0)?;
            let place = format!("{AUDIT}/{number}");
            let kind = AuditKind::ALL.get(row.try_get::<_, i16>(1)? as usize).copied();
            let stored =
                serde_json::from_slice::<StoredAudit>(&self.decrypt(&place, row.try_get(2)?)?);
            let (kind, (at, user, address, action, subject, details)) = kind
                .zip(stored.ok())
                .ok_or_else(|| DatabaseError::Damaged(format!("the record {place}")))?;
            let record =
                AuditRecord { at: Time(at), kind, user, address, action, subject, details };
            Ok((number.cast_unsigned(), record))
        };
        Ok(rows.iter().map(entry).collect::<Result<_, DatabaseError>>()?)
    }

    fn remove_from_audit(
        &self,
        kind: AuditKind,
        before: Time,
        limit: usize,
    ) -> Result<usize, ControlError> {
        let sql = "DELETE FROM audit WHERE at < $1 AND number = ANY (ARRAY(
                       SELECT number FROM audit WHERE kind = $2 ORDER BY number LIMIT $3))
                   RETURNING true";
        let (before, kind, limit) = (millis(before), kind as i16, limit as i64);
        Ok(self.database.block_on(self.database.query(sql, &[&before, &kind, &limit]))?.len())
    }
}
