//! Faults that keep a running source or target from working, such as a share that is missing.

use std::time::Instant;

use consign_model::SmolStr;

use crate::hub::Hub;
use crate::state::{AlertCause, ConfigEntry, ServiceFault, ServiceRole, SystemAlertKind};
use crate::troubles::node_suffix;

const CANNOT_WORK: &str = " cannot work: ";

fn alert_kind(role: ServiceRole) -> SystemAlertKind {
    match role {
        ServiceRole::Source => SystemAlertKind::SourceFailed,
        ServiceRole::Target => SystemAlertKind::TargetFailed,
    }
}

impl AlertCause {
    pub(crate) fn cannot_work(role: ServiceRole, name: &SmolStr, fault: &str) -> AlertCause {
        AlertCause {
            kind: alert_kind(role),
            subject: name.to_string(),
            entry: Some(ConfigEntry::service(role, name)),
            target: (role == ServiceRole::Target).then(|| name.to_string()),
            text: format!("{} {name}{CANNOT_WORK}{fault}", role.name()),
        }
    }

    pub(crate) fn cannot_start(source: &SmolStr, fault: &str) -> AlertCause {
        let text = format!("source {source} cannot start: {fault}");
        AlertCause::new(SystemAlertKind::SourceFailed, source.as_str(), text)
            .about(ConfigEntry::Source(source.clone()))
    }
}

impl Hub {
    /// Shows the service as failed and raises its alert, or with `None` ends both. The hub stays
    /// ready either way. In a cluster, the alert follows from what all nodes report.
    ///
    /// The kind's settings must say `reports_faults`. Without a local directory, the fault also ends
    /// when the service is stopped or gets other settings, or when a poller leaves this node. So
    /// report it each time it is met, and `None` after a success, which also ends an alert from
    /// before a restart. A cluster gives no work to a node whose target has a fault while another
    /// has none, so a target must find out by itself that the fault is mended.
    pub fn report_service_fault(
        &self,
        role: ServiceRole,
        name: &SmolStr,
        fault: Option<ServiceFault>,
    ) {
        // An attempt can end after its target was stopped or removed.
        if fault.is_some() && !self.keeps_reports_of(role, name) {
            return;
        }
        let key = (role, name.clone());
        match &fault {
            Some(fault) => self.health().faults.insert(key, fault.clone()),
            None => self.health().faults.remove(&key),
        };
        match fault {
            _ if self.cluster().is_some() => self.note_source_fault(role, name, fault.is_some()),
            Some(fault) => self.raise_alert(AlertCause::cannot_work(role, name, &fault.text)),
            None => self.clear_alert(alert_kind(role), name),
        }
    }

    fn note_source_fault(&self, role: ServiceRole, name: &SmolStr, has_fault: bool) {
        // Without the lease, a node only looks at the folder, which shows few of the faults.
        if role == ServiceRole::Source && self.may_poll(name) {
            match has_fault {
                true => self.health().source_faults_at.insert(name.clone(), Instant::now()),
                false => self.health().source_faults_at.remove(name),
            };
        }
    }

    /// The fault that a target's open alert tells of, as after a restart. A node gets only its own.
    pub fn fault_behind_alert(&self, target: &str) -> Option<ServiceFault> {
        let open = self.system_alerts_where(|alert| {
            alert.kind == SystemAlertKind::TargetFailed
                && alert.subject == target
                && alert.closed_at.is_none()
        });
        let whole = &*open.first()?.text;
        let mut text = whole.split_once(CANNOT_WORK).map_or(whole, |(_, text)| text);
        if let Some(cluster) = self.cluster() {
            text = text.strip_suffix(&node_suffix(cluster.node()))?;
        }
        Some(ServiceFault { text: text.to_owned(), missing_mount: None })
    }
}
