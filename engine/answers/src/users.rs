//! Users, roles, sessions, tokens and the audit list.

use consign_model::SmolStr;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    /// Counts from 1.
    pub number: u64,
    pub at: Time,
    pub user: String,
    /// Such as `config_changed`, `service_stopped`, `user_added` or `token_revoked`.
    pub action: String,
    /// The name of what was changed.
    pub subject: String,
    /// For the configuration, the keys that changed; never their values.
    pub details: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: String,
    pub role: Role,
    pub created_at: Time,
    pub last_login_at: Option<Time>,
    /// Changes with the role or the password. Send it as `If-Match` to overwrite nobody's change.
    pub revision: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Token {
    /// The history shows it as `token:NAME`.
    pub name: String,
    pub role: Role,
    pub created_at: Time,
    pub created_by: String,
    /// The secret. Only the answer that makes it has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Session {
    /// Null without a valid cookie or token.
    pub user: Option<Principal>,
}

/// Each may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reads `/metrics` and nothing else.
    Metrics,
    Viewer,
    Operator,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Metrics => "metrics",
            Role::Viewer => "viewer",
            Role::Operator => "operator",
            Role::Admin => "admin",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Principal {
    /// As the history shows it.
    #[schema(value_type = String)]
    #[serde(serialize_with = "str::serialize", deserialize_with = "from_string")]
    pub name: SmolStr,
    pub role: Role,
}

fn from_string<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SmolStr, D::Error> {
    String::deserialize(deserializer).map(SmolStr::from)
}
