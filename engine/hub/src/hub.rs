//! The handle to a running hub.

use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwap;
use consign_config::Config;
use consign_control::{Collection, Control, ControlError, ONLY};
use consign_model::Time;
use consign_search::{Search, SearchError};

use crate::audit::Audit;
use crate::engine::Engine;
use crate::mailbox::WaitingClaims;
use crate::metrics::Metrics;
use crate::shared_config::NodeConfig;
use crate::state::{ActiveConfig, AlertList, Health, SystemAlerts};

pub(crate) struct Shared {
    engine: Arc<dyn Engine>,
    control: Control,
    audit: Audit,
    pub active: ArcSwap<ActiveConfig>,
    /// Held from a change of `active` until the sources and targets match it.
    pub changing: Mutex<()>,
    health: Mutex<Health>,
    pub alerts: SystemAlerts,
    pub node_config: NodeConfig,
    pub claims: WaitingClaims,
    metrics: Metrics,
    started_at: Time,
}

/// Any thread may hold one. It dereferences to its [`Engine`], whose methods are thereby its own.
#[derive(Clone)]
pub struct Hub(pub(crate) Arc<Shared>);

impl Deref for Hub {
    type Target = dyn Engine;

    fn deref(&self) -> &Self::Target {
        &*self.0.engine
    }
}

impl Hub {
    /// For an engine, which then recovers its messages and calls [`Hub::start`]. It blocks.
    pub fn new(
        engine: Arc<dyn Engine>,
        control: Control,
        config: Arc<Config>,
    ) -> Result<Hub, ControlError> {
        let active = ActiveConfig {
            config,
            switches: control.get(Collection::Switches, ONLY)?.unwrap_or_default(),
            holds: control.get(Collection::Holds, ONLY)?.flatten(),
            is_draining: false,
        };
        let alerts = control.get(Collection::SystemAlerts, ONLY)?.unwrap_or_default();
        let alerts = match engine.cluster() {
            Some(_) => AlertList::replica_of(alerts),
            None => AlertList::from(alerts),
        };
        Ok(Hub(Arc::new(Shared {
            engine,
            audit: Audit::new(control.clone()),
            control,
            active: ArcSwap::from_pointee(active),
            changing: Mutex::default(),
            health: Mutex::default(),
            alerts: SystemAlerts::new(alerts),
            node_config: NodeConfig::default(),
            claims: WaitingClaims::default(),
            metrics: Metrics::new(),
            started_at: Time::now(),
        })))
    }

    pub fn config(&self) -> Arc<Config> {
        self.0.active.load().config.clone()
    }

    /// The rules that the engine decides by now.
    pub fn rules(&self) -> Arc<ActiveConfig> {
        self.0.active.load_full()
    }

    /// Unlike [`Hub::rules`], this touches no reference count that other cores share.
    pub fn has_rules(&self, rules: &Arc<ActiveConfig>) -> bool {
        Arc::ptr_eq(&self.0.active.load(), rules)
    }

    pub fn control(&self) -> &Control {
        &self.0.control
    }

    pub fn audit(&self) -> &Audit {
        &self.0.audit
    }

    pub fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    pub fn started_at(&self) -> Time {
        self.0.started_at
    }

    pub fn is_draining(&self) -> bool {
        self.0.active.load().is_draining
    }

    /// Whether a new message of this size may be taken. If not, its source pushes back.
    pub fn has_space_for(&self, bytes: u64) -> bool {
        let space = self.disk_space();
        space.free.saturating_sub(bytes) >= space.reserve
    }

    /// [`Engine::with_search`] with a result. It blocks.
    pub fn search<T>(
        &self,
        timeout: Option<Duration>,
        ask: impl Fn(&dyn Search) -> Result<T, SearchError>,
    ) -> Result<T, SearchError> {
        let mut answer = None;
        self.with_search(timeout, &mut |search| {
            answer = Some(ask(search)?);
            Ok(())
        })?;
        Ok(answer.expect("an engine that succeeds has asked"))
    }

    pub(crate) fn health(&self) -> MutexGuard<'_, Health> {
        self.0.health.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
