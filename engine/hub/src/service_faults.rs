//! Faults that keep a running source or target from working, such as a share that is missing.

use consign_model::SmolStr;

use crate::hub::Hub;
use crate::state::{
    AlertCause, ConfigEntry, ServiceFault, ServiceRole, SystemAlert, SystemAlertKind,
};

impl ServiceFault {
    /// The fault that raised an alert, before a restart.
    pub fn of_alert(alert: &SystemAlert) -> Self {
        let text = alert.text.split_once(CANNOT_WORK).map_or(&*alert.text, |(_, text)| text);
        Self { text: text.to_owned(), missing_mount: None }
    }
}

const CANNOT_WORK: &str = " cannot work: ";

fn alert_kind(role: ServiceRole) -> SystemAlertKind {
    match role {
        ServiceRole::Source => SystemAlertKind::SourceFailed,
        ServiceRole::Target => SystemAlertKind::TargetFailed,
    }
}

impl Hub {
    /// Shows the service as failed and raises its alert, or with `None` ends both. The hub stays
    /// ready either way.
    pub fn report_service_fault(
        &self,
        role: ServiceRole,
        name: &SmolStr,
        fault: Option<ServiceFault>,
    ) {
        let (kind, key) = (alert_kind(role), (role, name.clone()));
        let Some(fault) = fault else {
            self.health().faults.remove(&key);
            return self.clear_alert(kind, name);
        };
        let target = (role == ServiceRole::Target).then(|| name.to_string());
        let text = format!("{} {name}{CANNOT_WORK}{}", role.name(), fault.text);
        self.health().faults.insert(key, fault);
        let entry = Some(ConfigEntry::service(role, name));
        self.raise_alert(AlertCause { kind, subject: name.to_string(), entry, target, text });
    }

    /// Drops what was reported of services that have no directory any more, and the held files of
    /// pollers that are stopped, since nothing else would.
    pub(crate) fn drop_outdated_reports(&self) {
        let has_directory = |role, name: &str| self.directory_of(role, name).is_some();
        let active = self.0.active.load();
        let is_polling = |name: &str| {
            let source = active.config.sources.get(name);
            has_directory(ServiceRole::Source, name)
                && source.is_some_and(|source| active.should_source_run(source))
        };
        let mut health = self.health();
        health.faults.retain(|(role, name), _| match role {
            ServiceRole::Source => is_polling(name),
            ServiceRole::Target => has_directory(*role, name),
        });
        health.held_files.retain(|name, _| is_polling(name));
        drop(health);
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
