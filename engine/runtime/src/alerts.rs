//! Alerts about the hub itself. Those about a message are part of its state.

use std::sync::{MutexGuard, PoisonError};

use consign_core::Rejection;
use consign_log::Time;
use serde::{Deserialize, Serialize};

use crate::small_file::write_json;
use crate::{Hub, HubError};

pub(crate) const ALERTS_FILE: &str = "alerts.json";
const CLOSED_ALERTS_MAX: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SystemAlertKind {
    CertificateExpiring,
    DiskLow,
    PartnerDown,
    SourceFailed,
}

impl SystemAlertKind {
    pub const ALL: &[Self] =
        &[Self::CertificateExpiring, Self::DiskLow, Self::PartnerDown, Self::SourceFailed];

    pub fn name(self) -> &'static str {
        match self {
            Self::CertificateExpiring => "certificate_expiring",
            Self::DiskLow => "disk_low",
            Self::PartnerDown => "partner_down",
            Self::SourceFailed => "source_failed",
        }
    }
}

/// Times are in milliseconds since the Unix epoch, as in [`Time`].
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
}

/// Something that is wrong now.
pub(crate) struct Cause {
    pub kind: SystemAlertKind,
    pub subject: String,
    pub target: Option<String>,
    pub text: String,
}

/// Oldest first.
#[derive(Default, Clone, Serialize, Deserialize)]
pub(crate) struct SystemAlerts {
    last_number: u64,
    alerts: Vec<SystemAlert>,
}

impl SystemAlerts {
    /// Raises an alert for each new cause and closes those whose cause is gone. Says whether it did.
    fn follow(&mut self, mut causes: Vec<Cause>, now: Time) -> bool {
        let mut has_changed = false;
        for alert in self.alerts.iter_mut().filter(|alert| alert.closed_at.is_none()) {
            match causes
                .iter()
                .position(|cause| (cause.kind, &cause.subject) == (alert.kind, &alert.subject))
            {
                Some(at) => alert.text = causes.remove(at).text,
                None => (alert.closed_at, has_changed) = (Some(now.0), true),
            }
        }
        for Cause { kind, subject, target, text } in causes {
            tracing::warn!(alert = kind.name(), "{text}");
            (self.last_number, has_changed) = (self.last_number + 1, true);
            let (number, raised_at) = (self.last_number, now.0);
            self.alerts.push(SystemAlert {
                number,
                kind,
                subject,
                target,
                text,
                raised_at,
                acknowledged: None,
                closed_at: None,
            });
        }
        let closed = self.alerts.iter().filter(|alert| alert.closed_at.is_some()).count();
        let excess = closed.saturating_sub(CLOSED_ALERTS_MAX);
        self.alerts.extract_if(.., |alert| alert.closed_at.is_some()).take(excess).for_each(drop);
        has_changed
    }
}

impl Hub {
    fn alerts(&self) -> MutexGuard<'_, SystemAlerts> {
        self.0.alerts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn save_alerts(&self, alerts: &SystemAlerts) -> Result<(), HubError> {
        let saved = write_json(&self.data().path().join(ALERTS_FILE), alerts);
        saved.map_err(|cause| HubError::Save { file: ALERTS_FILE, cause })
    }

    /// The open ones and the latest closed ones, oldest first.
    pub fn system_alerts(&self) -> Vec<SystemAlert> {
        self.alerts().alerts.clone()
    }

    /// Blocks until it is saved.
    pub fn acknowledge_system_alert(&self, number: u64, user: &str) -> Result<(), HubError> {
        let mut alerts = self.alerts();
        let alert = alerts.alerts.iter_mut().find(|alert| alert.number == number);
        let alert = alert
            .ok_or_else(|| Rejection::NotFound(format!("there is no system alert {number}")))?;
        if alert.closed_at.is_some() {
            return Err(Rejection::Conflict("the alert is closed: its cause is gone".into()).into());
        }
        alert.acknowledged.get_or_insert((user.to_owned(), crate::now().0));
        self.save_alerts(&alerts)
    }

    pub(crate) fn follow_causes(&self, causes: Vec<Cause>) {
        let mut alerts = self.alerts();
        // On a full disk the alert still stands in memory, where it is needed most.
        if alerts.follow(causes, crate::now())
            && let Err(error) = self.save_alerts(&alerts)
        {
            tracing::error!("{error}");
        }
    }
}
