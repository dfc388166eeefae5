//! The handle, through which any thread asks.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::Duration;

use consign_search::{Search, SearchError};

use crate::error::CatalogError;
use crate::shared::{FollowerState, Logs, Reader, Shared};

/// All its methods but [`Catalog::lag`] block.
pub struct Catalog {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Catalog {
    /// Keeps its files in `directory`, which it creates.
    pub fn start(directory: PathBuf, logs: impl Logs) -> io::Result<Catalog> {
        let progress =
            FollowerState { sequences: vec![0; logs.shards()], ..FollowerState::default() };
        let shared = Arc::new(Shared {
            logs: Box::new(logs),
            progress: Mutex::new(progress),
            changed: Condvar::new(),
            readers: RwLock::default(),
            turn: AtomicUsize::new(0),
        });
        let theirs = shared.clone();
        let thread = std::thread::Builder::new().name("catalog".into());
        let thread = thread.spawn(move || crate::follow::run(&theirs, &directory))?;
        Ok(Catalog { shared, thread: Mutex::new(Some(thread)) })
    }

    /// The durable changes that it does not show yet.
    pub fn lag(&self) -> u64 {
        let watermarks = self.shared.watermarks();
        self.shared.progress().lag(&watermarks)
    }

    /// Waits until it shows every change that is durable now.
    fn catch_up(&self, timeout: Duration) -> Result<(), CatalogError> {
        let watermarks = self.shared.watermarks();
        let is_there =
            |it: &FollowerState| it.is_open && it.damage.is_none() && it.lag(&watermarks) == 0;
        let mut progress = self.shared.progress();
        if !is_there(&progress) {
            progress.is_wanted = true;
            self.shared.changed.notify_all();
        }
        let should_wait =
            |it: &mut FollowerState| !is_there(it) && !it.is_stopping && it.trouble.is_none();
        let waited = self.shared.changed.wait_timeout_while(progress, timeout, should_wait);
        let (progress, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match &progress.trouble {
            _ if is_there(&progress) => Ok(()),
            Some(trouble) => Err(CatalogError::Stuck(trouble.clone())),
            None => Err(CatalogError::Behind(progress.lag(&watermarks))),
        }
    }

    /// Asks the catalog, once that shows every change that is durable now. If `ask` runs into
    /// damage, the catalog is built again and asked once more.
    pub fn search(
        &self,
        timeout: Option<Duration>,
        ask: &mut dyn FnMut(&dyn Search) -> Result<(), SearchError>,
    ) -> Result<(), SearchError> {
        let Some(timeout) = timeout else { return self.read(ask) };
        self.catch_up(timeout)?;
        match self.read(ask) {
            // It is behind again if another reader has just run into the damage.
            Err(SearchError::Rebuilding(_) | SearchError::Behind(_)) => {
                self.catch_up(timeout)?;
                self.read(ask)
            }
            answer => answer,
        }
    }

    fn read(
        &self,
        ask: &mut dyn FnMut(&dyn Search) -> Result<(), SearchError>,
    ) -> Result<(), SearchError> {
        let readers = self.shared.readers.read().unwrap_or_else(PoisonError::into_inner);
        let wait_for_one = || {
            let turn = self.shared.turn.fetch_add(1, Ordering::Relaxed);
            let reader = readers.get(turn.checked_rem(readers.len())?)?;
            Some(reader.lock().unwrap_or_else(PoisonError::into_inner))
        };
        let free = readers.iter().find_map(|reader| reader.try_lock().ok());
        let mut connection =
            free.or_else(wait_for_one).ok_or_else(|| CatalogError::Behind(self.lag()))?;
        let snapshot = connection.transaction().map_err(CatalogError::from)?;
        let answer = ask(&Reader(&snapshot));
        if let Err(SearchError::Rebuilding(damage)) = &answer {
            self.shared.update(|progress| progress.damage = Some(damage.clone()));
        }
        answer
    }

    /// Ends the batch at hand and syncs the database.
    pub fn stop(&self) {
        self.shared.update(|progress| progress.is_stopping = true);
        let thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take();
        if thread.is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("the catalog's thread had crashed");
        }
    }
}

impl Drop for Catalog {
    fn drop(&mut self) {
        self.stop();
    }
}
