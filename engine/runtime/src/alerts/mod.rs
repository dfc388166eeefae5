//! Alerts about the hub itself. Those about a message are part of its state.
//!
//! An alert comes about in one of two ways. Code that runs into a fault *reports* it with
//! [`Hub::raise_alert`], and ends it with [`Hub::clear_alert`]. What no event reports, such as free
//! disk space, is *polled* by the keeper's thread, which also saves the list.

mod kind;
mod list;
mod partner_down;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use consign_config::Section;
use consign_core::QueueKey;
use serde::{Deserialize, Serialize};

use crate::small_file::write_json;
use crate::view::View;
use crate::{Hub, HubError};
pub use kind::SystemAlertKind;
use list::AlertList;
pub(crate) use list::StoredAlerts;
pub use partner_down::has_other_side;

pub(crate) const ALERTS_FILE: &str = "alerts.json";

/// Times are in milliseconds since the Unix epoch, as in [`consign_log::Time`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SystemAlert {
    /// Counts from 1 and is never reused.
    pub number: u64,
    pub kind: SystemAlertKind,
    /// With the kind, tells one cause from another.
    pub subject: String,
    /// The target it concerns, whose addresses get the notice.
    pub target: Option<String>,
    /// Follows its cause for as long as the alert is open.
    pub text: String,
    pub raised_at: u64,
    pub acknowledged: Option<(String, u64)>,
    pub closed_at: Option<u64>,
    /// It stays open until it is cleared, whatever polling finds.
    #[serde(default)]
    is_reported: bool,
}

impl SystemAlert {
    /// The section of the configuration, and the entry in it, that the alert is about.
    pub fn entry(&self) -> Option<(Section, &str)> {
        let subject = self.subject.as_str();
        match self.kind {
            SystemAlertKind::FileHeld | SystemAlertKind::SourceFailed => {
                Some((Section::Sources, owner(subject)))
            }
            SystemAlertKind::TargetFailed => Some((Section::Targets, owner(subject))),
            SystemAlertKind::PartnerRefused => Some((Section::Partners, owner(subject))),
            SystemAlertKind::PartnerDown => {
                let target = self.target.as_deref();
                match QueueKey::partner_in(subject, target.unwrap_or_default()) {
                    Some(partner) => Some((Section::Partners, partner)),
                    None => Some((Section::Targets, target?)),
                }
            }
            // Its subject is the role, the name, a fingerprint and a number of days.
            SystemAlertKind::CertificateExpiring => {
                match subject.rsplitn(3, ' ').last()?.split_once(' ')? {
                    ("station", name) => Some((Section::Stations, name)),
                    (_, name) => Some((Section::Partners, name)),
                }
            }
            SystemAlertKind::ConfigRefused
            | SystemAlertKind::DiskLow
            | SystemAlertKind::NoticeFailed
            | SystemAlertKind::RestoreHeld
            | SystemAlertKind::RetentionBlocked => None,
        }
    }
}

/// Something that is wrong now.
#[derive(Debug, Clone)]
pub struct Cause {
    pub kind: SystemAlertKind,
    /// `NAME` or `NAME/DETAIL`, such as `outbox/order.edi`. `NAME` is the configured name of the
    /// source (for `SourceFailed` and `FileHeld`), the target (`TargetFailed`) or the partner
    /// (`PartnerRefused`) that the alert is about. Such names have no slash.
    pub subject: String,
    /// The target whose addresses get the notice, instead of the system's.
    pub target: Option<String>,
    /// The cause and the remedy. Every user can read it, so it must hold no secret.
    pub text: String,
}

/// The `NAME` of a subject.
fn owner(subject: &str) -> &str {
    subject.split_once('/').map_or(subject, |(name, _)| name)
}

/// False once the source, target or partner is gone, for then nothing would clear the alert.
fn still_applies(kind: SystemAlertKind, subject: &str, view: &View) -> bool {
    let (name, config) = (owner(subject), &view.config);
    match kind {
        SystemAlertKind::FileHeld => config.sources.contains_key(name),
        SystemAlertKind::SourceFailed => config.sources.get(name).is_some_and(|source| {
            // While the hub stops, no source should run, and yet none has been mended.
            view.is_draining || view.should_run(name, source.enabled)
        }),
        SystemAlertKind::TargetFailed => config.targets.contains_key(name),
        SystemAlertKind::PartnerRefused => config.partners.contains_key(name),
        SystemAlertKind::CertificateExpiring
        | SystemAlertKind::ConfigRefused
        | SystemAlertKind::DiskLow
        | SystemAlertKind::NoticeFailed
        | SystemAlertKind::PartnerDown
        | SystemAlertKind::RestoreHeld
        | SystemAlertKind::RetentionBlocked => true,
    }
}

