//! What the health monitor polls only on a node of a cluster.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_core::QueueReport;
use consign_model::{SmolStr, Time};

use crate::alerts::still_applies;
use crate::cluster::{Cluster, NodeState, NodeStatus};
use crate::hub::Hub;
use crate::node_report::NodeReport;
use crate::placement::Placement;
use crate::shared_config::node_of_refusal;
use crate::state::{AlertCause, ServiceRole, SystemAlert, SystemAlertKind};
use crate::troubles::FaultKind;

/// A node that has services tied to it may be away this long, as for a restart, without an alert.
const TIED_NODE_ABSENCE_MAX: Duration = Duration::from_mins(1);
/// A poller that leaves a node over a fault has this long to meet the fault on the next.
const POLLER_MOVE_MAX: Duration = Duration::from_secs(15);

/// Finds the causes that take knowledge of all nodes.
#[derive(Default)]
pub(crate) struct ClusterMonitor {
    /// The numbers of the services' alerts whose fault no node reported at the last check, each with
    /// the time since when.
    missed: BTreeMap<u64, Instant>,
}

impl ClusterMonitor {
    pub fn causes(&mut self, hub: &Hub, cluster: &dyn Cluster) -> Vec<AlertCause> {
        let (nodes, reports) = (cluster.status().nodes, cluster.reports());
        clear_refusals_of_absent_nodes(hub, &nodes);
        let mut causes = service_causes(hub);
        causes.extend(self.lingering_causes(hub, &causes, &reports));
        causes.extend(nodes.iter().filter(|node| node.state == NodeState::Lost).map(lost_cause));
        let disks = reports.iter().map(|(node, report)| (node, report.disk_shortage));
        causes.extend(disks.filter_map(|(node, shortage)| Some(shortage?.cause_on_node(node))));
        causes
    }

    /// A fault goes unreported for a moment while a poller's lease moves or a node restarts. So its
    /// alert closes only at the second check that misses it, or later if the poller is moving.
    fn lingering_causes(
        &mut self,
        hub: &Hub,
        found: &[AlertCause],
        reports: &[(SmolStr, Arc<NodeReport>)],
    ) -> Vec<AlertCause> {
        let active = hub.rules();
        let missed = hub.system_alerts_where(|alert| {
            alert.closed_at.is_none()
                && alert.kind.is_about_a_service()
                && still_applies(alert.kind, &alert.entry, &active)
                && !found.iter().any(|it| it.kind == alert.kind && it.subject == alert.subject)
        });
        let missed_before = std::mem::take(&mut self.missed);
        let since = |number| missed_before.get(&number).copied().unwrap_or_else(Instant::now);
        self.missed.extend(missed.iter().map(|alert| (alert.number, since(alert.number))));
        let has_left_a_node = |alert: &SystemAlert| {
            let source = (ServiceRole::Source, alert.subject.as_str().into());
            alert.kind == SystemAlertKind::SourceFailed
                && reports.iter().any(|(_, report)| report.faulty.contains(&source))
        };
        let lingers = |alert: &SystemAlert| {
            missed_before
                .get(&alert.number)
                .is_none_or(|since| since.elapsed() < POLLER_MOVE_MAX && has_left_a_node(alert))
        };
        let cause = |SystemAlert { kind, subject, entry, target, text, .. }| AlertCause {
            kind,
            subject,
            entry,
            target,
            text,
        };
        missed.into_iter().filter(lingers).map(cause).collect()
    }
}

fn lost_cause(node: &NodeStatus) -> AlertCause {
    let NodeStatus { name, last_seen_at, .. } = node;
    let text = format!(
        "node {name} has not been heard from since {last_seen_at}, and the other nodes have taken \
         over what is not tied to it; start it again, or if it is gone for good, run `consign \
         cluster forget {name}`"
    );
    AlertCause::new(SystemAlertKind::NodeLost, name.as_str(), text)
}

fn service_causes(hub: &Hub) -> Vec<AlertCause> {
    let troubles = hub.all_troubles();
    let mut kinds = BTreeMap::new();
    for (_, fault) in troubles.faults() {
        kinds.entry((fault.role, &fault.name)).or_insert(fault.kind);
    }
    let reported = kinds.into_iter().filter_map(|((role, name), kind)| {
        let text = troubles.service_fault(role, name)?.text;
        Some(match kind {
            FaultKind::CannotStart => AlertCause::cannot_start(name, &text),
            _ => AlertCause::cannot_work(role, name, &text),
        })
    });
    let absent = hub.services_without_their_node(TIED_NODE_ABSENCE_MAX);
    let absent =
        absent.iter().map(|((role, name), text)| AlertCause::cannot_work(*role, name, text));
    reported.chain(absent).collect()
}

/// Nothing else would close them. Such a node's next start tells anew whether it can run.
fn clear_refusals_of_absent_nodes(hub: &Hub, nodes: &[NodeStatus]) {
    for subject in hub.open_alert_subjects(SystemAlertKind::ConfigRefused) {
        let refuser = node_of_refusal(&subject);
        if !nodes.iter().any(|node| node.state.is_alive() && refuser == Some(&node.name)) {
            hub.clear_alert(SystemAlertKind::ConfigRefused, &subject);
        }
    }
}

impl Hub {
    /// Those that should run and whose `node` has been away for `absence_min`, each with the remedy.
    pub(crate) fn services_without_their_node(
        &self,
        absence_min: Duration,
    ) -> BTreeMap<(ServiceRole, SmolStr), String> {
        let Some(cluster) = self.cluster() else { return BTreeMap::new() };
        let (active, nodes) = (self.rules(), cluster.status().nodes);
        let config = &active.config;
        let fault = |Placement { role, name, node, .. }: Placement| {
            let node = node.filter(|&node| node != cluster.node())?;
            let should_run = match role {
                ServiceRole::Source => active.should_source_run(config.sources.get(name)?),
                ServiceRole::Target => active.should_target_run(config.targets.get(name)?),
            };
            let (since, state) = match nodes.iter().find(|it| it.name == *node) {
                Some(status) if status.state.is_alive() => return None,
                Some(status) => (status.last_seen_at, status.state.name()),
                None => (config.read_at.into(), "not in the cluster"),
            };
            let text = format!(
                "it is tied to node {node}, which is {state}; start that node, or change `node`"
            );
            let is_overdue = Time::now().since(since) >= absence_min;
            (should_run && is_overdue).then(|| ((role, name.clone()), text))
        };
        Placement::all(config).filter_map(fault).collect()
    }

    /// Another node may have made the attempts that succeeded, and this one gets no news of them.
    pub(crate) fn drop_troubles_of_recovered_queues(&self, reports: &[QueueReport]) {
        self.health().troubled_queues.retain(|queue, _| {
            reports.iter().any(|report| report.queue == *queue && report.depth + report.failed > 0)
        });
    }
}
