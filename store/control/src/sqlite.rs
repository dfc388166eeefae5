//! The control records of a hub on one machine, in one SQLite file that is synced at every write.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use consign_model::Time;
use rusqlite::types::FromSqlError;
use rusqlite::{
    Connection, ErrorCode, MAIN_DB, OptionalExtension, Row, TransactionBehavior, params,
};

use crate::audit::{AuditKind, AuditRecord};
use crate::store::{Collection, ControlError, ControlStore, Update, Write};

pub const FILE_NAME: &str = "control.sqlite";
/// How long a write waits for another process, such as `consign password reset`.
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);
/// Of logins, and of reads. A backup holds the audit list in memory, and a busy hub has millions.
const BACKED_UP_ENTRIES_MAX: i64 = 100_000;

/// Replacing a record gives it a new `version`, and AUTOINCREMENT never uses one twice.
const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS records (
        version INTEGER PRIMARY KEY AUTOINCREMENT,
        collection TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL,
        UNIQUE (collection, key)
    );
    CREATE TABLE IF NOT EXISTS audit (
        number INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, kind INTEGER NOT NULL,
        user TEXT NOT NULL, address TEXT, action TEXT NOT NULL, subject TEXT NOT NULL,
        details TEXT NOT NULL
    );
    CREATE INDEX IF NOT EXISTS audit_by_kind ON audit (kind);
";

pub struct SqliteStore {
    path: PathBuf,
    writer: Mutex<Connection>,
    /// Apart from the writer, so that checking a token never waits for a sync.
    reader: Mutex<Connection>,
}

impl SqliteStore {
    /// Creates the file in `directory` if it is missing.
    pub fn open(directory: &Path) -> Result<SqliteStore, ControlError> {
        let path = directory.join(FILE_NAME);
        create_if_missing(directory, &path).map_err(|error| {
            let path = path.display();
            ControlError(format!(
                "cannot create {path}: {error}; check its directory's permissions and room"
            ))
        })?;
        let connect = || {
            let connection = Connection::open(&path)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256;
                 PRAGMA wal_autocheckpoint = 64; PRAGMA journal_size_limit = 1048576;",
            )?;
            connection.execute_batch(TABLES)?;
            Ok(Mutex::new(connection))
        };
        let writer = connect().map_err(|error| failure("open", &path, &error))?;
        let reader = connect().map_err(|error| failure("open", &path, &error))?;
        Ok(SqliteStore { path, writer, reader })
    }

    /// The content of a file that holds the audit list and [`Collection::BACKED_UP`], all as of one
    /// moment.
    pub fn export(&self) -> Result<Vec<u8>, ControlError> {
        let export = || {
            // A connection of its own, since a long audit list takes a while.
            let mut source = Connection::open(&self.path)?;
            let source = source.transaction()?;
            let mut copy = Connection::open_in_memory()?;
            copy.execute_batch(TABLES)?;
            for collection in Collection::BACKED_UP {
                for (key, value) in list(&source, collection)? {
                    write(&copy, &Write { collection, key: &key, value: Some(value) })?;
                }
            }
            let mut newest = source
                .prepare("SELECT * FROM audit WHERE kind = ? ORDER BY number DESC LIMIT ?")?;
            for kind in AuditKind::ALL {
                let limit =
                    if kind == AuditKind::Change { i64::MAX } else { BACKED_UP_ENTRIES_MAX };
                for row in newest.query_map(params![kind as u8, limit], audit_row)? {
                    let (number, record) = row?;
                    insert_audit(&copy, Some(number), &record)?;
                }
            }
            Ok(copy.serialize(MAIN_DB)?.to_vec())
        };
        export().map_err(|error| failure("read", &self.path, &error))
    }

    fn read<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, ControlError> {
        let reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        read(&reader).map_err(|error| failure("read", &self.path, &error))
    }

    pub(crate) fn transaction(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<(), ControlError> {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let committed = writer.transaction_with_behavior(TransactionBehavior::Immediate).and_then(
            |transaction| {
                work(&transaction)?;
                transaction.commit()
            },
        );
        committed.map_err(|error| failure("write", &self.path, &error))
    }
}

/// SQLite would make it readable for everyone. It gives its other files this one's mode and owner.
fn create_if_missing(directory: &Path, path: &Path) -> io::Result<()> {
    let file = match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(()),
        created => created?,
    };
    // A file that root makes under `sudo` must stay usable for the hub's own user.
    if file.metadata()?.uid() == 0 {
        let owner = directory.metadata()?;
        fchown(&file, Some(owner.uid()), Some(owner.gid()))?;
    }
    consign_durable::sync(directory)
}

fn failure(action: &str, path: &Path, error: &rusqlite::Error) -> ControlError {
    let remedy = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
            "restore a backup, or move the file away to start without users, tokens and audit list"
        }
        Some(ErrorCode::DatabaseBusy) => "another process is writing it, so try again",
        Some(_) => "check its directory's permissions and room",
    };
    ControlError(format!("cannot {action} {}: {error}; {remedy}", path.display()))
}

fn get(
    connection: &Connection,
    collection: Collection,
    key: &str,
) -> rusqlite::Result<Option<Vec<u8>>> {
    let mut select =
        connection.prepare_cached("SELECT value FROM records WHERE collection = ? AND key = ?")?;
    select.query_row([collection.name(), key], |row| row.get(0)).optional()
}

