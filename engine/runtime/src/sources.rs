//! Makes the sources that run on one shard match the configuration and the switches.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use consign_config::{Source, SourceKind};
use consign_core::QueueKey;
use consign_log::SmolStr;

use crate::{Connectors, RunningSource, Shard};

/// What is in flight gets this long to finish when a source or the hub stops.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(8);

type Running = (Arc<Source>, Box<dyn RunningSource>);

#[derive(Default)]
pub(crate) struct Sources {
    connectors: OnceCell<Rc<dyn Connectors>>,
    running: RefCell<BTreeMap<SmolStr, Running>>,
}

impl Sources {
    pub fn set_connectors(&self, connectors: Rc<dyn Connectors>) {
        self.connectors.get_or_init(|| connectors);
    }

    /// Hands each new or changed source to an outdated one that can go on as it.
    fn reconfigure(&self, wanted: &[Arc<Source>]) {
        let mut running = self.running.borrow_mut();
        let is_outdated = |name: &SmolStr| !wanted.iter().any(|source| source.name == *name);
        let gone: Vec<_> = running.keys().filter(|name| is_outdated(name)).cloned().collect();
        for new in wanted {
            let can_go_on =
                |name: &&SmolStr| running.get(*name).is_some_and(|(_, it)| it.reconfigure(new));
            let name = match running.get(&new.name) {
                Some((old, _)) if old == new => None,
                Some(_) => Some(&new.name).filter(can_go_on).cloned(),
                None => gone.iter().find(can_go_on).cloned(),
            };
            if let Some((_, source)) = name.and_then(|name| running.remove(&name)) {
                running.insert(new.name.clone(), (new.clone(), source));
            }
        }
    }
}

impl Shard {
    fn wanted_sources(&self) -> Vec<Arc<Source>> {
        let view = self.hub().0.view.load();
        let is_here = |source: &Source| match source.kind {
            SourceKind::As2Receiver(_) => true,
            SourceKind::FilePoller(_) => {
                let spread = QueueKey { target: source.name.clone(), partner: SmolStr::default() };
                spread.home(self.hub().shards()) == self.number()
            }
        };
        let sources = view.config.sources.values();
        sources
            .filter(|source| view.should_run(&source.name, source.enabled) && is_here(source))
            .cloned()
            .collect()
    }

    /// Stops the sources that should not run, or not with the settings they have.
    pub(crate) async fn stop_sources(&self) {
        let wanted = self.wanted_sources();
        self.sources.reconfigure(&wanted);
        let stop =
            |(_, (_, source)): (_, Running)| glommio::spawn_local(source.stop(STOP_GRACE)).detach();
        let is_unwanted = |_: &SmolStr, (source, _): &mut Running| !wanted.contains(source);
        let stopping: Vec<_> =
            self.sources.running.borrow_mut().extract_if(.., is_unwanted).map(stop).collect();
        for task in stopping {
            task.await;
        }
    }

    /// Returns the sources that could not start, and why.
    pub(crate) async fn start_sources(&self) -> Vec<(SmolStr, String)> {
        let (mut failures, Some(connectors)) = (Vec::new(), self.sources.connectors.get()) else {
            return Vec::new();
        };
        for source in self.wanted_sources() {
            let name = source.name.clone();
            if self.sources.running.borrow().contains_key(&name) {
                continue;
            }
            match connectors.clone().start_source(source.clone()).await {
                Ok(running) => {
                    drop(self.sources.running.borrow_mut().insert(name, (source, running)))
                }
                Err(cause) => failures.push((name, cause)),
            }
        }
        failures
    }
}
