//! What a hub that is one node of a cluster knows of the others.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use consign_model::{SmolStr, Time};

use crate::error::HubError;
use crate::node_report::NodeReport;

/// One unbroken stay of a node in the cluster. A node that was given up for lost comes back under a
/// new one, and what it held under the old one has gone to others. Numbers are never used again.
pub type Session = u64;

/// Work that one node at a time does, under a lease.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Duty {
    /// Raising and closing the alerts that are found by polling, and applying acknowledgements.
    Monitor,
    Notices,
    Retention,
    /// A source that does not listen.
    Poller(SmolStr),
}

impl fmt::Display for Duty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Duty::Monitor => f.write_str("monitor"),
            Duty::Notices => f.write_str("notices"),
            Duty::Retention => f.write_str("retention"),
            Duty::Poller(name) => write!(f, "poller:{name}"),
        }
    }
}

/// The methods that are not `async` answer from memory, so a shard may call them.
#[async_trait]
pub trait Cluster: Send + Sync {
    /// This node's name.
    fn node(&self) -> &str;

    /// Where this node listens for a `listen` of the configuration.
    fn listen_address(&self, configured: SocketAddr) -> SocketAddr;

    fn session(&self) -> Session;

    /// Once true, it stays so, and nothing more is written under that session.
    fn has_ended(&self, session: Session) -> bool;

    /// It turns false, by this node's own clock, before another node can get the lease.
    fn holds(&self, duty: &Duty) -> bool;

    /// Why this node cannot reach the database, with the remedy.
    fn database_trouble(&self) -> Option<String>;

    /// As [`Cluster::database_trouble`], for the store of blobs.
    fn blob_trouble(&self) -> Option<String>;

    /// Waits until this node shows every change that any node had answered before the call: of
    /// messages, control records and the other nodes' reports. Each of its own writes whose outcome
    /// was unknown is settled by then.
    async fn catch_up(&self) -> Result<(), HubError>;

    /// Waits, for a few seconds at most, until every live node has put in force the configuration,
    /// switches and holds that this one has stored, and has reported since.
    async fn wait_for_nodes(&self);

    /// The latest report that each live node has published, with its name.
    fn reports(&self) -> Vec<(SmolStr, Arc<NodeReport>)>;

    /// As this node last read it.
    fn status(&self) -> ClusterStatus;

    /// Removes a node that is lost or stopped from the list.
    async fn forget_node(&self, name: &str) -> Result<(), HubError>;

    /// What all nodes together have done since this one started.
    fn totals(&self) -> Totals;
}

#[derive(Debug, Clone, Default)]
pub struct ClusterStatus {
    /// By name.
    pub nodes: Vec<NodeStatus>,
    /// Commits wait for a standby, so a fail-over to it loses nothing that was answered.
    pub has_synchronous_standby: bool,
}

#[derive(Debug, Clone)]
pub struct NodeStatus {
    pub name: SmolStr,
    pub state: NodeState,
    /// Its release.
    pub version: String,
    pub started_at: Time,
    pub last_seen_at: Time,
    /// Each as [`Duty`] shows it, or `queue:` and the queue's name.
    pub leases: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NodeState {
    Running,
    Stopping,
    /// It has left in good order.
    Stopped,
    /// Its lease ran out.
    Lost,
}

impl NodeState {
    pub fn is_alive(self) -> bool {
        matches!(self, NodeState::Running | NodeState::Stopping)
    }

    pub fn name(self) -> &'static str {
        match self {
            NodeState::Running => "running",
            NodeState::Stopping => "stopping",
            NodeState::Stopped => "stopped",
            NodeState::Lost => "lost",
        }
    }
}

/// Counted as [`Metrics`](crate::Metrics) counts them for one node.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    pub inbound: u64,
    pub outbound: u64,
    pub delivered: u64,
    pub failed: u64,
}
