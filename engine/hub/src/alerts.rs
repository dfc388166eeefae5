//! Raises, closes and saves the alerts about the hub itself.
//!
//! An alert comes about in one of two ways. Code that runs into a fault *reports* it with
//! [`Hub::raise_alert`], and ends it with [`Hub::clear_alert`]. What no event reports, such as free
//! disk space, is *polled* by the health monitor, which also saves the list.
//!
//! A cluster has one list. Any node reports to it, and the node that holds
//! [`Duty::Monitor`](crate::Duty::Monitor) polls for all.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use consign_control::{Collection, ONLY};
use consign_model::Time;

use crate::error::HubError;
use crate::hub::Hub;
use crate::state::{
    ActiveConfig, AlertCause, ConfigEntry, StoredAlerts, SystemAlert, SystemAlertKind,
};

/// False once the source, target or partner is gone, for then nothing would clear the alert.
pub(crate) fn still_applies(
    kind: SystemAlertKind,
    entry: &Option<ConfigEntry>,
    active: &ActiveConfig,
) -> bool {
    let config = &active.config;
    match entry {
        None => true,
        Some(ConfigEntry::Station(name)) => config.stations.contains_key(name),
        Some(ConfigEntry::Partner(name)) => config.partners.contains_key(name),
        Some(ConfigEntry::Target(name)) => config.targets.contains_key(name),
        Some(ConfigEntry::Source(name)) => config.sources.get(name).is_some_and(|source| {
            // While the hub stops, no source should run, and yet none has been mended.
            kind != SystemAlertKind::SourceFailed
                || active.is_draining
                || active.should_source_run(source)
        }),
    }
}

impl Hub {
    /// Opens an alert, or updates the text of the open one with this kind and subject. It does no
    /// I/O, so a shard may call it each time it meets the fault.
    ///
    /// The alert stays open, across restarts too, until it is cleared, or until its
    /// [entry](AlertCause::entry) leaves the configuration. `SourceFailed`
    /// also closes when a person stops the source.
    ///
    /// One entry has at most 100 open alerts of a kind, and only its first once the kind has 1,000.
    /// A cause that finds no room is dropped, so raise it again for as long as it lasts.
    pub fn raise_alert(&self, cause: AlertCause) {
        if !still_applies(cause.kind, &cause.entry, &self.0.active.load()) {
            return;
        }
        self.0.alerts.change(|list| {
            let alert = list.raise(cause, Time::now());
            if alert.is_some_and(|alert| !std::mem::replace(&mut alert.is_reported, true)) {
                list.is_unsaved = true;
            }
        });
    }

    /// Closes what [`Hub::raise_alert`] opened, if anything. While no alert of the kind is open it
    /// costs one atomic load, so it may be called for every message.
    pub fn clear_alert(&self, kind: SystemAlertKind, subject: &str) {
        if !self.0.alerts.is_any_open(kind) {
            return;
        }
        self.0.alerts.change(|list| {
            if list.find_open(kind, subject).is_some_and(|alert| alert.is_reported) {
                list.close(kind, subject, Time::now());
            }
        });
    }

    /// Lets a reporter find, after a restart, the alerts that it has yet to clear.
    pub fn open_alert_subjects(&self, kind: SystemAlertKind) -> Vec<String> {
        self.0.alerts.lock().open(kind).map(|alert| alert.subject.clone()).collect()
    }

    /// The open ones and the latest closed ones, oldest first.
    pub fn system_alerts(&self) -> Vec<SystemAlert> {
        self.system_alerts_where(|_| true)
    }

    /// As [`Hub::system_alerts`], without copying those that are not wanted.
    pub fn system_alerts_where(
        &self,
        is_wanted: impl Fn(&SystemAlert) -> bool,
    ) -> Vec<SystemAlert> {
        self.0.alerts.lock().select(|alert| !alert.is_provisional() && is_wanted(alert))
    }

    /// Returns how many of them were open and not acknowledged yet. Blocks until it is saved.
    pub fn acknowledge_system_alerts(
        &self,
        numbers: &BTreeSet<u64>,
        user: &str,
    ) -> Result<usize, HubError> {
        if self.cluster().is_some() {
            self.follow_alerts()?;
        }
        let count = self.0.alerts.change(|list| {
            let unseen = list.select(|alert| {
                numbers.contains(&alert.number)
                    && !alert.is_provisional()
                    && alert.closed_at.is_none()
                    && alert.acknowledged.is_none()
            });
            for alert in &unseen {
                if let Some(open) = list.find_open(alert.kind, &alert.subject) {
                    open.acknowledged = Some((user.to_owned(), Time::now().0));
                }
                list.is_unsaved = true;
            }
            unseen.len()
        });
        self.save_alerts().map(|()| count)
    }

    /// Takes all that polling has found: raises an alert for each new cause, and closes the polled
    /// alerts whose cause is gone and the reported ones that no longer apply.
    pub(crate) fn follow_causes(&self, causes: Vec<AlertCause>) {
        let (active, now) = (self.0.active.load(), Time::now());
        let found: BTreeSet<_> = causes.iter().map(|it| (it.kind, it.subject.as_str())).collect();
        let is_polled = |alert: &SystemAlert| {
            !alert.is_reported || (self.cluster().is_some() && alert.kind.is_about_a_service())
        };
        let is_over = |alert: &SystemAlert| match is_polled(alert) {
            false => !self.is_config_behind() && !still_applies(alert.kind, &alert.entry, &active),
            true => !found.contains(&(alert.kind, alert.subject.as_str())),
        };
        self.0.alerts.change(|list| list.close_where(is_over, now));
        self.0.alerts.change(|list| {
            for cause in causes {
                list.raise(cause, now);
            }
        });
    }

    /// Blocks until what has changed is saved. On a full disk the alerts still stand in memory,
    /// where they are needed most, and the next call tries again.
    pub fn save_alerts(&self) -> Result<(), HubError> {
        let alerts = &self.0.alerts;
        let mut has_failed = alerts.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let (base, stored) = {
            let mut list = alerts.lock();
            if !std::mem::take(&mut list.is_unsaved) && !*has_failed {
                return Ok(());
            }
            (list.base().to_vec(), list.to_stored())
        };
        let saved = match self.cluster() {
            Some(_) => self.merge_alerts(&base, stored.alerts()),
            None => self.control().put(Collection::SystemAlerts, ONLY, &stored).map_err(Into::into),
        };
        if let (Err(error), false) = (&saved, *has_failed) {
            tracing::error!("{error}; alerts that change now may be forgotten at a restart");
        }
        *has_failed = saved.is_err();
        saved
    }

    fn merge_alerts(&self, base: &[SystemAlert], local: &[SystemAlert]) -> Result<(), HubError> {
        let merge = |stored: &mut StoredAlerts| {
            stored.merge(base, local);
            stored.number_new_alerts();
            Ok::<_, HubError>(stored.clone())
        };
        let stored = self.control().update(Collection::SystemAlerts, ONLY, merge)?;
        self.0.alerts.change(|list| list.rebase(local, stored));
        Ok(())
    }

    /// Brings the other nodes' changes into this node's replica. It blocks.
    pub(crate) fn follow_alerts(&self) -> Result<(), HubError> {
        let alerts = &self.0.alerts;
        let _saving = alerts.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let stored: StoredAlerts =
            self.control().get(Collection::SystemAlerts, ONLY)?.unwrap_or_default();
        alerts.change(|list| {
            if stored.alerts() != list.base() {
                let base = list.base().to_vec();
                list.rebase(&base, stored);
            }
        });
        Ok(())
    }
}
