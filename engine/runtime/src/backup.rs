//! A backup in progress, which holds retention off.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use consign_control::SqliteStore;
use consign_hub::{Backup, StorageError};
use consign_tools::Snapshot;

use crate::error::other_storage_error;
use crate::shared::Shared;

struct RetentionPause(Arc<Shared>);

impl Drop for RetentionPause {
    fn drop(&mut self) {
        self.0.backups_running.fetch_sub(1, Ordering::SeqCst);
    }
}

struct RunningBackup {
    snapshot: Snapshot,
    _pause: RetentionPause,
}

pub(crate) fn begin(
    shared: &Arc<Shared>,
    control: &SqliteStore,
    config_path: &Path,
    named_files: &[PathBuf],
) -> Result<(Box<dyn Backup>, serde_json::Value), StorageError> {
    shared.backups_running.fetch_add(1, Ordering::SeqCst);
    let pause = RetentionPause(shared.clone());
    let ends = || shared.durable.iter().map(|durable| durable.mark().at).collect();
    let taken = Snapshot::take(shared.data.clone(), ends, control, config_path, named_files);
    let (snapshot, listing) = taken.map_err(other_storage_error)?;
    let listing = serde_json::to_value(&listing).map_err(other_storage_error)?;
    Ok((Box::new(RunningBackup { snapshot, _pause: pause }), listing))
}

impl Backup for RunningBackup {
    fn read(&self, name: &str, offset: u64, len: u64) -> Result<Option<Vec<u8>>, StorageError> {
        self.snapshot.read(name, offset, len).map_err(other_storage_error)
    }
}
