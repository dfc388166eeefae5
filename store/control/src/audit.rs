//! An entry of the audit list.

use std::net::IpAddr;

use consign_model::Time;

/// Stores keep the number, so new kinds go at the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AuditKind {
    /// To the configuration, a service, a user or a token. These are never removed.
    Change,
    /// A login, or a failed one.
    Login,
    /// Of content, evidence or an export.
    Read,
}

impl AuditKind {
    pub const ALL: [AuditKind; 3] = [Self::Change, Self::Login, Self::Read];
    /// The kinds that have a retention.
    pub const EXPIRING: [AuditKind; 2] = [Self::Login, Self::Read];
}

/// Who did what. What is done to a message is in that message's history instead.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditRecord {
    pub at: Time,
    pub kind: AuditKind,
    /// Empty if a failed login has named nobody who is known.
    pub user: String,
    /// `None` for what was not asked for over the network.
    pub address: Option<IpAddr>,
    pub action: String,
    pub subject: String,
    pub details: Vec<String>,
}

impl AuditRecord {
    /// One of now, without an address or details.
    pub fn new(kind: AuditKind, user: &str, action: &str, subject: &str) -> AuditRecord {
        AuditRecord {
            at: Time::now(),
            kind,
            user: user.into(),
            address: None,
            action: action.into(),
            subject: subject.into(),
            details: Vec::new(),
        }
    }
}
