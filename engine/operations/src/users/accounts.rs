//! What is stored of users, their sessions, and API tokens.

use std::collections::BTreeMap;

use consign_answers::{Role, Time};
use serde::{Deserialize, Serialize};

/// The first user, for whom `CONSIGN_ADMIN_TOKEN` also stands.
pub const ADMIN: &str = "admin";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Accounts {
    pub users: BTreeMap<String, Account>,
    pub tokens: BTreeMap<String, StoredToken>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Account {
    pub role: Role,
    pub password_hash: String,
    pub created_at: Time,
    pub last_login_at: Option<Time>,
    /// Oldest first.
    pub sessions: Vec<StoredSession>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredSession {
    pub hash: String,
    pub expires_at: Time,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredToken {
    pub role: Role,
    pub hash: String,
    pub created_at: Time,
    pub created_by: String,
}

impl Account {
    pub fn new(role: Role, password_hash: String) -> Account {
        let created_at = Time(consign_model::Time::now());
        Account { role, password_hash, created_at, last_login_at: None, sessions: Vec::new() }
    }

    /// Whoever knew the old password is logged out.
    pub fn set_password(&mut self, hash: String) {
        self.password_hash = hash;
        self.sessions.clear();
    }
}
