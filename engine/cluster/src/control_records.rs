//! Has the hub follow what other nodes have stored, and the pollers' leases. That blocks, so it has a
//! thread of its own.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};
use std::time::{Duration, Instant};

use consign_control::Collection;
use consign_hub::Duty;
use consign_postgres::Versions;
use tokio::sync::watch;

use crate::node::Node;

/// Those that change what a node does. A request that changes one waits for all nodes.
const IN_FORCE: [Collection; 4] =
    [Collection::Configuration, Collection::Switches, Collection::Holds, Collection::Releases];
const OTHERS: [Collection; 2] = [Collection::SystemAlerts, Collection::Folders];
/// A lease that runs out wakes nobody.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(2);
/// Stopping a source can take seconds, and requests do not wait for all of that.
const WAIT_MAX: Duration = Duration::from_secs(2);

pub(crate) struct Following {
    wake: SyncSender<()>,
    /// For each collection, the version that was last followed.
    followed: watch::Sender<Versions>,
}

fn version_in(versions: &Versions, collection: Collection) -> i64 {
    versions.get(collection.name()).copied().unwrap_or(0)
}

/// It rises with every change of those collections.
pub(crate) fn sum_in_force(versions: &Versions) -> i64 {
    IN_FORCE.into_iter().map(|collection| version_in(versions, collection)).sum()
}

impl Following {
    pub fn new() -> (Following, Receiver<()>) {
        let (wake, woken) = std::sync::mpsc::sync_channel(1);
        (Following { wake, followed: watch::Sender::default() }, woken)
    }

    pub fn wake(&self) {
        let _ = self.wake.try_send(());
    }

    /// The [`sum_in_force`] of what this node has put in force.
    pub fn in_force(&self) -> i64 {
        sum_in_force(&self.followed.borrow())
    }
}

impl Node {
    pub fn note_versions(&self, read: Versions) {
        let mut versions = self.database.versions();
        for (name, version) in read {
            let known = versions.entry(name).or_default();
            *known = version.max(*known);
        }
        self.following.wake();
    }

    /// Waits a moment at most until the hub has followed the versions that are known now.
    pub async fn wait_until_followed(self: &Arc<Self>) {
        let wanted = {
            let versions = self.database.versions();
            Vec::from_iter(
                IN_FORCE.into_iter().chain(OTHERS).map(|it| (it, version_in(&versions, it))),
            )
        };
        let is_followed = move |followed: &Versions| {
            wanted.iter().all(|&(it, at)| version_in(followed, it) >= at)
        };
        if !is_followed(&self.following.followed.borrow()) {
            self.following.wake();
            let mut followed = self.following.followed.subscribe();
            let wait = async move {
                _ = tokio::time::timeout(WAIT_MAX, followed.wait_for(is_followed)).await
            };
            let _ = self.spawn(wait).await;
        }
    }
}

pub(crate) fn run(node: &Node, woken: &Receiver<()>) {
    let (hub, followed) = (node.hub(), &node.following.followed);
    let (mut failed_at, mut pollers) = (BTreeMap::<_, Instant>::new(), Vec::new());
    let prefix = Duty::Poller("".into()).to_string();
    while !hub.is_draining() {
        for collection in IN_FORCE.into_iter().chain(OTHERS) {
            let version = version_in(&node.database.versions(), collection);
            let is_due = failed_at.get(&collection).is_some_and(|at| at.elapsed() >= RETRY);
            if version == version_in(&followed.borrow(), collection) && !is_due {
                continue;
            }
            match hub.follow_records(collection) {
                Ok(()) => _ = failed_at.remove(&collection),
                Err(error) => {
                    if failed_at.insert(collection, Instant::now()).is_none() {
                        tracing::warn!(
                            "the cluster's {} is not followed yet: {error}",
                            collection.name()
                        );
                    }
                }
            }
            followed.send_modify(|it| _ = it.insert(collection.name().into(), version));
            node.wake_heartbeat.notify_one();
        }
        let held = {
            let membership = node.membership();
            let usable = membership
                .held
                .iter()
                .filter(|it| it.starts_with(&prefix) && membership.is_valid());
            Vec::from_iter(usable.cloned())
        };
        if held != pollers && hub.follow_leases().is_ok() {
            pollers = held;
        }
        let _ = woken.recv_timeout(LOOK_INTERVAL);
    }
}
