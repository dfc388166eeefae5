//! An alert about the hub itself. Those about a message are part of its state.

use consign_model::SmolStr;
use serde::{Deserialize, Serialize};

use super::alert_kind::SystemAlertKind;
use super::switches::ServiceRole;

/// One named entry of the configuration.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConfigEntry {
    Station(SmolStr),
    Partner(SmolStr),
    Source(SmolStr),
    Target(SmolStr),
}

impl ConfigEntry {
    pub fn service(role: ServiceRole, name: &SmolStr) -> ConfigEntry {
        match role {
            ServiceRole::Source => ConfigEntry::Source(name.clone()),
            ServiceRole::Target => ConfigEntry::Target(name.clone()),
        }
    }
}

/// Times are in milliseconds since the Unix epoch, as in [`consign_model::Time`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SystemAlert {
    /// Counts from 1 and is never reused.
    pub number: u64,
    pub kind: SystemAlertKind,
    /// With the kind, tells one cause from another.
    pub subject: String,
    #[serde(default)]
    pub entry: Option<ConfigEntry>,
    /// The target it concerns, whose addresses get the notice.
    pub target: Option<String>,
    /// Follows its cause for as long as the alert is open.
    pub text: String,
    pub raised_at: u64,
    pub acknowledged: Option<(String, u64)>,
    pub closed_at: Option<u64>,
    /// It stays open until it is cleared, whatever polling finds.
    #[serde(default)]
    pub(crate) is_reported: bool,
}

/// Something that is wrong now.
#[derive(Debug, Clone)]
pub struct AlertCause {
    pub kind: SystemAlertKind,
    /// With the kind, tells one cause from another. Such as `outbox/order.edi`.
    pub subject: String,
    /// What it is about. Once that leaves the configuration, the alert closes.
    pub entry: Option<ConfigEntry>,
    /// The target whose addresses get the notice, instead of the system's.
    pub target: Option<String>,
    /// The cause and the remedy. Every user can read it, so it must hold no secret.
    pub text: String,
}

impl AlertCause {
    pub fn new(kind: SystemAlertKind, subject: impl Into<String>, text: String) -> AlertCause {
        AlertCause { kind, subject: subject.into(), entry: None, target: None, text }
    }

    pub fn about(self, entry: ConfigEntry) -> AlertCause {
        AlertCause { entry: Some(entry), ..self }
    }
}
