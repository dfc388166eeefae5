//! Makes the sources that run on one shard match the configuration and the switches.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::sync::Arc;

use consign_config::Source;
use consign_hub::{STOP_GRACE, ServiceRole};
use consign_model::SmolStr;

use crate::registry::{Registry, RunningSource, unknown_kind};
use crate::shard::Shard;

type Running = (Arc<Source>, Box<dyn RunningSource>);
type Watched = (Arc<Source>, Option<Box<dyn Any>>);

pub struct Sources {
    shard: Rc<Shard>,
    registry: Registry,
    running: RefCell<BTreeMap<SmolStr, Running>>,
    /// Only on the first shard of a node.
    watched: RefCell<BTreeMap<SmolStr, Watched>>,
}

impl Sources {
    pub fn new(shard: Rc<Shard>, registry: Registry) -> Sources {
        Sources { shard, registry, running: RefCell::default(), watched: RefCell::default() }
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

    fn wanted(&self) -> Vec<Arc<Source>> {
        let hub = self.shard.hub();
        let rules = hub.rules();
        let is_here = |source: &Source| {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&source.name);
            source.settings.listens() || hash as usize % hub.shards() == self.shard.number()
        };
        let sources = rules.config.sources.values();
        sources
            .filter(|source| rules.should_source_run(source) && is_here(source))
            .filter(|source| hub.is_source_here(source))
            .cloned()
            .collect()
    }

    /// See [`SourceConnector::watch`](crate::SourceConnector::watch).
    fn watch(&self) {
        let hub = self.shard.hub();
        if hub.cluster().is_none() || self.shard.number() != 0 {
            return;
        }
        let rules = hub.rules();
        let mut before = self.watched.take();
        for source in rules.config.sources.values() {
            let is_elsewhere = hub.is_tied_elsewhere(ServiceRole::Source, &source.name);
            if is_elsewhere || !rules.should_source_run(source) {
                continue;
            }
            let unchanged = before.remove(&source.name).filter(|(old, _)| old == source);
            let watched = unchanged.unwrap_or_else(|| {
                let watch = self.registry.watchers.get(source.settings.kind());
                (source.clone(), watch.and_then(|watch| watch(&self.shard, source)))
            });
            self.watched.borrow_mut().insert(source.name.clone(), watched);
        }
    }

    /// Stops the sources that should not run, or not with the settings they have.
    pub async fn stop_outdated(&self) {
        let wanted = self.wanted();
        self.reconfigure(&wanted);
        let stop = |(_, (_, source)): (_, Running)| consign_reactor::spawn(source.stop(STOP_GRACE));
        let is_unwanted = |_: &SmolStr, (source, _): &mut Running| !wanted.contains(source);
        let stopping: Vec<_> =
            self.running.borrow_mut().extract_if(.., is_unwanted).map(stop).collect();
        for task in stopping {
            task.await;
        }
    }

    /// Returns the sources that could not start, and why.
    pub async fn start_missing(&self) -> Vec<(SmolStr, String)> {
        self.watch();
        let mut failures = Vec::new();
        for source in self.wanted() {
            let name = source.name.clone();
            if self.running.borrow().contains_key(&name) {
                continue;
            }
            let started = match self.registry.sources.get(source.settings.kind()) {
                Some(start) => start(self.shard.clone(), (*source).clone()).await,
                None => Err(unknown_kind(source.settings.kind())),
            };
            match started {
                Ok(running) => drop(self.running.borrow_mut().insert(name, (source, running))),
                Err(cause) => failures.push((name, cause)),
            }
        }
        failures
    }
}