fn list(
    connection: &Connection,
    collection: Collection,
) -> rusqlite::Result<Vec<(String, Vec<u8>)>> {
    let mut select = connection
        .prepare_cached("SELECT key, value FROM records WHERE collection = ? ORDER BY key")?;
    select.query_map([collection.name()], |row| row.try_into())?.collect()
}

pub(crate) fn write(connection: &Connection, write: &Write) -> rusqlite::Result<()> {
    let (collection, key) = (write.collection.name(), write.key);
    match &write.value {
        Some(value) => connection.execute(
            "REPLACE INTO records (collection, key, value) VALUES (?, ?, ?)",
            params![collection, key, value],
        )?,
        None => connection
            .execute("DELETE FROM records WHERE collection = ? AND key = ?", [collection, key])?,
    };
    Ok(())
}

/// Without a number it gets the next one. A number that is taken stays as it is.
pub(crate) fn insert_audit(
    connection: &Connection,
    number: Option<u64>,
    record: &AuditRecord,
) -> rusqlite::Result<()> {
    let AuditRecord { at, kind, user, address, action, subject, details } = record;
    let details = serde_json::Value::from(details.as_slice()).to_string();
    let mut insert =
        connection.prepare_cached("INSERT OR IGNORE INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    insert.execute(params![
        number.map(u64::cast_signed),
        at.0.cast_signed(),
        *kind as u8,
        user,
        address.map(|address| address.to_string()),
        action,
        subject,
        details
    ])?;
    Ok(())
}

fn audit_row(row: &Row) -> rusqlite::Result<(u64, AuditRecord)> {
    let kind = AuditKind::ALL.get(usize::from(row.get::<_, u8>("kind")?));
    let address = row.get::<_, Option<String>>("address")?.map(|text| text.parse());
    let record = AuditRecord {
        at: Time(row.get::<_, i64>("at")?.cast_unsigned()),
        kind: *kind.ok_or(FromSqlError::InvalidType)?,
        user: row.get("user")?,
        address: address.transpose().map_err(FromSqlError::other)?,
        action: row.get("action")?,
        subject: row.get("subject")?,
        details: serde_json::from_str(row.get_ref("details")?.as_str()?)
            .map_err(FromSqlError::other)?,
    };
    Ok((row.get::<_, i64>("number")?.cast_unsigned(), record))
}

impl ControlStore for SqliteStore {
    fn get(&self, collection: Collection, key: &str) -> Result<Option<Vec<u8>>, ControlError> {
        self.read(|connection| get(connection, collection, key))
    }

    fn version(&self, collection: Collection, key: &str) -> Result<Option<i64>, ControlError> {
        self.read(|connection| {
            let mut select = connection
                .prepare_cached("SELECT version FROM records WHERE collection = ? AND key = ?")?;
            select.query_row([collection.name(), key], |row| row.get(0)).optional()
        })
    }

    fn list(&self, collection: Collection) -> Result<Vec<(String, Vec<u8>)>, ControlError> {
        self.read(|connection| list(connection, collection))
    }

    fn write(&self, writes: &[Write]) -> Result<(), ControlError> {
        self.transaction(|connection| writes.iter().try_for_each(|one| write(connection, one)))
    }

    fn update(
        &self,
        collection: Collection,
        key: &str,
        update: Update,
    ) -> Result<(), ControlError> {
        self.transaction(|connection| match update(get(connection, collection, key)?) {
            Some(value) => write(connection, &Write { collection, key, value: Some(value) }),
            None => Ok(()),
        })
    }

    fn add_to_audit(&self, records: &[AuditRecord]) -> Result<(), ControlError> {
        self.transaction(|connection| {
            records.iter().try_for_each(|record| insert_audit(connection, None, record))
        })
    }

    fn audit(
        &self,
        kind: Option<AuditKind>,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<(u64, AuditRecord)>, ControlError> {
        let before = before.and_then(|number| i64::try_from(number).ok()).unwrap_or(i64::MAX);
        let of_kind = if kind.is_some() { "kind = ?2" } else { "?2 IS NULL" };
        let sql =
            format!("SELECT * FROM audit WHERE number < ?1 AND {of_kind} ORDER BY number DESC");
        let read = || {
            // A connection of its own, so that checking a token never waits for a long search.
            let connection = Connection::open(&self.path)?;
            let mut select = connection.prepare(&sql)?;
            let rows = select.query_map(params![before, kind.map(|it| it as u8)], audit_row)?;
            rows.take(limit).collect::<rusqlite::Result<_>>()
        };
        read().map_err(|error| failure("read", &self.path, &error))
    }

    fn remove_from_audit(
        &self,
        kind: AuditKind,
        before: Time,
        limit: usize,
    ) -> Result<usize, ControlError> {
        let sql = "DELETE FROM audit WHERE at < ? AND number IN (
                       SELECT number FROM audit WHERE kind = ? ORDER BY number LIMIT ?)";
        let mut count = 0;
        self.transaction(|connection| {
            let parameters = params![before.0.cast_signed(), kind as u8, limit as i64];
            count = connection.prepare_cached(sql)?.execute(parameters)?;
            Ok(())
        })?;
        Ok(count)
    }
}
