//! Starting and stopping sources and targets, their health, and changes of the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, PoisonError};

use consign_config::Config;
use consign_core::{QueueKey, Rejection};
use consign_log::SmolStr;

use crate::held_files::HeldFiles;
use crate::small_file::write_json;
use crate::sources::STOP_GRACE;
use crate::switches::SWITCHES_FILE;
use crate::view::View;
use crate::{Hub, HubError, ServiceFault, Shard};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServiceRole {
    Source,
    Target,
}

impl ServiceRole {
    pub fn name(self) -> &'static str {
        match self {
            ServiceRole::Source => "source",
            ServiceRole::Target => "target",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ServiceState {
    Running,
    Stopped,
    /// It should run, and could not start or cannot use its directory. The hub keeps trying.
    Failed,
}

#[derive(Debug, Clone)]
pub struct Service {
    pub name: SmolStr,
    pub role: ServiceRole,
    /// Its `type` in the configuration.
    pub kind: &'static str,
    pub state: ServiceState,
    /// A restore holds it, so it is stopped whatever its switch says.
    pub is_held: bool,
    /// Why it could not start, or what its latest work ran into. `None` if it is healthy.
    pub trouble: Option<String>,
    /// The mount point of the share that it waits for.
    pub missing_mount: Option<PathBuf>,
}

#[derive(Default)]
pub(crate) struct Health {
    pub failed_sources: BTreeMap<SmolStr, String>,
    /// Unlike a source that could not start, these leave the hub ready.
    pub faults: BTreeMap<(ServiceRole, SmolStr), ServiceFault>,
    pub held_files: HeldFiles,
    troubled_sources: BTreeMap<SmolStr, String>,
    pub troubled_queues: BTreeMap<QueueKey, String>,
}

impl Shard {
    pub(crate) fn note_target_health(&self, queue: QueueKey, trouble: Option<String>) {
        let troubled = &mut self.hub().health().troubled_queues;
        match trouble {
            Some(text) => troubled.insert(queue, text),
            None => troubled.remove(&queue),
        };
    }
}

impl Hub {
    pub(crate) fn health(&self) -> MutexGuard<'_, Health> {
        self.0.health.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a running source to say what it has run into, or with `None` that it is well again.
    pub fn report_source_health(&self, source: &str, trouble: Option<String>) {
        let troubled = &mut self.health().troubled_sources;
        match trouble {
            Some(text) if troubled.get(source) != Some(&text) => {
                tracing::warn!(source, "{text}");
                troubled.insert(source.into(), text);
            }
            Some(_) => {}
            None => drop(troubled.remove(source)),
        }
    }

    /// Whether the hub takes work: it is not stopping, and every source that should run does.
    pub fn is_ready(&self) -> bool {
        !self.is_draining() && self.health().failed_sources.is_empty()
    }

    /// Sources, then targets, each by name.
    pub fn services(&self) -> Vec<Service> {
        let (view, health) = (self.0.view.load(), self.health());
        let service = |name: &SmolStr, role, kind, should_run: bool, trouble: Option<String>| {
            let failure = health.failed_sources.get(name).filter(|_| role == ServiceRole::Source);
            let fault = health.faults.get(&(role, name.clone()));
            let missing_mount = fault.and_then(|fault| fault.missing_mount.clone());
            let (state, trouble) = match failure.or(fault.map(|fault| &fault.text)) {
                _ if !should_run => (ServiceState::Stopped, None),
                Some(cause) => (ServiceState::Failed, Some(cause.clone())),
                None => (ServiceState::Running, trouble),
            };
            let is_held = match role {
                ServiceRole::Source => view.is_source_held(name),
                ServiceRole::Target => view.is_target_held(name),
            };
            Service { name: name.clone(), role, kind, state, is_held, trouble, missing_mount }
        };
        let sources = view.config.sources.values().map(|source| {
            let trouble = health.troubled_sources.get(&source.name).cloned();
            let should_run = view.should_run(&source.name, source.enabled);
            service(&source.name, ServiceRole::Source, source.kind.name(), should_run, trouble)
        });
        let targets = view.config.targets.values().map(|target| {
            let troubled =
                health.troubled_queues.iter().find(|(queue, _)| queue.target == target.name);
            let trouble = troubled.map(|(queue, text)| format!("{queue}: {text}"));
            let should_run = view.should_target_run(target);
            service(&target.name, ServiceRole::Target, target.kind.name(), should_run, trouble)
        });
        sources.chain(targets).collect()
    }

    /// Starts or stops the service of that name and role, or without a role both the source and the
    /// target of that name. The choice lasts across restarts.
    pub async fn switch_service(
        &self,
        name: &str,
        role: Option<ServiceRole>,
        should_run: bool,
    ) -> Result<(), HubError> {
        let name = name.to_owned();
        self.change_view(move |hub, view| {
            let Config { sources, targets, .. } = &*view.config;
            let source = sources.get(name.as_str()).map(|it| (ServiceRole::Source, it.enabled));
            let target = targets.get(name.as_str()).map(|it| (ServiceRole::Target, it.enabled));
            let mut named: Vec<_> = source.into_iter().chain(target).collect();
            named.retain(|(own, _)| role.is_none_or(|role| role == *own));
            if named.is_empty() {
                let names: Vec<_> = sources.keys().chain(targets.keys()).cloned().collect();
                let noun = role.map_or("service", ServiceRole::name);
                let text = format!("there is no {noun} {name}; there are: {}", names.join(", "));
                return Err(Rejection::NotFound(text).into());
            }
            for (role, is_enabled) in named {
                view.switches.set(role, &name, should_run, is_enabled);
            }
            let saved = write_json(&hub.data().path().join(SWITCHES_FILE), &view.switches);
            saved.map_err(|cause| HubError::Save { file: SWITCHES_FILE, cause })?;
            if should_run { view.release_service(hub, &name, role) } else { Ok(()) }
        })
        .await
    }

    /// Puts a configuration in force. A source that cannot start shows so among the services.
    pub async fn apply_config(&self, config: Arc<Config>) -> Result<(), HubError> {
        self.change_view(move |hub, view| {
            crate::start::keep_certificates(hub.data(), &config)?;
            view.config = config;
            Ok(())
        })
        .await
    }

    /// Takes no new work, gives what is in flight a few seconds, and seals the logs. Attempts that
    /// have not ended by then are queued again at the next start. The process should then exit.
    pub async fn drain(&self) -> Result<(), HubError> {
        let deadline = std::time::Instant::now() + STOP_GRACE;
        self.change_view(|_, view| {
            view.is_draining = true;
            Ok(())
        })
        .await?;
        self.on_each(async move |shard| {
            while shard.node.attempts_running() > 0 && std::time::Instant::now() < deadline {
                glommio::timer::sleep(std::time::Duration::from_millis(10)).await;
            }
            shard.node.cancel_attempts();
        })
        .await?;
        self.seal().await
    }

    /// Commits all that has gathered and marks it as complete, so that damage to it can never pass
    /// for a write that a crash cut short.
    pub async fn seal(&self) -> Result<(), HubError> {
        let seal = async |shard: Rc<Shard>| {
            // The first commit may hold records; the second is the seal after them.
            shard.node.seal().await;
            shard.node.seal().await;
        };
        self.on_each(seal).await.map(drop)
    }

    /// The last step of a stop, after [`Hub::seal`]. It blocks.
    pub fn save_before_exit(&self) {
        self.record_log_ends(true);
        // A failure is logged, and no message depends on this.
        let _ = self.save_alerts();
    }

    /// `change` may block. It runs on a thread of its own, and so to its end.
    async fn change_view(
        &self,
        change: impl FnOnce(&Hub, &mut View) -> Result<(), HubError> + Send + 'static,
    ) -> Result<(), HubError> {
        let (hub, (sender, receiver)) = (self.clone(), oneshot::async_channel());
        std::thread::spawn(move || drop(sender.send(hub.change_view_blocking(change))));
        receiver.await.map_err(|_| HubError::Stopping)?
    }

    pub(crate) fn change_view_blocking(
        &self,
        change: impl FnOnce(&Hub, &mut View) -> Result<(), HubError>,
    ) -> Result<(), HubError> {
        let _changing = self.0.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut view = (**self.0.view.load()).clone();
        change(self, &mut view)?;
        self.0.view.store(Arc::new(view));
        self.measure_disk();
        futures_lite::future::block_on(self.follow_view())
    }

    async fn follow_view(&self) -> Result<(), HubError> {
        // A port is free only once every shard has let go of it.
        self.on_each(async |shard| {
            shard.node.rules_changed();
            shard.stop_sources().await;
        })
        .await?;
        self.drop_outdated_reports();
        let failures = self.on_each(async |shard| shard.start_sources().await).await?;
        let failures: BTreeMap<_, _> = failures.into_iter().flatten().collect();
        let before = std::mem::replace(&mut self.health().failed_sources, failures.clone());
        for (source, cause) in
            failures.iter().filter(|&(source, cause)| before.get(source) != Some(cause))
        {
            tracing::error!(%source, "the source cannot start: {cause}");
        }
        Ok(())
    }

    /// Runs `work` on all shards at once.
    async fn on_each<T, F>(
        &self,
        work: impl FnOnce(Rc<Shard>) -> F + Clone + Send + 'static,
    ) -> Result<Vec<T>, HubError>
    where
        T: Send + 'static,
        F: Future<Output = T> + 'static,
    {
        futures_util::future::try_join_all(
            (0..self.shards()).map(|shard| self.on(shard, work.clone())),
        )
        .await
    }
}
