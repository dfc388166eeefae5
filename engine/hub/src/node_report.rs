//! What a node of a cluster tells the others about its sources and targets.

use std::collections::BTreeSet;
use std::time::Duration;

use consign_model::SmolStr;
use serde::{Deserialize, Serialize};

use crate::disk_space::DiskShortage;
use crate::hub::Hub;
use crate::state::{HeldFile, ServiceRole};
use crate::troubles::Troubles;

/// A poller that has lost its lease over a fault cannot tell when that is mended. If its node looked
/// healthy at once, a fault that all nodes have would hand the lease round without end.
const SOURCE_FAULT_MEMORY: Duration = Duration::from_mins(1);

/// It is published whenever it differs from the last, so nothing in it may change by the second.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeReport {
    /// The services that must not run on the node: they are tied to another, or their folder is not
    /// known to be the one that the cluster shares.
    pub excluded: BTreeSet<(ServiceRole, SmolStr)>,
    /// The services that have a fault on the node. Their work goes to a node without one, if any.
    pub faulty: BTreeSet<(ServiceRole, SmolStr)>,
    pub troubles: Troubles,
    pub held_files: Vec<HeldFile>,
    pub disk_shortage: Option<DiskShortage>,
}

impl Hub {
    /// It does no I/O.
    pub fn node_report(&self) -> NodeReport {
        let troubles = self.own_troubles();
        let excluded = self.excluded_services();
        let health = self.health();
        let recent = health.source_faults_at.iter();
        let recent = recent.filter(|(_, at)| at.elapsed() < SOURCE_FAULT_MEMORY);
        let recent = recent.map(|(name, _)| (ServiceRole::Source, name.clone()));
        let current = troubles.faults.iter().map(|fault| (fault.role, fault.name.clone()));
        NodeReport {
            excluded,
            faulty: current.chain(recent).collect(),
            held_files: health.held_files.values().flatten().cloned().collect(),
            troubles,
            disk_shortage: self.disk_space().shortage(),
        }
    }
}
