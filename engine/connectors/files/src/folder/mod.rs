//! The directory of one file poller or file writer, which may be a share that hangs or is missing.
//!
//! Every call to it, closing a file included, goes through [`Folder::run`]. That gives each source
//! and target threads of its own, and reports a call that hangs.

mod directory;
mod error;
mod health;
mod monitor;
mod mounts;
mod opening;
mod rename;
mod sharing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use consign_hub::{Hub, ServiceRole};
use consign_model::SmolStr;
use consign_reactor::pool::Share;

pub use self::directory::{Directory, EntryVersion, sync_directory};
pub use self::error::{FileError, readable};
use self::health::Health;
pub use self::monitor::Monitor;
use self::opening::CheckedMount;
pub use self::rename::rename_new;

/// A call that makes no progress for this long is reported as hung.
const HUNG_AFTER: Duration = Duration::from_secs(15);
/// A writer's threads mostly wait for syncs, which a disk serves better in parallel.
const WRITER_THREADS_PER_SHARD: usize = 4;
const WRITER_THREADS_MIN: usize = 16;

type Key = (ServiceRole, SmolStr, PathBuf);

/// All shards share one `Folder` for a service and directory. So does a restarted poller with its
/// predecessor, whose call may still hang.
static FOLDERS: Mutex<BTreeMap<Key, Weak<Folder>>> = Mutex::new(BTreeMap::new());

pub struct Folder {
    hub: Hub,
    role: ServiceRole,
    service: SmolStr,
    pub path: PathBuf,
    threads: Share,
    health: Mutex<Health>,
    checked_mount: Mutex<Option<CheckedMount>>,
    /// Makes a second creator of a directory wait until the first one's syncs are done.
    creating: Mutex<()>,
    /// Held by a poller while it lives, so that its successor starts only once it has ended.
    pub polling: async_lock::Mutex<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Folder {
    pub fn get(hub: &Hub, role: ServiceRole, service: &SmolStr, path: &Path) -> Arc<Self> {
        let key = (role, service.clone(), path.to_owned());
        let mut folders = lock(&FOLDERS);
        if let Some(folder) = folders.get(&key).and_then(Weak::upgrade) {
            return folder;
        }
        let threads = match role {
            // A node's monitor must not wait for the poller's long calls.
            ServiceRole::Source if hub.cluster().is_some() => 2,
            ServiceRole::Source => 1,
            ServiceRole::Target => WRITER_THREADS_MIN.max(WRITER_THREADS_PER_SHARD * hub.shards()),
        };
        let folder = Arc::new(Self {
            hub: hub.clone(),
            role,
            service: service.clone(),
            path: path.to_owned(),
            threads: Share::new(threads),
            health: Mutex::new(Health::new(hub, role, service)),
            checked_mount: Mutex::default(),
            creating: Mutex::default(),
            polling: async_lock::Mutex::default(),
        });
        folders.retain(|_, folder| folder.strong_count() > 0);
        folders.insert(key, Arc::downgrade(&folder));
        folder
    }

    /// For a path below it, or an empty one.
    pub fn path_of(&self, below: &Path) -> PathBuf {
        self.path.iter().chain(below).collect()
    }

    /// Runs blocking work to its end. Long work calls `pool::note_progress` as it goes. A call to
    /// the control store goes through `pool::unwatched`, since its delay is not the file server's.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Folder) -> T + Send + 'static,
    ) -> T {
        let (folder, mut has_hung) = (Arc::clone(self), false);
        let on_hang = || {
            has_hung = true;
            self.note_hung_call();
        };
        let result = self.threads.run_watched(move || work(&folder), HUNG_AFTER, on_hang).await;
        if has_hung {
            self.note_hung_call_ended();
        }
        result
    }
}
