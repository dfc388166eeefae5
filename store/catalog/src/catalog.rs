//! The handle, and what it shares with the thread that follows the logs.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::Duration;

use consign_log::{FsDisk, LogError, Segments, Watermark};
use rusqlite::{Connection, ErrorCode};

/// The logs that a catalog follows.
pub trait Logs: Send + Sync + 'static {
    /// Changes whenever sequence numbers lose their meaning.
    fn epoch(&self) -> u32;
    fn shards(&self) -> usize;
    fn segments(&self, shard: usize) -> Segments<FsDisk>;
    fn durable(&self, shard: usize) -> &Watermark;
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("the catalog is still {0} changes behind the log; try again shortly")]
    Behind(u64),
    #[error("the catalog cannot follow the log: {0}")]
    Stuck(String),
    #[error("the catalog is built again from the log, because {0}; try again shortly")]
    Unusable(String),
    #[error("the catalog's database failed: {0}")]
    Database(rusqlite::Error),
    #[error("the catalog's files cannot be used: {0}")]
    Files(#[from] io::Error),
    #[error(transparent)]
    Log(#[from] LogError),
}

impl From<rusqlite::Error> for CatalogError {
    fn from(error: rusqlite::Error) -> CatalogError {
        let is_damage = match error.sqlite_error_code() {
            Some(code) => matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase),
            // A stored value is not of the type that was written.
            None => true,
        };
        match is_damage {
            true => CatalogError::Unusable(format!("it is damaged ({error})")),
            false => CatalogError::Database(error),
        }
    }
}

#[derive(Default)]
pub(crate) struct Progress {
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
    pub progress: Mutex<Progress>,
    pub changed: Condvar,
    /// Empty while the database is closed.
    pub readers: RwLock<Vec<Mutex<Connection>>>,
    turn: AtomicUsize,
}

impl Shared {
    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        change(&mut self.progress());
        self.changed.notify_all();
    }

    pub fn watermarks(&self) -> Vec<u64> {
        (0..self.logs.shards()).map(|shard| self.logs.durable(shard).sequence()).collect()
    }
}

impl Progress {
    fn lag(&self, watermarks: &[u64]) -> u64 {
        watermarks.iter().zip(&self.sequences).map(|(end, at)| end.saturating_sub(*at)).sum()
    }
}

/// All its methods but [`Catalog::lag`] block.
pub struct Catalog {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

/// One consistent view of the catalog.
pub struct Reader<'a>(pub(crate) &'a Connection);

impl Catalog {
    /// Keeps its files in `directory`, which it creates.
    pub fn start(directory: PathBuf, logs: impl Logs) -> io::Result<Catalog> {
        let progress = Progress { sequences: vec![0; logs.shards()], ..Progress::default() };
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
    pub fn catch_up(&self, patience: Duration) -> Result<(), CatalogError> {
        let watermarks = self.shared.watermarks();
        let is_there =
            |it: &Progress| it.is_open && it.damage.is_none() && it.lag(&watermarks) == 0;
        let mut progress = self.shared.progress();
        if !is_there(&progress) {
            progress.is_wanted = true;
            self.shared.changed.notify_all();
        }
        let should_wait =
            |it: &mut Progress| !is_there(it) && !it.is_stopping && it.trouble.is_none();
        let waited = self.shared.changed.wait_timeout_while(progress, patience, should_wait);
        let (progress, _) = waited.unwrap_or_else(PoisonError::into_inner);
        match &progress.trouble {
            _ if is_there(&progress) => Ok(()),
            Some(trouble) => Err(CatalogError::Stuck(trouble.clone())),
            None => Err(CatalogError::Behind(progress.lag(&watermarks))),
        }
    }

    /// Asks the catalog as it stands. Damage that this finds starts a rebuild.
    pub fn read<T>(
        &self,
        ask: impl FnOnce(&Reader) -> Result<T, CatalogError>,
    ) -> Result<T, CatalogError> {
        let readers = self.shared.readers.read().unwrap_or_else(PoisonError::into_inner);
        let wait_for_one = || {
            let turn = self.shared.turn.fetch_add(1, Ordering::Relaxed);
            let reader = readers.get(turn.checked_rem(readers.len())?)?;
            Some(reader.lock().unwrap_or_else(PoisonError::into_inner))
        };
        let free = readers.iter().find_map(|reader| reader.try_lock().ok());
        let mut connection =
            free.or_else(wait_for_one).ok_or_else(|| CatalogError::Behind(self.lag()))?;
        let snapshot = connection.transaction()?;
        let answer = ask(&Reader(&snapshot));
        if let Err(CatalogError::Unusable(damage)) = &answer {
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