pub(crate) struct SystemAlerts {
    /// Never held during I/O, since shards take it.
    list: Mutex<AlertList>,
    /// A bit for each kind that has an open alert, so that clearing nothing takes no lock.
    open_kinds: AtomicU32,
    /// Keeps an older list from being written over a newer one. True after a failed write.
    saving: Mutex<bool>,
}

fn bit(kind: SystemAlertKind) -> u32 {
    1 << kind as u32
}

impl SystemAlerts {
    pub fn new(stored: StoredAlerts) -> SystemAlerts {
        let alerts = SystemAlerts {
            list: Mutex::new(stored.into()),
            open_kinds: AtomicU32::new(0),
            saving: Mutex::new(false),
        };
        alerts.change(|_| ());
        alerts
    }

    fn lock(&self) -> MutexGuard<'_, AlertList> {
        self.list.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<T>(&self, change: impl FnOnce(&mut AlertList) -> T) -> T {
        let mut list = self.lock();
        let result = change(&mut list);
        let open = SystemAlertKind::ALL.iter().filter(|&&kind| list.open(kind).len() > 0);
        self.open_kinds.store(open.map(|&kind| bit(kind)).sum(), Ordering::Release);
        result
    }
}

impl Hub {
    /// Opens an alert, or updates the text of the open one with this kind and subject. It does no
    /// I/O, so a shard may call it each time it meets the fault.
    ///
    /// The alert stays open, across restarts too, until it is cleared, or until the source, target
    /// or partner that its [subject](Cause::subject) names leaves the configuration. `SourceFailed`
    /// also closes when a person stops the source.
    ///
    /// One name has at most 100 open alerts of a kind, and only its first once the kind has 1,000.
    /// A cause that finds no room is dropped, so raise it again for as long as it lasts.
    pub fn raise_alert(&self, cause: Cause) {
        if !still_applies(cause.kind, &cause.subject, &self.0.view.load()) {
            return;
        }
        self.0.alerts.change(|list| {
            let alert = list.raise(cause, crate::now());
            if alert.is_some_and(|alert| !std::mem::replace(&mut alert.is_reported, true)) {
                list.is_unsaved = true;
            }
        });
    }

    /// Closes what [`Hub::raise_alert`] opened, if anything. While no alert of the kind is open it
    /// costs one atomic load, so it may be called for every message.
    pub fn clear_alert(&self, kind: SystemAlertKind, subject: &str) {
        if self.0.alerts.open_kinds.load(Ordering::Acquire) & bit(kind) == 0 {
            return;
        }
        self.0.alerts.change(|list| {
            if list.find_open(kind, subject).is_some_and(|alert| alert.is_reported) {
                list.close(kind, subject, crate::now());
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
        self.0.alerts.lock().select(is_wanted)
    }

    /// Returns how many of them were open and not acknowledged yet. Blocks until it is saved.
    pub fn acknowledge_system_alerts(
        &self,
        numbers: &BTreeSet<u64>,
        user: &str,
    ) -> Result<usize, HubError> {
        let count = self.0.alerts.change(|list| {
            let unseen = list.select(|alert| {
                numbers.contains(&alert.number)
                    && alert.closed_at.is_none()
                    && alert.acknowledged.is_none()
            });
            for alert in &unseen {
                if let Some(open) = list.find_open(alert.kind, &alert.subject) {
                    open.acknowledged = Some((user.to_owned(), crate::now().0));
                }
                list.is_unsaved = true;
            }
            unseen.len()
        });
        self.save_alerts().map(|()| count)
    }

    /// Takes all that polling has found: raises an alert for each new cause, and closes the polled
    /// alerts whose cause is gone and the reported ones that no longer apply.
    pub(crate) fn follow_causes(&self, causes: Vec<Cause>) {
        let (view, now) = (self.0.view.load(), crate::now());
        let found: BTreeSet<_> = causes.iter().map(|it| (it.kind, it.subject.as_str())).collect();
        let is_over = |alert: &SystemAlert| match alert.is_reported {
            true => !still_applies(alert.kind, &alert.subject, &view),
            false => !found.contains(&(alert.kind, alert.subject.as_str())),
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
        let stored = {
            let mut list = alerts.lock();
            if !std::mem::take(&mut list.is_unsaved) && !*has_failed {
                return Ok(());
            }
            list.to_stored()
        };
        let saved = write_json(&self.data().path().join(ALERTS_FILE), &stored);
        let saved = saved.map_err(|cause| HubError::Save { file: ALERTS_FILE, cause });
        if let (Err(error), false) = (&saved, *has_failed) {
            tracing::error!("{error}; alerts that change now may be forgotten at a restart");
        }
        *has_failed = saved.is_err();
        saved
    }
}
