//! Moves the JSON files of format 1 into the store.
//!
//! One transaction takes all of them, and only then are they removed. A crash between the two makes
//! the next start import them again, before anything else has been written.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde_json::Value;

use crate::audit::{AuditKind, AuditRecord};
use crate::sqlite::{SqliteStore, insert_audit, write};
use crate::store::{Collection, ControlError, ONLY, Write};

const RECORD_FILES: [(&str, Collection); 4] = [
    ("users.json", Collection::Accounts),
    ("services.json", Collection::Switches),
    ("alerts.json", Collection::SystemAlerts),
    ("notices.json", Collection::Notices),
];
const AUDIT_FILES: [&str; 2] = ["audit.old.jsonl", "audit.jsonl"];

#[derive(Deserialize)]
struct AuditLine {
    number: u64,
    at: jiff::Timestamp,
    user: String,
    action: String,
    subject: String,
    details: Vec<String>,
}

fn file_names() -> impl Iterator<Item = &'static str> {
    RECORD_FILES.map(|(name, _)| name).into_iter().chain(AUDIT_FILES)
}

pub fn has_format_1_files(directory: &Path) -> bool {
    file_names().any(|name| directory.join(name).exists())
}

/// The caller must have the directory to itself, since a hub of format 1 would miss its files.
pub fn import_format_1(store: &SqliteStore, directory: &Path) -> Result<(), ControlError> {
    if !has_format_1_files(directory) {
        return Ok(());
    }
    let mut writes = Vec::new();
    for (name, collection) in RECORD_FILES {
        let path = directory.join(name);
        let Some(bytes) = read(&path)? else { continue };
        match upgrade(collection, &bytes) {
            Ok(value) => writes.push(Write { collection, key: ONLY, value: Some(value) }),
            // The alerts themselves are in the logs, so this must not keep the hub from starting.
            Err(error) if collection == Collection::Notices => {
                tracing::error!(
                    "cannot read {}: {error}; see `consign alerts` for any unsent",
                    path.display()
                );
            }
            Err(error) => return Err(failure("read", &path, &error)),
        }
    }
    let mut audit = Vec::new();
    for name in AUDIT_FILES {
        let bytes = read(&directory.join(name))?.unwrap_or_default();
        // A crash can have cut a line short.
        let lines = bytes.split(|&byte| byte == b'\n');
        audit.extend(lines.filter_map(|line| serde_json::from_slice::<AuditLine>(line).ok()));
    }
    store.transaction(|connection| {
        writes.iter().try_for_each(|one| write(connection, one))?;
        audit.into_iter().try_for_each(
            |AuditLine { number, at, user, action, subject, details }| {
                let change = AuditRecord::new(AuditKind::Change, &user, &action, &subject);
                let record = AuditRecord { at: at.into(), details, ..change };
                insert_audit(connection, Some(number), &record)
            },
        )
    })?;
    for path in file_names().map(|name| directory.join(name)).filter(|path| path.exists()) {
        fs::remove_file(&path).map_err(|error| failure("remove", &path, &error))?;
    }
    consign_durable::sync(directory).map_err(|error| failure("sync", directory, &error))
}

fn upgrade(collection: Collection, bytes: &[u8]) -> serde_json::Result<Vec<u8>> {
    if collection != Collection::Switches {
        return serde_json::to_vec(&serde_json::from_slice::<Value>(bytes)?);
    }
    // A name stood for both the source and the target that have it.
    let names: BTreeMap<String, bool> = serde_json::from_slice(bytes)?;
    serde_json::to_vec(&serde_json::json!({ "sources": names, "targets": names }))
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, ControlError> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| failure("read", path, &error)),
    }
}

fn failure(action: &str, path: &Path, cause: &dyn std::error::Error) -> ControlError {
    let path = path.display();
    ControlError(format!("cannot {action} {path}: {cause}; mend it, or move it away to do without"))
}
