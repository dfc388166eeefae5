//! What all shards share of one `sftp-writer`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use consign_connector_remote::{ReservedNames, SharedTargets, lock};
use consign_hub::{Hub, ServiceFault, ServiceRole};
use consign_model::SmolStr;
use consign_reactor::sleep;

use super::SftpWriter;
use crate::client::Pool;

/// The pool answers from memory until it is time to connect again.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);
const UNREACHABLE_WATCH_INTERVAL: Duration = Duration::from_secs(30);
/// After so long, a request that the server has refused is tried again.
const REFUSAL_MEMORY: Duration = Duration::from_hours(24);

static TARGETS: LazyLock<SharedTargets<Target>> = LazyLock::new(Default::default);

pub struct Target {
    name: SmolStr,
    pub settings: SftpWriter,
    pub pool: Arc<Pool>,
    pub reserved_names: ReservedNames,
    pub renaming: Refusal,
    pub removing: Refusal,
    is_watched: AtomicBool,
}

/// Whether the server has lately refused one kind of request.
#[derive(Default)]
pub struct Refusal(Mutex<Option<Instant>>);

impl Refusal {
    pub fn note(&self) {
        *lock(&self.0) = Some(Instant::now());
    }

    pub fn is_refused(&self) -> bool {
        lock(&self.0).is_some_and(|at| at.elapsed() < REFUSAL_MEMORY)
    }
}

impl Target {
    pub fn get(hub: &Hub, name: &SmolStr, settings: &SftpWriter) -> Arc<Target> {
        let is_same = |it: &Target| it.name == *name && it.settings == *settings;
        TARGETS.find_or_add(is_same, || Target {
            name: name.clone(),
            settings: settings.clone(),
            pool: Pool::new(&settings.server, hub.metrics().transfers(ServiceRole::Target, name)),
            reserved_names: ReservedNames::default(),
            renaming: Refusal::default(),
            removing: Refusal::default(),
            is_watched: AtomicBool::new(false),
        })
    }

    /// The target of this name as it is configured now, if that is an `sftp-writer` that should run.
    pub fn current(&self, hub: &Hub) -> Option<Arc<Target>> {
        let rules = hub.rules();
        let target =
            rules.config.targets.get(&self.name).filter(|it| rules.should_target_run(it))?;
        Some(Target::get(hub, &self.name, target.settings.get()?))
    }

    /// Shows a refused host key or login as the target's fault, until the server lets us in again.
    /// There may be no delivery left that would find that out.
    pub fn watch(self: &Arc<Self>, hub: &Hub) {
        if self.is_watched.swap(true, Relaxed) {
            return;
        }
        let (target, hub) = (self.clone(), hub.clone());
        consign_reactor::spawn(async move {
            while let Some(wait) = target.look(&hub).await {
                sleep(wait).await;
            }
            target.is_watched.store(false, Relaxed);
        });
    }

    /// Returns the time until the next look, if one is needed.
    async fn look(self: &Arc<Self>, hub: &Hub) -> Option<Duration> {
        let still_applies = || self.current(hub).filter(|current| Arc::ptr_eq(current, self));
        still_applies()?;
        let error = self.pool.session().await.err();
        still_applies()?;
        if error.as_ref().is_some_and(|error| !error.needs_a_person()) {
            return Some(UNREACHABLE_WATCH_INTERVAL);
        }
        let fault = error.map(|error| ServiceFault { text: error.text, missing_mount: None });
        let wait = fault.is_some().then_some(WATCH_INTERVAL);
        hub.report_service_fault(ServiceRole::Target, &self.name, fault);
        wait
    }
}
