//! What the connection test of a source or target has found.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConnectionResult {
    Passed,
    /// It works, with a weaker promise.
    Warning,
    Failed,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConnectionCheck {
    /// Such as `connection`, `host_key` or `login`. Each type has its own steps.
    pub step: String,
    pub result: ConnectionResult,
    /// What was seen, and what to change.
    pub detail: String,
}

/// A value that would mend a failed check, and that only a person can decide to trust.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Offer {
    /// A key of the source or target, such as `host_key`.
    pub setting: String,
    /// For a host key, its fingerprint.
    pub value: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ConnectionTestReport {
    pub name: String,
    /// `source` or `target`.
    pub role: String,
    /// In a cluster, the node that has connected.
    pub node: Option<String>,
    /// Whether any check has.
    pub has_failed: bool,
    /// Those that the test has reached, in order.
    pub checks: Vec<ConnectionCheck>,
    pub offer: Option<Offer>,
}
