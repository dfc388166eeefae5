//! What a node's tasks and its callers' threads all use.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use consign_core::{IdGenerator, Lease};
use consign_hub::{DiskSpace, Hub, HubError};
use consign_model::{Facts, MessageId, SmolStr};
use consign_objects::BlobStore;
use consign_postgres::{ContentNumbers, Database};
use consign_reactor::Backend;
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;

use crate::attempts::RunningAttempt;
use crate::control_records::Following;
use crate::locks::MessageLocks;
use crate::membership::Membership;
use crate::recent::RecentFacts;
use crate::scratch::Scratch;
use crate::shard_thread::Shards;
use crate::view::View;
use crate::writes::WriteQueue;

/// No lock here is held across an `await`. `view` is taken before any other.
pub(crate) struct Node {
    pub name: SmolStr,
    pub bind: Option<IpAddr>,
    pub scratch: Scratch,
    /// Of the scratch directory, as last measured.
    pub space: Mutex<DiskSpace>,
    pub backend: Backend,
    pub runtime: Handle,
    pub shards: Shards,
    pub ids: IdGenerator,

    pub database: Arc<Database>,
    pub content_numbers: ContentNumbers,
    pub blobs: Arc<BlobStore>,
    pub blob_trouble: watch::Sender<Option<String>>,
    /// When content could last not be read or written, since one of the two servers was away.
    pub content_missed_at: Mutex<Option<Instant>>,
    /// The fingerprints of those that are known to be stored.
    pub certificates: Mutex<BTreeSet<String>>,

    /// Both are set before any task runs.
    pub hub: OnceLock<Hub>,
    pub view: OnceLock<Mutex<View>>,
    /// The sequence number of the first change that the view lacks.
    pub feed_end: AtomicU64,
    pub writes: WriteQueue,
    pub locks: MessageLocks,
    pub membership: Mutex<Membership>,
    pub following: Following,
    pub recent: Mutex<RecentFacts>,
    pub running: Mutex<BTreeMap<Lease, RunningAttempt>>,
    /// The messages that this node has stored as Received and is still at work on.
    pub receiving: Mutex<BTreeMap<MessageId, Arc<Facts>>>,

    pub wake_chores: Notify,
    pub wake_heartbeat: Notify,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Node {
    pub fn hub(&self) -> &Hub {
        self.hub.get().expect("a node has its hub before it runs")
    }

    /// For reading. [`Node::change_view`] also does what a change of it calls for.
    pub fn view(&self) -> MutexGuard<'_, View> {
        lock(self.view.get().expect("a node has its view before it runs"))
    }

    pub fn membership(&self) -> MutexGuard<'_, Membership> {
        lock(&self.membership)
    }

    pub fn feed_end(&self) -> u64 {
        self.feed_end.load(Ordering::Acquire)
    }

    /// A panic ends the process, since the other tasks must not go on with half a node.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        let work = AssertUnwindSafe(Box::pin(work)).catch_unwind();
        self.runtime.spawn(work.map(|result| result.unwrap_or_else(|_| std::process::abort())))
    }

    /// Runs `work` on the node's runtime, to its end even if the caller stops waiting.
    pub async fn run<T: Send + 'static, E: From<HubError> + Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
    ) -> Result<T, E> {
        self.spawn(work).await.map_err(|_| HubError::Stopping)?
    }

    /// As [`Node::run`], for a change that someone waits for. That wait ends if the database goes away.
    pub async fn run_change<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, HubError>> + Send + 'static,
    ) -> Result<T, HubError> {
        if let Some(trouble) = self.database.trouble() {
            return Err(HubError::Unavailable(format!("nothing was stored: {trouble}")));
        }
        let given_up = async {
            let trouble = self.database.troubled().await;
            Err(HubError::Unavailable(format!(
                "it is not known whether this was stored, so look before you repeat it, or repeat \
                 it under the same Idempotency-Key: {trouble}"
            )))
        };
        futures_lite::future::or(self.run(work), given_up).await
    }
}
