//! The nodes of a cluster, and keeping this one in step with them.
//!
//! On an embedded hub there is nothing to wait for, and each call returns at once.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{ClusterStatus, Node, Principal, Time, choices};
use consign_hub::{Duty, NodeStatus};

use crate::Operations;
use crate::error::Error;

const USERS_POLL: Duration = Duration::from_millis(100);

fn show_node(node: NodeStatus) -> Node {
    Node {
        name: node.name.into(),
        alive: node.state.is_alive(),
        leases: node.leases,
        state: node.state.name().into(),
        version: node.version,
        started_at: Time(node.started_at),
        last_seen_at: Time(node.last_seen_at),
    }
}

/// As this node last read it, so it also answers while the database is away.
pub fn get_cluster(ops: &Operations) -> ClusterStatus {
    let Some(cluster) = ops.hub.cluster() else { return ClusterStatus::default() };
    let status = cluster.status();
    ClusterStatus {
        nodes: status.nodes.into_iter().map(show_node).collect(),
        node: Some(cluster.node().into()),
        synchronous_standby: status.has_synchronous_standby,
        database_trouble: cluster.database_trouble(),
        blob_trouble: cluster.blob_trouble(),
    }
}

/// Takes a node that is lost or stopped off the list.
pub async fn forget_node(
    ops: &Arc<Operations>,
    user: Principal,
    name: String,
) -> Result<(), Error> {
    // On a blocking thread, so that it is audited even if the caller leaves.
    ops.blocking(move |ops| {
        let Some(cluster) = ops.hub.cluster() else {
            return Err(Error::not_found("this hub is not part of a cluster, so it has no nodes"));
        };
        let nodes = cluster.status().nodes;
        let Some(node) = nodes.iter().find(|node| node.name == name) else {
            return Err(Error::not_found(format_args!(
                "there is no node `{name}`; the choices are {}",
                choices(nodes.iter().map(|node| &node.name))
            )));
        };
        if node.state.is_alive() {
            return Err(Error::conflict(format_args!(
                "node {name} is {}; only one that has stopped or is lost can be forgotten",
                node.state.name()
            )));
        }
        futures_lite::future::block_on(cluster.forget_node(&name))?;
        ops.audit.record(&user.name, "node_forgotten", &name, vec![node.state.name().into()]);
        Ok(())
    })
    .await
}

/// Whether this process is the one that does the regular work for the whole hub.
pub(crate) fn is_monitor(ops: &Operations) -> bool {
    !ops.hub.is_draining() && ops.hub.cluster().is_none_or(|it| it.holds(&Duty::Monitor))
}

/// Waits until this node shows every change that any node has answered, those of users included.
pub async fn catch_up(ops: &Arc<Operations>) -> Result<(), Error> {
    let Some(cluster) = ops.hub.cluster() else { return Ok(()) };
    cluster.catch_up().await.map_err(Error::unavailable)?;
    refresh_users(ops).await
}

/// Waits, for a few seconds at most, until the other nodes have put this one's changes in force.
pub async fn wait_for_nodes(ops: &Operations) {
    if let Some(cluster) = ops.hub.cluster() {
        cluster.wait_for_nodes().await;
    }
}

/// Stores the system alerts that this node has raised or closed. That shows them to the other nodes,
/// and makes their numbers final. A failure is logged, and the health monitor tries again.
pub async fn share_alerts(ops: &Arc<Operations>) {
    if ops.hub.cluster().is_some() {
        let _ = ops.blocking(|ops| Ok(ops.hub.save_alerts().ok())).await;
    }
}

async fn refresh_users(ops: &Arc<Operations>) -> Result<(), Error> {
    if ops.users.accounts.is_outdated().map_err(Error::unavailable)? {
        ops.blocking(|ops| ops.users.accounts.refresh().map_err(Error::unavailable)).await?;
    }
    Ok(())
}

/// Keeps the users in memory current, for open streams and for the requests that are answered while
/// the database is away. Runs until its runtime is shut down.
pub(crate) async fn keep_users_current(ops: Arc<Operations>) {
    loop {
        // A request that needs them reports the failure.
        let _ = refresh_users(&ops).await;
        tokio::time::sleep(USERS_POLL).await;
    }
}
