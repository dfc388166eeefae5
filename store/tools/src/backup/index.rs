//! What a backup directory holds. Files that the index does not count are leftovers.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use consign_log::Manifest;
use serde::{Deserialize, Serialize};

use super::keys::is_inside;
use crate::error::{failed, unsuitable};
use crate::store::Store;
use crate::{ToolError, files};

const FILE: &str = "backup.json";
/// Also marks the directory as a backup's before the first index does.
pub const LOCK: &str = "backup.lock";
pub const BLOBS: &str = "blobs";

#[derive(Serialize, Deserialize)]
pub struct BackupIndex {
    /// Milliseconds since the Unix epoch.
    pub taken_at: u64,
    pub manifest: Manifest,
    /// Counts the backups into this directory, and names the directory of the small files.
    pub serial: u64,
    /// The serial of the backup that began this copy of the logs, which names their directory.
    pub log_serial: u64,
    pub segments: Vec<BTreeMap<u32, u32>>,
    /// The BLAKE3 hash of each small file.
    pub files: BTreeMap<PathBuf, String>,
    pub config_directory: PathBuf,
    pub keys: BTreeMap<PathBuf, PathBuf>,
}

impl BackupIndex {
    /// `None` until a backup has been completed.
    pub fn read(directory: &Path) -> Result<Option<BackupIndex>, ToolError> {
        let path = directory.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let index = serde_json::from_slice::<BackupIndex>(&files::read(&path)?);
        let index = index.map_err(|error| failed("read", &path)(error.into()))?;
        index.check(&path).map(|()| Some(index))
    }

    pub fn check(&self, path: &Path) -> Result<(), ToolError> {
        self.manifest.check(path)?;
        let is_sound = self.segments.len() == self.manifest.shards
            && self.files.keys().chain(self.keys.values()).all(|name| is_inside(name));
        is_sound
            .then_some(())
            .ok_or_else(|| unsuitable(path, "does not describe a backup; use another"))
    }

    pub fn save(&self, directory: &Path) -> Result<(), ToolError> {
        files::write_json(&directory.join(FILE), self)
    }

    pub fn logs_name(&self) -> String {
        format!("logs-{}", self.log_serial)
    }

    pub fn files_name(&self) -> String {
        format!("files-{}", self.serial)
    }

    pub fn store(&self, directory: &Path) -> Store {
        Store {
            manifest: self.manifest.clone(),
            logs: directory.join(self.logs_name()),
            blobs: directory.join(BLOBS),
            counted: Some(self.segments.clone()),
            known_ends: Vec::new(),
        }
    }
}

pub fn hash(content: &[u8]) -> String {
    blake3::hash(content).to_hex().to_string()
}

/// Keeps a backup from running beside another, or beside a restore.
pub fn hold(
    directory: &Path,
    locked: Result<(), TryLockError>,
    file: File,
) -> Result<File, ToolError> {
    match locked {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(cause)) => Err(failed("lock", directory)(cause)),
        Err(TryLockError::WouldBlock) => Err(unsuitable(
            directory,
            "is in use by another backup or restore; wait until that ends",
        )),
    }
}
