//! Users, roles, sessions and tokens.

use consign_model::SmolStr;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::values::Time;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct User {
    /// That of a user of single sign-on starts with `sso:`. Such a user is listed while logged in.
    pub name: String,
    pub role: Role,
    /// The partners that the user is limited to, each by name or as `tag:NAME`. Null is all.
    pub partners: Option<Vec<String>>,
    pub created_at: Time,
    pub last_login_at: Option<Time>,
    /// Changes with the role, the partners or the password. Send it as `If-Match` to overwrite
    /// nobody's change.
    pub revision: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Token {
    /// The history shows it as `token:NAME`.
    pub name: String,
    pub role: Role,
    /// The partners that it is limited to, each by name or as `tag:NAME`. Null is all.
    pub partners: Option<Vec<String>>,
    /// The mailboxes that it is limited to. Null is all.
    pub mailboxes: Option<Vec<String>>,
    pub created_at: Time,
    pub created_by: String,
    pub expires_at: Option<Time>,
    /// It may be up to a minute behind.
    pub last_used_at: Option<Time>,
    /// The client's address at that time.
    pub last_used_from: Option<String>,
    /// The secret. Only the answer that makes it has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Session {
    /// Null without a valid cookie or token.
    pub user: Option<Principal>,
    /// Present if the hub has single sign-on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_single_sign_on: bool,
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
    /// Present if they are limited to these partners, each by name or as `tag:NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partners: Option<Vec<String>>,
    /// Present if they are limited to these mailboxes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mailboxes: Option<Vec<String>>,
    /// Present while the user has the password that the first start printed, and may only change it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_change_password: bool,
}

impl Principal {
    /// One without a scope.
    pub fn new(name: impl Into<SmolStr>, role: Role) -> Principal {
        let name = name.into();
        Principal { name, role, partners: None, mailboxes: None, must_change_password: false }
    }
}

fn from_string<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SmolStr, D::Error> {
    String::deserialize(deserializer).map(SmolStr::from)
}
