//! What a node of a cluster tells the others about its sources and targets.

use std::collections::BTreeSet;

use consign_model::SmolStr;
use serde::{Deserialize, Serialize};

use crate::state::ServiceRole;

/// It is published whenever it differs from the last, so nothing in it may change by the second.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeReport {
    /// The services that must not run on the node: they are tied to another, or their folder is not
    /// known to be the one that the cluster shares.
    pub excluded: BTreeSet<(ServiceRole, SmolStr)>,
    /// The services that have a fault on the node. Their work goes to a node without one, if any.
    pub faulty: BTreeSet<(ServiceRole, SmolStr)>,
}
