//! The sources and targets: their state, their health, and starting and stopping them.

use std::path::PathBuf;
use std::time::Duration;

use consign_config::Config;
use consign_control::{Collection, ONLY};
use consign_core::{Rejection, Rules};
use consign_model::{QueueKey, SmolStr};

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{ServiceRole, Switches};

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

impl Hub {
    /// What a queue's latest attempt ran into, or `None` if that went well.
    pub fn report_queue_health(&self, queue: QueueKey, trouble: Option<String>) {
        // An attempt can end after its target has become a mailbox, and be the last.
        let trouble = trouble.filter(|_| !self.rules().queue(&queue).is_mailbox);
        let troubled = &mut self.health().troubled_queues;
        match trouble {
            Some(text) => troubled.insert(queue, text),
            None => troubled.remove(&queue),
        };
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

    /// Whether the hub takes work. See [`Hub::why_not_ready`].
    pub fn is_ready(&self) -> bool {
        self.why_not_ready().is_none()
    }

    /// `None` if the hub is not stopping, reaches its servers, and runs every source that it should.
    /// Anyone may read the reason, so it names no host or path.
    pub fn why_not_ready(&self) -> Option<String> {
        if self.is_draining() {
            return Some("the hub is stopping".into());
        }
        if self.cluster().is_some_and(|it| it.database_trouble().is_some()) {
            return Some("the database is not available; /api/v1/cluster says why".into());
        }
        if self.cluster().is_some_and(|it| it.blob_trouble().is_some()) {
            return Some("the store of blobs is not available; /api/v1/cluster says why".into());
        }
        let has_failed = !self.health().failed_sources.is_empty();
        has_failed.then(|| "a source cannot start; /api/v1/services says why".into())
    }

    /// Sources, then targets, each by name.
    pub fn services(&self) -> Vec<Service> {
        let (active, troubles) = (self.rules(), self.all_troubles());
        let absent = self.services_without_their_node(Duration::ZERO);
        let service = |name: &SmolStr, role, kind, should_run: bool, trouble: Option<String>| {
            let fault = troubles.service_fault(role, name);
            let missing_mount = fault.as_ref().and_then(|fault| fault.missing_mount.clone());
            let cause =
                fault.map(|it| it.text).or_else(|| absent.get(&(role, name.clone())).cloned());
            let (state, trouble) = match cause {
                _ if !should_run => (ServiceState::Stopped, None),
                Some(cause) => (ServiceState::Failed, Some(cause)),
                None => (ServiceState::Running, trouble),
            };
            let is_held = match role {
                ServiceRole::Source => active.is_source_held(name),
                ServiceRole::Target => active.is_target_held(name),
            };
            Service { name: name.clone(), role, kind, state, is_held, trouble, missing_mount }
        };
        let sources = active.config.sources.values().map(|source| {
            let trouble = troubles.of_source(&source.name);
            let should_run = active.should_source_run(source);
            service(&source.name, ServiceRole::Source, source.settings.kind(), should_run, trouble)
        });
        let targets = active.config.targets.values().map(|target| {
            let trouble = troubles.of_target(&target.name);
            let should_run = active.should_target_run(target);
            service(&target.name, ServiceRole::Target, target.settings.kind(), should_run, trouble)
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
        self.change_active(move |hub, active| {
            let Config { sources, targets, .. } = &*active.config;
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
            // The stored ones are changed, since another node may just have set a switch too.
            let set = |switches: &mut Switches| {
                for (role, is_enabled) in named {
                    switches.set(role, &name, should_run, is_enabled);
                }
                Ok::<_, HubError>(switches.clone())
            };
            active.switches = hub.control().update(Collection::Switches, ONLY, set)?;
            if should_run { active.release_service(hub, &name, role) } else { Ok(()) }
        })
        .await
    }
}
