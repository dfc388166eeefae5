//! The handle to a running hub. It reaches the shards only through their mailboxes.

use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use arc_swap::ArcSwap;
use async_channel::Sender;
use consign_config::Config;
use consign_core::{EngineError, IdGenerator, Note, Rejection};
use consign_log::{LogError, MessageId, Time, Watermark};

use crate::alerts::SystemAlerts;
use crate::disk_space::Space;
use crate::log_ends::LogEndsWriter;
use crate::services::Health;
use crate::view::View;
use crate::{DataDir, Metrics, Shard};

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Store(#[from] LogError),
    #[error("cannot save {file}: {cause}")]
    Save { file: &'static str, cause: std::io::Error },
    #[error("the hub is stopping; try again when it is back")]
    Stopping,
}

impl From<EngineError> for HubError {
    fn from(error: EngineError) -> HubError {
        match error {
            EngineError::Rejected(rejection) => rejection.into(),
            EngineError::Store(error) => error.into(),
        }
    }
}

pub fn now() -> Time {
    SystemTime::now().into()
}

fn now_micros() -> u64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}

pub(crate) type Call = Box<dyn FnOnce(Rc<Shard>) + Send>;

pub(crate) struct Mailbox {
    pub calls: Sender<Call>,
    pub notes: Sender<Vec<Note>>,
    pub durable: Watermark,
}

pub(crate) struct Shared {
    pub data: DataDir,
    pub mailboxes: Vec<Mailbox>,
    pub view: ArcSwap<View>,
    /// Held from a change of the view until the sources match it.
    pub changing: Mutex<()>,
    pub health: Mutex<Health>,
    pub alerts: SystemAlerts,
    pub log_ends: LogEndsWriter,
    pub space: Space,
    pub metrics: Metrics,
    pub ids: IdGenerator,
    pub removal_pauses: AtomicUsize,
    pub started_at: Time,
}

#[derive(Clone)]
pub struct Hub(pub(crate) Arc<Shared>);

/// While one exists, retention removes no segment and no blob.
pub struct RemovalPause(Hub);

impl Drop for RemovalPause {
    fn drop(&mut self) {
        self.0.0.removal_pauses.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Hub {
    pub fn config(&self) -> Arc<Config> {
        self.0.view.load().config.clone()
    }

    pub fn data(&self) -> &DataDir {
        &self.0.data
    }

    pub fn shards(&self) -> usize {
        self.0.mailboxes.len()
    }

    pub fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub fn started_at(&self) -> Time {
        self.0.started_at
    }

    pub fn is_draining(&self) -> bool {
        self.0.view.load().is_draining
    }

    /// How far a shard's log is durable. It has passed every change that has been answered.
    pub fn durable(&self, shard: usize) -> &Watermark {
        &self.0.mailboxes[shard].durable
    }

    pub fn pause_removals(&self) -> RemovalPause {
        self.0.removal_pauses.fetch_add(1, Ordering::SeqCst);
        RemovalPause(self.clone())
    }

    /// The ID for a new message. Messages with one repeat key get one shard.
    pub fn new_id(&self, repeat_key: Option<&str>) -> MessageId {
        self.0.ids.next(now_micros(), repeat_key)
    }

    /// The ID for a corrected copy, which lives on its original's shard.
    pub fn new_id_beside(&self, original: MessageId) -> MessageId {
        self.0.ids.next_beside(now_micros(), original)
    }

    /// Runs `work` on a shard, to its end, even if the caller stops waiting.
    pub async fn on<T, F>(
        &self,
        shard: usize,
        work: impl FnOnce(Rc<Shard>) -> F + Send + 'static,
    ) -> Result<T, HubError>
    where
        T: Send + 'static,
        F: Future<Output = T> + 'static,
    {
        let (sender, receiver) = oneshot::async_channel();
        let call: Call = Box::new(move |shard| {
            glommio::spawn_local(async move { drop(sender.send(work(shard).await)) }).detach();
        });
        if let Some(call) = Shard::call_here(self, shard, call) {
            self.0.mailboxes[shard].calls.send(call).await.map_err(|_| HubError::Stopping)?;
        }
        receiver.await.map_err(|_| HubError::Stopping)
    }

    /// As [`Hub::on`], on the shard that has the message.
    pub async fn with<T, F>(
        &self,
        id: MessageId,
        work: impl FnOnce(Rc<Shard>) -> F + Send + 'static,
    ) -> Result<T, HubError>
    where
        T: Send + 'static,
        F: Future<Output = T> + 'static,
    {
        self.on(id.shard(self.shards()), work).await
    }
}
