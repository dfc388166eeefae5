//! The audit list.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AuditKind {
    /// To the configuration, a service, a user or a token.
    Change,
    /// A login, or a failed one.
    Login,
    /// Of content, evidence or an export.
    Read,
}

impl AuditKind {
    pub fn name(self) -> &'static str {
        match self {
            AuditKind::Change => "change",
            AuditKind::Login => "login",
            AuditKind::Read => "read",
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    /// Counts from 1.
    pub number: u64,
    pub at: Time,
    pub kind: AuditKind,
    /// Empty if a failed login has named nobody who is known.
    pub user: String,
    /// The client's. Null for what was not asked for over the network.
    pub address: Option<String>,
    /// Such as `config_changed`, `login_failed` or `content_read`.
    pub action: String,
    /// The name or the ID of what was changed or read.
    pub subject: String,
    /// For the configuration, the keys that changed; never their values.
    pub details: Vec<String>,
}
