//! What the shards share of one target: its connections, and its memory for parts.

use std::sync::{Arc, LazyLock, OnceLock};

use consign_connector_remote::{SharedTargets, Task, spawn};
use consign_hub::{Hub, ServiceRole};
use consign_model::SmolStr;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::probe;
use crate::client::{Client, S3Error};
use crate::settings::S3Writer;

/// For the parts of all its uploads. Each target has its own, so that a hung store holds up no other.
const PART_MEMORY_BYTES: u32 = 24 << 20;

static TARGETS: LazyLock<SharedTargets<Target>> = LazyLock::new(Default::default);

pub(super) struct Target {
    name: SmolStr,
    pub settings: S3Writer,
    pub client: Arc<Client>,
    part_memory: Arc<Semaphore>,
    refuses_overwrites: OnceLock<bool>,
    /// Held during a probe. It has the error of the latest one.
    probing: tokio::sync::Mutex<Option<S3Error>>,
}

impl Target {
    pub fn get(hub: &Hub, name: &SmolStr, settings: &S3Writer) -> Arc<Self> {
        let is_same = |it: &Self| it.name == *name && it.settings == *settings;
        let metrics = || hub.metrics().transfers(ServiceRole::Target, name);
        TARGETS.find_or_add(is_same, || Self {
            name: name.clone(),
            settings: settings.clone(),
            client: Arc::new(Client::new(&settings.store, metrics())),
            part_memory: Arc::new(Semaphore::new(PART_MEMORY_BYTES as usize)),
            refuses_overwrites: OnceLock::new(),
            probing: tokio::sync::Mutex::default(),
        })
    }

    /// Runs requests on the `remote` threads.
    pub fn call<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        requests: impl FnOnce(Arc<Client>) -> F,
    ) -> Task<T> {
        spawn(requests(self.client.clone()))
    }

    /// A part that is larger than all the memory waits until it has all of it.
    pub async fn reserve_memory(&self, bytes: u64) -> Option<OwnedSemaphorePermit> {
        let bytes = bytes.min(PART_MEMORY_BYTES.into()) as u32;
        self.part_memory.clone().acquire_many_owned(bytes).await.ok()
    }

    /// The first attempt finds out. Those that wait for it share its failure, so that their time-outs
    /// do not add up.
    pub async fn refuses_overwrites(&self) -> Result<bool, S3Error> {
        if let Some(known) = self.refuses_overwrites.get() {
            return Ok(*known);
        }
        let (mut failure, has_waited) = match self.probing.try_lock() {
            Ok(failure) => (failure, false),
            Err(_) => (self.probing.lock().await, true),
        };
        match (self.refuses_overwrites.get(), &*failure) {
            (Some(known), _) => return Ok(*known),
            (None, Some(error)) if has_waited => return Err(error.clone()),
            _ => {}
        }
        let found =
            self.call(|client| async move { probe::refuses_overwrites(&client).await }).await;
        *failure = found.clone().err();
        found.map(|found| *self.refuses_overwrites.get_or_init(|| found))
    }
}
