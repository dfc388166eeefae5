//! Faults that keep a running source or target from working, such as a share that is missing.

use std::time::Instant;

use consign_core::Rules;
use consign_model::SmolStr;

use crate::hub::Hub;
use crate::state::{
    AlertCause, ConfigEntry, ServiceFault, ServiceRole, SystemAlert, SystemAlertKind,
};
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
    pub fn report_service_fault(
        &self,
        role: ServiceRole,
        name: &SmolStr,
        fault: Option<ServiceFault>,
    ) {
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

    /// Drops what was reported of services that have no directory here any more, and the held files
    /// of pollers that do not run here, since nothing else would.
    pub(crate) fn drop_outdated_reports(&self) {
        let has_directory = |role, name: &str| self.directory_of(role, name).is_some();
        let active = self.0.active.load();
        let is_watched = |role, name: &str| {
            let source = active.config.sources.get(name);
            let should_run = source.is_some_and(|source| active.should_source_run(source));
            has_directory(role, name)
                && !self.is_tied_elsewhere(role, name)
                && (role == ServiceRole::Target || should_run)
        };
        let mut health = self.health();
        health.faults.retain(|(role, name), _| is_watched(*role, name));
        health.source_faults_at.retain(|name, _| is_watched(ServiceRole::Source, name));
        health.folders.retain(|(role, name), it| self.must_share(*role, name, &it.directory));
        health
            .held_files
            .retain(|name, _| is_watched(ServiceRole::Source, name) && self.may_poll(name));
        health.troubled_sources.retain(|name, _| {
            active.config.sources.get(name).is_none_or(|source| self.is_source_here(source))
        });
        // A mailbox makes no attempt that could clear the trouble of its target's earlier type.
        health.troubled_queues.retain(|queue, _| !active.queue(queue).is_mailbox);
        drop(health);
        if self.is_config_behind() {
            return;
        }
        let is_outdated = |alert: &SystemAlert| {
            use SystemAlertKind::{FileHeld, SourceFailed, TargetFailed};
            match (alert.kind, &alert.entry) {
                _ if alert.closed_at.is_some() => false,
                (FileHeld | SourceFailed, Some(ConfigEntry::Source(name))) => {
                    !has_directory(ServiceRole::Source, name)
                }
                (TargetFailed, Some(ConfigEntry::Target(name))) => {
                    !has_directory(ServiceRole::Target, name)
                }
                _ => false,
            }
        };
        for alert in self.system_alerts_where(is_outdated) {
            self.clear_alert(alert.kind, &alert.subject);
        }
    }
}
