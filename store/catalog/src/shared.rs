//! What the catalog's handle shares with the thread that follows the logs.

use std::sync::atomic::AtomicUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, RwLock};

use consign_log::{FsDisk, Segments, Watermark};
use rusqlite::Connection;

/// The logs that a catalog follows.
pub trait Logs: Send + Sync + 'static {
    /// Changes whenever sequence numbers lose their meaning.
    fn epoch(&self) -> u32;
    fn shards(&self) -> usize;
    fn segments(&self, shard: usize) -> Segments<FsDisk>;
    fn durable(&self, shard: usize) -> &Watermark;
}

#[derive(Default)]
pub(crate) struct FollowerState {
    /// For each shard, the next change that the database lacks.
    pub sequences: Vec<u64>,
    pub is_open: bool,
    pub is_wanted: bool,
    pub is_stopping: bool,
    /// What a reader has found wrong with the database.
    pub damage: Option<String>,
    /// Why the latest round failed.
    pub trouble: Option<String>,
}

pub(crate) struct Shared {
    pub logs: Box<dyn Logs>,
    pub progress: Mutex<FollowerState>,
    pub changed: Condvar,
    /// Empty while the database is closed.
    pub readers: RwLock<Vec<Mutex<Connection>>>,
    pub turn: AtomicUsize,
}

impl Shared {
    pub fn progress(&self) -> MutexGuard<'_, FollowerState> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update(&self, change: impl FnOnce(&mut FollowerState)) {
        change(&mut self.progress());
        self.changed.notify_all();
    }

    pub fn watermarks(&self) -> Vec<u64> {
        (0..self.logs.shards()).map(|shard| self.logs.durable(shard).sequence()).collect()
    }
}

impl FollowerState {
    pub fn lag(&self, watermarks: &[u64]) -> u64 {
        watermarks.iter().zip(&self.sequences).map(|(end, at)| end.saturating_sub(*at)).sum()
    }
}

/// One consistent view of the catalog.
pub(crate) struct Reader<'a>(pub(crate) &'a Connection);
