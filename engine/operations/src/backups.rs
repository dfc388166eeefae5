//! Lets `consign backup` copy the running hub.
//!
//! This is the one way in which secrets leave the hub: a backup without its keys could not be
//! restored. So each one is audited.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use consign_answers::{BegunBackup, Principal};
use consign_config::{Texts, path_of};
use consign_hub::Backup;

use crate::Operations;
use crate::error::Error;

/// Retention waits for a backup, so one whose client has gone must end by itself.
const IDLE_MAX: Duration = Duration::from_secs(120);
const DURATION_MAX: Duration = Duration::from_hours(48);
const BACKUPS_MAX: usize = 8;
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(5);

struct RunningBackup {
    backup: Arc<dyn Backup>,
    used_at: Instant,
}

/// The backups under way, by ID.
#[derive(Default)]
pub(crate) struct Backups(Mutex<HashMap<String, RunningBackup>>);

impl Backups {
    fn running(&self) -> MutexGuard<'_, HashMap<String, RunningBackup>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn renew(&self, id: &str) -> Result<Arc<dyn Backup>, Error> {
        let mut running = self.running();
        let running = running.get_mut(id).ok_or_else(ended)?;
        running.used_at = Instant::now();
        Ok(running.backup.clone())
    }
}

fn ended() -> Error {
    Error::Expired("that backup has ended or expired; begin another".into())
}

async fn expire(ops: Arc<Operations>, id: String) {
    let started = Instant::now();
    let is_alive =
        |it: &RunningBackup| it.used_at.elapsed() < IDLE_MAX && started.elapsed() < DURATION_MAX;
    while ops.backups.running().get(&id).is_some_and(is_alive) {
        tokio::time::sleep(EXPIRY_CHECK_INTERVAL).await;
    }
    if ops.backups.running().remove(&id).is_some() {
        tracing::warn!("backup {id} was given up, for its client fell silent or took too long");
    }
}

/// Retention removes nothing until the backup ends.
pub async fn begin_backup(ops: &Arc<Operations>, user: Principal) -> Result<BegunBackup, Error> {
    if ops.hub.cluster().is_some() {
        return Err(Error::conflict(
            "a node of a cluster keeps no data of its own; back up PostgreSQL and the bucket with \
             their own tools, and keep CONSIGN_CLUSTER_SECRET",
        ));
    }
    let begin = |ops: &Operations| {
        let _guard = ops.configuring();
        // The backup gets the file on disk, so it needs the keys that this names.
        let config = ops.read_config().map_or_else(|_| ops.hub.config(), Arc::new);
        let on_disk = Texts::read(&ops.config_path).unwrap_or_default();
        let included = on_disk.included.keys().chain(config.texts().included.keys());
        let included =
            included.map(|name| path_of(&ops.config_path, name)).filter(|it| it.is_file());
        let files: Vec<_> = config.files.iter().cloned().chain(included).collect();
        Ok(ops.hub.begin_backup(&ops.config_path, &files)?)
    };
    let (backup, offer) = ops.blocking(begin).await?;
    if ops.backups.running().len() >= BACKUPS_MAX {
        return Err(Error::unavailable(format_args!(
            "{BACKUPS_MAX} backups are under way; wait until one ends"
        )));
    }
    let id = ops.hub.new_id(None).to_string();
    let running = RunningBackup { backup: backup.into(), used_at: Instant::now() };
    ops.backups.running().insert(id.clone(), running);
    tokio::spawn(expire(ops.clone(), id.clone()));
    tracing::warn!(user = %user.name, "backup {id} begun; it includes the secrets and private keys");
    ops.blocking(move |ops| {
        let details = vec!["all messages, secrets and private keys".into()];
        ops.audit.record(&user.name, "backup_begun", &id, details);
        Ok(BegunBackup { id, idle_seconds: IDLE_MAX.as_secs(), offer })
    })
    .await
}

/// It may give less than `length`, since the engine limits the size of a piece.
pub async fn read_backup_file(
    ops: &Arc<Operations>,
    id: &str,
    name: String,
    offset: u64,
    length: u64,
) -> Result<Vec<u8>, Error> {
    let backup = ops.backups.renew(id)?;
    let bytes = ops.blocking(move |_| Ok(backup.read(&name, offset, length)?)).await?;
    bytes.ok_or_else(|| Error::not_found("the backup has no such file"))
}

pub fn renew_backup(ops: &Operations, id: &str) -> Result<(), Error> {
    ops.backups.renew(id).map(drop)
}

pub fn end_backup(ops: &Operations, user: &Principal, id: &str) -> Result<(), Error> {
    ops.backups.running().remove(id).ok_or_else(ended)?;
    tracing::info!(user = %user.name, "backup {id} ended");
    Ok(())
}
