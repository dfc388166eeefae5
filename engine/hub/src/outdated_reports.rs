//! Drops the faults and held files that no connector will end, after a change of the configuration,
//! the switches or the leases.

use consign_config::Config;
use consign_core::Rules;
use consign_model::SmolStr;

use crate::hub::Hub;
use crate::state::{ConfigEntry, ServiceRole, SystemAlert, SystemAlertKind};

impl Hub {
    /// A local directory is watched even while its target is stopped. A server is not.
    pub(crate) fn keeps_reports_of(&self, role: ServiceRole, name: &str) -> bool {
        let active = self.0.active.load();
        let config = &active.config;
        let found = match role {
            ServiceRole::Source => config
                .sources
                .get(name)
                .map(|it| (it.settings.reports_faults(), active.should_source_run(it))),
            ServiceRole::Target => config
                .targets
                .get(name)
                .map(|it| (it.settings.reports_faults(), active.should_target_run(it))),
        };
        // While the hub stops, nothing should run, and yet nothing has been mended.
        found.is_some_and(|(reports_faults, should_run)| {
            reports_faults && (should_run || active.is_draining || self.has_directory(role, name))
        })
    }

    fn has_directory(&self, role: ServiceRole, name: &str) -> bool {
        self.directory_of(role, name).is_some()
    }

    /// A connector with a local directory looks at it at once, and so replaces its own reports.
    fn reports_still_apply(&self, before: &Config, role: ServiceRole, name: &str) -> bool {
        let now = self.config();
        let is_unchanged = match role {
            ServiceRole::Source => before.sources.get(name).is_none_or(|old| {
                now.sources.get(name).is_some_and(|new| new.settings == old.settings)
            }),
            ServiceRole::Target => before.targets.get(name).is_none_or(|old| {
                now.targets.get(name).is_some_and(|new| new.settings == old.settings)
            }),
        };
        self.keeps_reports_of(role, name) && (is_unchanged || self.has_directory(role, name))
    }

    /// `before` is the configuration that was in force until now.
    pub(crate) fn drop_outdated_reports(&self, before: &Config) {
        let active = self.0.active.load();
        let is_watched = |role, name: &str| {
            let source = active.config.sources.get(name);
            let should_run = source.is_some_and(|source| active.should_source_run(source));
            self.reports_still_apply(before, role, name)
                && !self.is_tied_elsewhere(role, name)
                && (role == ServiceRole::Target || should_run)
        };
        let is_here = |name: &SmolStr| {
            active.config.sources.get(name).is_none_or(|source| self.is_source_here(source))
        };
        let mut health = self.health();
        // Every node watches a poller's directory, but only the one that polls talks to its server.
        health.faults.retain(|&(role, ref name), _| {
            is_watched(role, name)
                && (role == ServiceRole::Target || self.has_directory(role, name) || is_here(name))
        });
        health.source_faults_at.retain(|name, _| is_watched(ServiceRole::Source, name));
        health.folders.retain(|(role, name), it| self.must_share(*role, name, &it.directory));
        health
            .held_files
            .retain(|name, _| is_watched(ServiceRole::Source, name) && self.may_poll(name));
        health.troubled_sources.retain(|name, _| is_here(name));
        // A mailbox makes no attempt that could clear the trouble of its target's earlier type.
        health.troubled_queues.retain(|queue, _| !active.queue(queue).is_mailbox);
        drop(health);
        if !self.is_config_behind() {
            self.clear_outdated_alerts(before);
        }
    }

    fn clear_outdated_alerts(&self, before: &Config) {
        let is_outdated = |alert: &SystemAlert| {
            use SystemAlertKind::{FileHeld, SourceFailed, TargetFailed};
            match (alert.kind, &alert.entry) {
                _ if alert.closed_at.is_some() => false,
                (FileHeld | SourceFailed, Some(ConfigEntry::Source(name))) => {
                    !self.reports_still_apply(before, ServiceRole::Source, name)
                }
                (TargetFailed, Some(ConfigEntry::Target(name))) => {
                    !self.reports_still_apply(before, ServiceRole::Target, name)
                }
                _ => false,
            }
        };
        for alert in self.system_alerts_where(is_outdated) {
            self.clear_alert(alert.kind, &alert.subject);
        }
    }
}
