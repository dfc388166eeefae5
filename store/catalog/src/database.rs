//! The database's files, settings and tables.
//!
//! Nothing is synced while the hub runs. That survives a crash of the process, whose writes are in
//! the page cache, but not one of the machine. So a marker names the boot during which the files
//! are in use, and files that were left in use by an earlier boot are not trusted.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rusqlite::{Connection, params};

use crate::{CatalogError, Logs};

const DATABASE: &str = "catalog.sqlite";
const IN_USE: &str = "in-use";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
/// Raise it whenever the tables, the terms or the stored `Facts` change.
const VERSION: u32 = 12;
const WRITE_AHEAD_LOG_BYTES_MAX: u64 = 64 << 20;

/// Keys grow with time, so `messages` and its index are appended to. Everything with random keys
/// is in `terms`, which FTS5 writes as sorted runs and merges, never a page per key.
pub(crate) const TABLES: &str = "
    CREATE TABLE sequences (shard INTEGER PRIMARY KEY, epoch INTEGER, next INTEGER);
    CREATE TABLE counts (
        direction INTEGER, status INTEGER, parties TEXT, targets TEXT,
        messages INTEGER, needing_attention INTEGER,
        PRIMARY KEY (direction, status, parties, targets)
    ) WITHOUT ROWID;
    CREATE TABLE messages (
        key INTEGER PRIMARY KEY, hash INTEGER, status INTEGER, has_alerts INTEGER,
        summary BLOB, facts BLOB
    );
    CREATE INDEX messages_by_status ON messages (status);
    CREATE VIRTUAL TABLE terms USING fts5 (
        words, content = '', detail = none, columnsize = 0, tokenize = ascii
    );
    INSERT INTO terms (terms, rank) VALUES ('automerge', 8), ('hashsize', 8388608);
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab (terms, row);
    CREATE TABLE alerts (
        id TEXT PRIMARY KEY, is_open INTEGER, kind INTEGER, raised_at INTEGER, closed_at INTEGER,
        acknowledged_by TEXT, acknowledged_at INTEGER, cause INTEGER, target TEXT, partner TEXT,
        text TEXT
    ) WITHOUT ROWID;
    CREATE INDEX alerts_by_time ON alerts (is_open, kind, raised_at);
    CREATE INDEX alerts_by_cause
        ON alerts (is_open, cause, kind, raised_at, target, partner, acknowledged_at);
    CREATE TABLE ack_checks (at INTEGER, message BLOB, PRIMARY KEY (at, message)) WITHOUT ROWID;
    CREATE TABLE search_text (key INTEGER PRIMARY KEY, text BLOB);
    CREATE TABLE report_rows (key INTEGER PRIMARY KEY, bytes BLOB);
    CREATE TABLE certificate_use (
        fingerprint TEXT, partner TEXT, station TEXT, purpose INTEGER, at INTEGER, message BLOB,
        PRIMARY KEY (fingerprint, partner, station, purpose)
    ) WITHOUT ROWID;
";

fn unusable<T>(why: &str) -> Result<T, CatalogError> {
    Err(CatalogError::Unusable(why.into()))
}

/// Returns the writer's connection, and for each shard the next change that the database lacks.
pub(crate) fn open(
    directory: &Path,
    logs: &dyn Logs,
) -> Result<(Connection, Vec<u64>), CatalogError> {
    fs::create_dir_all(directory)?;
    mark_in_use(directory)?;
    let mut connection = Connection::open(directory.join(DATABASE))?;
    connection.execute_batch(
        "PRAGMA synchronous = OFF; PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;
         PRAGMA cache_size = -4096; PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 16777216;",
    )?;
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => create(&mut connection, logs)?,
        VERSION => {}
        _ => return unusable("another release of Consign wrote it"),
    }
    let stored = connection
        .prepare("SELECT next FROM sequences WHERE epoch = ? ORDER BY shard")
        .and_then(|mut it| it.query_map([logs.epoch()], |row| row.get(0))?.collect());
    let stored: Vec<i64> = stored.or_else(|error| unusable(&format!("it is damaged ({error})")))?;
    let sequences: Vec<_> = stored.into_iter().map(i64::cast_unsigned).collect();
    let is_ahead = |(shard, next): (usize, &u64)| *next > logs.durable(shard).sequence();
    if sequences.len() != logs.shards() || sequences.iter().enumerate().any(is_ahead) {
        return unusable("it belongs to another log");
    }
    Ok((connection, sequences))
}

fn create(connection: &mut Connection, logs: &dyn Logs) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    transaction.execute_batch(TABLES)?;
    for shard in 0..logs.shards() as u32 {
        transaction.execute("INSERT INTO sequences VALUES (?, ?, 0)", [shard, logs.epoch()])?;
    }
    transaction.pragma_update(None, "user_version", VERSION)?;
    transaction.commit()
}

pub(crate) fn reader(directory: &Path) -> Result<Connection, CatalogError> {
    let connection = Connection::open(directory.join(DATABASE))?;
    connection.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -1024;")?;
    // SQLite opens the write-ahead log at the first read, and by name.
    connection.query_row("SELECT count(*) FROM sequences", [], |_| Ok(()))?;
    Ok(connection)
}

pub(crate) fn save_sequences(
    connection: &Connection,
    sequences: impl Iterator<Item = u64>,
) -> rusqlite::Result<()> {
    let mut save = connection.prepare_cached("UPDATE sequences SET next = ? WHERE shard = ?")?;
    sequences
        .zip(0_u32..)
        .try_for_each(|(next, shard)| save.execute(params![next.cast_signed(), shard]).map(drop))
}

/// Readers that always overlap keep SQLite from starting that file over, so then this waits for them.
pub(crate) fn bound_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let file = connection.path().and_then(|path| fs::metadata(format!("{path}-wal")).ok());
    match file.is_some_and(|file| file.len() > WRITE_AHEAD_LOG_BYTES_MAX) {
        true => connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"),
        false => Ok(()),
    }
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn mark_in_use(directory: &Path) -> Result<(), CatalogError> {
    let (marker, boot) = (directory.join(IN_USE), fs::read(BOOT_ID).unwrap_or_default());
    match if_found(fs::read(&marker))? {
        Some(marked) if marked == boot && !boot.is_empty() => Ok(()),
        Some(_) => unusable("the machine went down while it was in use"),
        None => {
            File::create(marker)?.write_all(&boot)?;
            Ok(File::open(directory)?.sync_all()?)
        }
    }
}

/// For when every connection is closed.
pub(crate) fn mark_whole(directory: &Path) -> Result<(), CatalogError> {
    for name in [DATABASE.to_owned(), format!("{DATABASE}-wal")] {
        if_found(File::open(directory.join(name)).and_then(|file| file.sync_all()))?;
    }
    if_found(fs::remove_file(directory.join(IN_USE)))?;
    Ok(())
}

/// For when every connection is closed.
pub(crate) fn remove(directory: &Path) -> Result<(), CatalogError> {
    let files = ["", "-wal", "-shm"].map(|suffix| format!("{DATABASE}{suffix}"));
    for name in files.iter().map(String::as_str).chain([IN_USE]) {
        if_found(fs::remove_file(directory.join(name)))?;
    }
    Ok(())
}
