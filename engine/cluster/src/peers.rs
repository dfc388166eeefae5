//! The hub's [`Cluster`], answered from what this node last read.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use consign_core::{QueueReport, Rejection, WaitReason};
use consign_hub::{Cluster, ClusterStatus, Duty, HubError, NodeReport, NodeState, Session, Totals};
use consign_model::{QueueKey, SmolStr};

use crate::control_records::sum_in_force;
use crate::engine::ClusterEngine;
use crate::error::hub_error;
use crate::node::Node;
use crate::settings::listen_address;

/// A node that is frozen would otherwise hold a change up until its lease has run out.
const NODES_WAIT_MAX: Duration = Duration::from_secs(3);
const NODES_POLL: Duration = Duration::from_millis(10);

impl Node {
    /// Another node's gate may hold its part of the queue for an outage that only it has met.
    pub fn with_outages(&self, queue: &QueueKey, reason: Option<WaitReason>) -> Option<WaitReason> {
        let is_limit = matches!(
            reason,
            Some(WaitReason::Concurrency | WaitReason::Rate | WaitReason::ReceiptCap)
        );
        let is_down = is_limit && self.membership().outage_elsewhere(&queue.to_string()).1;
        if is_down { Some(WaitReason::PartnerDown) } else { reason }
    }

    pub fn add_outages(&self, report: &mut QueueReport) {
        let (since, _) = self.membership().outage_elsewhere(&report.queue.to_string());
        report.down_since = report.down_since.into_iter().chain(since).min();
        report.wait_reason = self.with_outages(&report.queue, report.wait_reason);
    }

    async fn wait_for_nodes(self: Arc<Self>) {
        let (wanted, started) = (sum_in_force(&self.database.versions()), Instant::now());
        self.following.wake();
        while self.catch_up_with_feed().await.is_ok() && started.elapsed() < NODES_WAIT_MAX {
            let is_done = self.membership().nodes.iter().all(|node| {
                node.status.state != NodeState::Running || node.report.in_force >= wanted
            });
            if is_done {
                return;
            }
            tokio::time::sleep(NODES_POLL).await;
        }
    }
}

#[async_trait]
impl Cluster for ClusterEngine {
    fn node(&self) -> &str {
        &self.0.name
    }

    fn listen_address(&self, configured: SocketAddr) -> SocketAddr {
        listen_address(configured, self.0.bind)
    }

    fn session(&self) -> Session {
        self.0.membership().session
    }

    fn has_ended(&self, session: Session) -> bool {
        self.0.membership().has_ended(session)
    }

    fn holds(&self, duty: &Duty) -> bool {
        self.0.membership().holds(&duty.to_string())
    }

    fn database_trouble(&self) -> Option<String> {
        let lapsed = || "this node has not been able to renew its lease; check the database".into();
        self.0.database.trouble().or_else(|| (!self.0.membership().is_valid()).then(lapsed))
    }

    fn blob_trouble(&self) -> Option<String> {
        self.0.blob_trouble.borrow().clone()
    }

    async fn catch_up(&self) -> Result<(), HubError> {
        self.0.catch_up_with_feed().await?;
        self.0.wait_until_followed().await;
        Ok(())
    }

    async fn wait_for_nodes(&self) {
        let _ = self.0.spawn(self.0.clone().wait_for_nodes()).await;
    }

    fn reports(&self) -> Vec<(SmolStr, Arc<NodeReport>)> {
        let membership = self.0.membership();
        let live = membership.nodes.iter().filter(|it| it.status.state.is_alive());
        live.map(|it| (it.status.name.clone(), it.report.services.clone())).collect()
    }

    fn status(&self) -> ClusterStatus {
        let membership = self.0.membership();
        ClusterStatus {
            nodes: membership.nodes.iter().map(|it| it.status.clone()).collect(),
            has_synchronous_standby: membership.has_synchronous_standby,
        }
    }

    async fn forget_node(&self, name: &str) -> Result<(), HubError> {
        let (database, own) = (self.0.database.clone(), name.to_owned());
        let was_there =
            self.0.run(async move { database.forget_node(&own).await.map_err(hub_error) }).await?;
        self.0.catch_up_with_feed().await?;
        match self.0.membership().nodes.iter().any(|it| it.status.name == name) {
            _ if was_there => Ok(()),
            true => {
                Err(Rejection::Conflict(format!("node {name} is running; stop it first")).into())
            }
            false => Err(Rejection::NotFound(format!("there is no node {name}")).into()),
        }
    }

    fn totals(&self) -> Totals {
        self.0.view().totals
    }
}
