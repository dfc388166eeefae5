//! The control records of a cluster. Every value is encrypted.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use consign_control::{AuditRecord, Collection, ControlError, ControlStore, Update, Write};
use consign_model::Time;
use tokio::sync::Mutex as AsyncMutex;

use crate::connection::Connection;
use crate::database::Database;
use crate::error::DatabaseError;
use crate::id::text;

const GET: &str = "SELECT value FROM records WHERE collection = $1 AND key = $2";
const AUDIT: &str = "audit";

pub struct PostgresControl {
    database: Arc<Database>,
    node: String,
    /// By collection. Writers wait for their turn here and not in the database, where they would
    /// hold the connections that deliveries and receipts need.
    turns: Mutex<BTreeMap<&'static str, Arc<AsyncMutex<()>>>>,
}

/// Time, user, action, subject and details.
type StoredAudit = (u64, String, String, String, Vec<String>);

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

    fn add_to_audit(&self, record: &AuditRecord) -> Result<(), ControlError> {
        let AuditRecord { at, user, action, subject, details } = record;
        let clear = consign_control::encode(&(at.0, user, action, subject, details))?;
        // The list's version is its length, so the numbers have no gaps.
        self.with_lock(vec![AUDIT], async |connection, number| {
            let value = self.database.cipher.encrypt(&format!("{AUDIT}/{number}"), &clear)?;
            connection.query("INSERT INTO audit VALUES ($1, $2)", &[&number, &value]).await?;
            Ok(true)
        })
    }

    fn audit(
        &self,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<(u64, AuditRecord)>, ControlError> {
        let before = before.and_then(|number| i64::try_from(number).ok()).unwrap_or(i64::MAX);
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let sql = "SELECT number, value FROM audit WHERE number < $1 ORDER BY number DESC LIMIT $2";
        let rows = self.database.block_on(self.database.query(sql, &[&before, &limit]))?;
        let entry = |row: &tokio_postgres::Row| {
            let number: i64 = row.try_get(0)?;
            let place = format!("{AUDIT}/{number}");
            let stored =
                serde_json::from_slice::<StoredAudit>(&self.decrypt(&place, row.try_get(1)?)?);
            let (at, user, action, subject, details) =
                stored.map_err(|_| DatabaseError::Damaged(format!("the record {place}")))?;
            Ok((
                number.cast_unsigned(),
                AuditRecord { at: Time(at), user, action, subject, details },
            ))
        };
        Ok(rows.iter().map(entry).collect::<Result<_, DatabaseError>>()?)
    }
}
