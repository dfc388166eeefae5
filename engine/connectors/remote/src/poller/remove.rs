//! Removes the files that the hub has, and remembers those that stay.
//!
//! Their repeat keys keep them from becoming second messages, but only for `repeat_window`. So they are
//! written to a control record, which also spares reading them again.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use consign_control::Collection;
use consign_reactor::pool;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use super::Poller;
use super::folder::{RemoteFile, RemoteFolder};
use super::take::Declined;

/// With so many, the poller takes no further file.
const UNREMOVED_FILES_MAX: usize = 1000;
const REMOVALS_AT_ONCE: usize = 16;
/// Between tries at removals that the server has refused.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

/// As it is stored, under the source's name.
#[derive(Serialize, Deserialize)]
struct Record {
    /// The folder's identity.
    folder: String,
    files: Vec<RemoteFile>,
}

#[derive(Default)]
pub(super) struct UnremovedFiles {
    by_name: BTreeMap<String, RemoteFile>,
    is_loaded: bool,
    is_unsaved: bool,
    /// The latest, and when it came.
    refusal: Option<(String, Instant)>,
}

impl UnremovedFiles {
    pub fn has(&self, file: &RemoteFile) -> bool {
        self.by_name.get(&file.name) == Some(file)
    }

    pub fn is_full(&self) -> bool {
        self.by_name.len() >= UNREMOVED_FILES_MAX
    }

    pub fn fault(&self) -> Option<String> {
        let (cause, _) = self.refusal.as_ref().filter(|_| !self.by_name.is_empty())?;
        Some(format!(
            "{cause}. Files that were taken stay on the server ({} now), and are not taken again; \
             at {UNREMOVED_FILES_MAX} the source takes no more",
            self.by_name.len()
        ))
    }
}

impl<F: RemoteFolder> Poller<F> {
    pub(super) async fn remove_all(&mut self, files: Vec<RemoteFile>) -> Result<(), Declined> {
        let removals =
            join_all(files.iter().map(|file| self.server.remove_if_unchanged(file))).await;
        let (unremoved, mut result) = (&mut self.unremoved, Ok(()));
        for (file, removal) in files.into_iter().zip(removals) {
            match removal {
                Ok(()) => {
                    unremoved.is_unsaved |= unremoved.by_name.remove(&file.name).is_some();
                    continue;
                }
                Err(Declined::Unreadable(text)) => unremoved.refusal = Some((text, Instant::now())),
                Err(why) => result = result.and(Err(why)),
            }
            unremoved.is_unsaved |= !unremoved.has(&file);
            unremoved.by_name.insert(file.name.clone(), file);
        }
        if unremoved.by_name.is_empty() {
            unremoved.refusal = None;
        }
        result
    }

    pub(super) async fn load_unremoved(&mut self) -> Result<(), Declined> {
        if !self.unremoved.is_loaded {
            let (hub, name) = (self.hub().clone(), self.name.clone());
            let load = move || hub.control().get::<Record>(Collection::UnremovedFiles, &name);
            let record = pool::run(load).await?.filter(|it| it.folder == self.server.identity);
            let files = record.into_iter().flat_map(|record| record.files);
            self.unremoved.by_name = files.map(|file| (file.name.clone(), file)).collect();
            self.unremoved.is_loaded = true;
        }
        Ok(())
    }

    /// Tries again at the files that earlier looks have left, also before a restart.
    pub(super) async fn remove_again(&mut self) -> Result<(), Declined> {
        if self.unremoved.refusal.as_ref().is_some_and(|(_, at)| at.elapsed() < RETRY_INTERVAL) {
            return Ok(());
        }
        let files: Vec<_> = self.unremoved.by_name.values().cloned().collect();
        for files in files.chunks(REMOVALS_AT_ONCE) {
            if self.must_stop() {
                return Err(Declined::Stopped);
            }
            self.remove_all(files.to_vec()).await?;
        }
        Ok(())
    }

    pub(super) async fn save_unremoved(&mut self) -> Result<(), Declined> {
        if !self.unremoved.is_unsaved || !self.hub().may_poll(&self.name) {
            return Ok(());
        }
        let (hub, name) = (self.hub().clone(), self.name.clone());
        let files = self.unremoved.by_name.values().cloned().collect();
        let record = Record { folder: self.server.identity.clone(), files };
        let save = move || match record.files.is_empty() {
            true => hub.control().remove(Collection::UnremovedFiles, &name),
            false => hub.control().put(Collection::UnremovedFiles, &name, &record),
        };
        pool::run(save).await?;
        self.unremoved.is_unsaved = false;
        Ok(())
    }
}
