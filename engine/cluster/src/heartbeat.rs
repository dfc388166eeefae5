//! Keeps this node's session alive, takes and gives up its leases, and publishes its report.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_hub::{ActiveConfig, Duty, NodeState, Session};
use consign_postgres::{Connection, DatabaseError, Heartbeat, LEASE};

use crate::membership::{Outage, Report, StopProgress};
use crate::node::Node;
use crate::placement::{hash_of, lease_name};

const INTERVAL: Duration = Duration::from_secs(1);
/// The report is compared this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
/// However often it is woken, it rests this long between looks.
const REST: Duration = Duration::from_millis(10);
/// The node stops using its leases this long before they can end.
const MARGIN: Duration = Duration::from_secs(2);
/// After the database has been away, the others get this long to come back too.
const GRACE: Duration = Duration::from_secs(3);

struct Beating {
    node: Arc<Node>,
    /// With the time since which it has worked.
    connection: Option<(Connection, Instant)>,
    /// What the database has of this node.
    published: Option<(Session, NodeState, Report)>,
    /// The session's last heartbeat.
    sent_at: Instant,
    /// Given up here, and not yet in the database.
    released: BTreeSet<String>,
}

pub(crate) async fn run(node: Arc<Node>) {
    let mut beating = Beating {
        node: node.clone(),
        connection: None,
        published: None,
        sent_at: Instant::now(),
        released: BTreeSet::new(),
    };
    loop {
        if let Err(error) = beating.look().await {
            tracing::debug!("a heartbeat failed: {error}");
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
        tokio::time::sleep(REST).await;
        let _ = tokio::time::timeout(LOOK_INTERVAL, node.wake_heartbeat.notified()).await;
    }
}

impl Beating {
    async fn look(&mut self) -> Result<(), DatabaseError> {
        let node = self.node.clone();
        let report = node.report();
        let (session, stop) = {
            let membership = node.membership();
            if membership.is_session_over {
                return Ok(());
            }
            (membership.session, membership.stop)
        };
        let state = match stop {
            StopProgress::Running => NodeState::Running,
            StopProgress::Stopping | StopProgress::SourcesStopped => NodeState::Stopping,
            StopProgress::Leaving => NodeState::Stopped,
        };
        let (wanted, released) = node.plan_leases();
        self.released.extend(released);
        let current = (session, state, report);
        let is_published = self.published.as_ref() == Some(&current);
        if is_published
            && wanted.is_empty()
            && self.released.is_empty()
            && self.sent_at.elapsed() < INTERVAL
        {
            return Ok(());
        }

        let (mut connection, since) = match self.connection.take() {
            Some(working) => working,
            None => (node.database.connect().await?, Instant::now()),
        };
        let beat = Heartbeat {
            session,
            state: state.name(),
            report: (!is_published).then(|| serde_json::to_vec(&current.2).unwrap_or_default()),
            wanted,
            released: self.released.iter().cloned().collect(),
            may_give_up_others: since.elapsed() >= GRACE,
        };
        self.sent_at = Instant::now();
        self.published = None;
        let held = connection.heartbeat(&beat).await?;
        self.connection = Some((connection, since));
        self.published = Some(current);
        self.released.clear();
        match held.filter(|_| state != NodeState::Stopped) {
            Some(held) => node.renew(session, self.sent_at + LEASE - MARGIN, held),
            None => node.end_session(session),
        }
        Ok(())
    }
}

impl Node {
    /// Also places the work by it.
    fn report(self: &Arc<Self>) -> Report {
        // Read first, so that the rest is at least as new.
        let in_force = self.following.in_force();
        let services = Arc::new(self.place_work(None));
        let view = self.view();
        let outage = |queue| {
            let load =
                view.gates.load(queue).filter(|it| it.is_probing || it.down_since.is_some())?;
            let down_since = load.down_since.map(|time| time.0);
            Some(Outage { queue: queue.to_string(), down_since, is_probing: load.is_probing })
        };
        Report { services, in_force, outages: view.queues.keys().filter_map(outage).collect() }
    }

    /// Has the gates follow the nodes, this node's report, and a new configuration. Returns that report.
    pub fn place_work(
        self: &Arc<Self>,
        config: Option<Arc<ActiveConfig>>,
    ) -> consign_hub::NodeReport {
        let own = self.hub().node_report();
        self.change_view(|view| {
            let membership = self.membership();
            let has_changed =
                view.placement.set_nodes(&membership, &self.name, &own) || config.is_some();
            if let Some(config) = config {
                view.placement.config = config;
            }
            if has_changed {
                view.reassign_all();
            }
            view.follow_sessions(&membership);
        });
        own
    }

    /// The free leases that fall to this node, and those that it has just stopped using.
    fn plan_leases(self: &Arc<Self>) -> (Vec<String>, Vec<String>) {
        self.change_view(|view| {
            let mut membership = self.membership();
            let (mut wanted, mut released) = (Vec::new(), Vec::new());
            // A queue moves only between attempts, so its limits hold throughout.
            let is_idle = |queue| view.gates.load(queue).is_none_or(|it| it.running == 0);
            let placement = &view.placement;
            let leaving =
                placement.leased.iter().filter(|it| !placement.should_lease(it) && is_idle(it));
            let leaving = Vec::from_iter(leaving.cloned());
            released.extend(leaving.iter().map(lease_name));
            wanted
                .extend(view.queues.keys().filter(|it| placement.should_lease(it)).map(lease_name));

            let duties =
                [Duty::Monitor, Duty::Notices, Duty::Retention].map(|duty| duty.to_string());
            wanted.extend(duties.into_iter().filter(|name| placement.is_own(hash_of(name))));
            let sources =
                placement.config.config.sources.values().filter(|it| !it.settings.listens());
            let mut pollers = BTreeSet::new();
            for source in sources.map(|source| &source.name) {
                let name = Duty::Poller(source.clone()).to_string();
                wanted.extend(placement.is_own_poller(source).then(|| name.clone()));
                if placement.may_poll(source) || membership.stop == StopProgress::Stopping {
                    pollers.insert(name);
                }
            }
            let prefix = Duty::Poller("".into()).to_string();
            let outdated = membership
                .held
                .iter()
                .filter(|it| it.starts_with(&prefix) && !pollers.contains(*it));
            released.extend(outdated.cloned());

            let taken: BTreeSet<_> = membership.others().flat_map(|it| &it.status.leases).collect();
            wanted.retain(|name| !taken.contains(name) && !membership.held.contains(name));
            released.iter().for_each(|name| _ = membership.held.remove(name));
            for queue in leaving {
                view.placement.leased.remove(&queue);
                view.reassign(&queue);
            }
            (wanted, released)
        })
    }

    fn renew(self: &Arc<Self>, session: Session, valid_until: Instant, held: BTreeSet<String>) {
        self.change_view(|view| {
            let mut membership = self.membership();
            if membership.session != session || membership.is_session_over {
                return;
            }
            membership.valid_until = Some(valid_until);
            if membership.held == held {
                return;
            }
            membership.held = held;
            let queues = view.queues.keys().filter(|it| membership.held.contains(&lease_name(it)));
            let leased = BTreeSet::from_iter(queues.cloned());
            let before = std::mem::replace(&mut view.placement.leased, leased.clone());
            before.symmetric_difference(&leased).for_each(|queue| view.reassign(queue));
            self.following.wake();
        });
    }

    /// The database has said that it is over.
    pub fn end_session(self: &Arc<Self>, session: Session) {
        self.change_view(|view| {
            let mut membership = self.membership();
            membership.end_session(session);
            if membership.is_session_over {
                view.placement.leased.clear();
            }
        });
        self.place_work(None);
        self.following.wake();
        self.writes.hurry();
    }
}
