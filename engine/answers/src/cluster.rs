//! The nodes of a cluster.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

/// The cluster as one node sees it. An embedded hub has no nodes.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Cluster)]
pub struct ClusterStatus {
    /// By name. While the database is away, they are as they were last read.
    pub nodes: Vec<Node>,
    /// The name of the node that answers.
    pub node: Option<String>,
    /// Whether commits wait for a standby of the database, so that a fail-over to it loses nothing
    /// that was answered.
    pub synchronous_standby: bool,
    /// Why this node cannot reach the database, with the remedy.
    pub database_trouble: Option<String>,
    /// Why this node cannot reach the store of blobs, with the remedy.
    pub blob_trouble: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub name: String,
    /// Whether it is running or stopping.
    pub alive: bool,
    /// The work that only this node does now: `monitor`, `notices`, `retention`, and `poller:` or
    /// `queue:` with a name.
    pub leases: Vec<String>,
    /// `running`, `stopping`, `stopped` or `lost`.
    pub state: String,
    /// Its release.
    pub version: String,
    pub started_at: Time,
    pub last_seen_at: Time,
}
