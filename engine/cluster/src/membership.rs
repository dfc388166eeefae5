//! This node's session and leases, and what it last read of the other nodes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use consign_hub::{NodeReport, NodeState, NodeStatus, Session};
use consign_model::Time;
use consign_postgres::Members;
use serde::{Deserialize, Serialize};

/// What a node publishes in its row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    pub services: Arc<NodeReport>,
    /// See [`Following::in_force`](crate::control_records::Following::in_force).
    pub in_force: i64,
    /// The queues whose other side this node finds down.
    pub outages: Vec<Outage>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outage {
    pub queue: String,
    /// In milliseconds since the Unix epoch.
    pub down_since: Option<u64>,
    pub is_probing: bool,
}

pub(crate) struct Member {
    pub session: Session,
    pub status: NodeStatus,
    pub report: Report,
}

#[derive(Default)]
pub(crate) struct Membership {
    pub session: Session,
    /// The database has said so. A new one begins once the old one's last batch is settled.
    pub is_session_over: bool,
    /// Until then, by this node's clock, no other node can end the session.
    pub valid_until: Option<Instant>,
    pub held: BTreeSet<String>,
    pub stop: StopProgress,

    /// That of `nodes`.
    pub version: u64,
    /// This one too, by name.
    pub nodes: Vec<Member>,
    pub has_synchronous_standby: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StopProgress {
    #[default]
    Running,
    Stopping,
    SourcesStopped,
    Leaving,
}

impl Membership {
    pub fn is_valid(&self) -> bool {
        !self.is_session_over && self.valid_until.is_some_and(|until| Instant::now() < until)
    }

    pub fn holds(&self, lease: &str) -> bool {
        self.is_valid() && self.held.contains(lease)
    }

    pub fn begin_session(&mut self, session: Session) {
        self.session = session;
        self.is_session_over = false;
        self.valid_until = None;
        self.held.clear();
    }

    pub fn end_session(&mut self, session: Session) {
        if session == self.session {
            self.is_session_over = true;
            self.held.clear();
        }
    }

    /// A session that began after the nodes were read is not among them, and has not ended.
    pub fn has_ended(&self, session: Session) -> bool {
        if session == self.session {
            return self.is_session_over;
        }
        let is_alive = |it: &Member| it.session == session && it.status.state.is_alive();
        session <= self.version && !self.nodes.iter().any(is_alive)
    }

    pub fn others(&self) -> impl Iterator<Item = &Member> {
        self.nodes.iter().filter(|it| it.session != self.session && it.status.state.is_alive())
    }

    /// The earliest outage of a queue on another node, and whether one of them holds its backlog for it.
    pub fn outage_elsewhere(&self, queue: &str) -> (Option<Time>, bool) {
        let outages =
            || self.others().flat_map(|it| &it.report.outages).filter(|it| it.queue == queue);
        (
            outages().filter_map(|it| it.down_since).min().map(Time),
            outages().any(|it| it.is_probing),
        )
    }

    pub fn follow(&mut self, members: Members) {
        let mut known = std::mem::take(&mut self.nodes);
        for member in members.nodes {
            let earlier = known.iter_mut().find(|it| it.session == member.session);
            let report = match member.report {
                // A later release may report in a way that this one cannot read.
                Some(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
                None => earlier.map(|it| std::mem::take(&mut it.report)).unwrap_or_default(),
            };
            let states = [NodeState::Running, NodeState::Stopping, NodeState::Stopped];
            let state = states.into_iter().find(|state| state.name() == member.state);
            let status = NodeStatus {
                name: member.name.into(),
                state: state.unwrap_or(NodeState::Lost),
                version: member.release,
                started_at: member.started_at,
                last_seen_at: member.seen_at,
                leases: member.leases,
            };
            self.nodes.push(Member { session: member.session, status, report });
        }
        self.version = members.version;
        self.has_synchronous_standby = members.has_synchronous_standby;
    }
}
