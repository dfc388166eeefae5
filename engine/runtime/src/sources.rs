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
