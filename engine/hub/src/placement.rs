//! Which sources and targets a node of a cluster may run.

use std::collections::BTreeSet;
use std::path::Path;

use consign_config::{Config, Source};
use consign_model::SmolStr;

use crate::cluster::Duty;
use crate::hub::Hub;
use crate::state::{ServiceRole, Sharing};

/// What the configuration says about where a source or target runs.
pub(crate) struct Placement<'a> {
    pub role: ServiceRole,
    pub name: &'a SmolStr,
    /// The one that it is tied to.
    pub node: Option<&'a SmolStr>,
    /// `None` if it is tied to a node.
    pub shared_directory: Option<&'a Path>,
}

impl<'a> Placement<'a> {
    pub fn of(config: &'a Config, role: ServiceRole, name: &str) -> Option<Self> {
        let (name, node, directory) = match role {
            ServiceRole::Source => {
                let source = config.sources.get(name)?;
                (&source.name, source.node.as_ref(), source.settings.shared_directory())
            }
            ServiceRole::Target => {
                let target = config.targets.get(name)?;
                (&target.name, target.node.as_ref(), target.settings.shared_directory())
            }
        };
        Some(Placement { role, name, node, shared_directory: directory.filter(|_| node.is_none()) })
    }

    pub fn all(config: &'a Config) -> impl Iterator<Item = Self> {
        let sources = config.sources.keys().map(|name| (ServiceRole::Source, name));
        let targets = config.targets.keys().map(|name| (ServiceRole::Target, name));
        sources.chain(targets).filter_map(|(role, name)| Placement::of(config, role, name))
    }
}

impl Hub {
    /// Whether `node` ties the service to another node than this. Never on a hub that is no node.
    pub fn is_tied_elsewhere(&self, role: ServiceRole, name: &str) -> bool {
        self.cluster().is_some_and(|cluster| {
            let config = self.config();
            let node = Placement::of(&config, role, name).and_then(|placement| placement.node);
            node.is_some_and(|node| node != cluster.node())
        })
    }

    /// Whether a source that should run does so on this hub. In a cluster, a poller needs its lease.
    pub fn is_source_here(&self, source: &Source) -> bool {
        !self.is_tied_elsewhere(ServiceRole::Source, &source.name)
            && (source.settings.listens() || self.may_poll(&source.name))
    }

    /// False on a node that does not hold the poller's lease. That can change at any moment.
    pub fn may_poll(&self, source: &SmolStr) -> bool {
        self.cluster().is_none_or(|cluster| cluster.holds(&Duty::Poller(source.clone())))
    }

    /// The sources whose leases this node holds.
    pub(crate) fn leased_pollers(&self) -> Vec<SmolStr> {
        let config = self.config();
        let pollers = config.sources.values().filter(|source| !source.settings.listens());
        pollers.map(|source| source.name.clone()).filter(|name| self.may_poll(name)).collect()
    }

    /// A folder that no node could register excludes none, so that its work fails as it would on a
    /// single hub, and does not just wait. That work tries to register it first.
    pub(crate) fn excluded_services(&self) -> BTreeSet<(ServiceRole, SmolStr)> {
        let Some(cluster) = self.cluster() else { return BTreeSet::new() };
        let config = self.config();
        let is_excluded = |placement: &Placement| match placement.shared_directory {
            Some(directory) => {
                let folder = self.folder_state(placement.role, placement.name, directory);
                folder.is_none_or(|folder| matches!(folder.sharing, Sharing::Unconfirmed(_)))
            }
            None => placement.node.is_some_and(|node| node != cluster.node()),
        };
        Placement::all(&config).filter(is_excluded).map(|it| (it.role, it.name.clone())).collect()
    }
}
