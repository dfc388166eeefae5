//! What is stored of users, their sessions, and API tokens.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use consign_answers::{Principal, Role, Time};
use serde::{Deserialize, Serialize};

use super::secrets::key_hash;

/// The first user, for whom `CONSIGN_ADMIN_TOKEN` also stands.
pub const ADMIN: &str = "admin";
/// Before a token's name, where a user's could stand.
pub(crate) const TOKEN_PREFIX: &str = "token:";
/// A login beyond this ends the user's oldest session.
const SESSIONS_PER_USER_MAX: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Accounts {
    pub users: BTreeMap<String, Account>,
    pub tokens: BTreeMap<String, StoredToken>,
    /// The users of single sign-on who may have a session, by the provider's subject.
    #[serde(default)]
    pub provider_users: BTreeMap<String, ProviderUser>,
    /// Those of the ID tokens that have been used, each until that token ends.
    #[serde(default)]
    pub used_nonces: BTreeMap<String, Time>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Account {
    pub role: Role,
    pub partners: Option<Vec<String>>,
    pub password_hash: String,
    #[serde(default)]
    pub must_change_password: bool,
    pub created_at: Time,
    pub last_login_at: Option<Time>,
    pub sessions: Sessions,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ProviderUser {
    pub name: String,
    pub issuer: String,
    /// Those of the latest login that the configuration listed then. What they give is looked up for
    /// each request.
    pub groups: Vec<String>,
    pub created_at: Time,
    pub last_login_at: Time,
    pub sessions: Sessions,
}

/// Oldest first.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Sessions(Vec<StoredSession>);

#[derive(Serialize, Deserialize)]
struct StoredSession {
    hash: String,
    expires_at: Time,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredToken {
    pub role: Role,
    pub partners: Option<Vec<String>>,
    pub mailboxes: Option<Vec<String>>,
    pub hash: String,
    pub created_at: Time,
    pub created_by: String,
    pub expires_at: Option<Time>,
    pub last_use: Option<TokenUse>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TokenUse {
    pub at: Time,
    pub from: Option<IpAddr>,
}

impl Account {
    pub fn new(role: Role, password_hash: String) -> Account {
        Account {
            role,
            partners: None,
            password_hash,
            must_change_password: false,
            created_at: Time(consign_model::Time::now()),
            last_login_at: None,
            sessions: Sessions::default(),
        }
    }

    /// Whoever knew the old password is logged out, but for the session with the hash `kept`.
    pub fn set_password(&mut self, hash: String, kept: Option<&str>) {
        self.password_hash = hash;
        self.must_change_password = false;
        self.sessions.0.retain(|session| Some(session.hash.as_str()) == kept);
    }

    pub fn principal(&self, name: &str) -> Principal {
        Principal {
            partners: self.partners.clone(),
            must_change_password: self.must_change_password,
            ..Principal::new(name, self.role)
        }
    }
}

impl Sessions {
    pub fn start(&mut self, key: &str, length: Duration) {
        let expires_at = Time(consign_model::Time::now() + length);
        self.0.push(StoredSession { hash: key_hash(key), expires_at });
        self.0.drain(..self.0.len().saturating_sub(SESSIONS_PER_USER_MAX));
    }

    pub fn end(&mut self, hash: &str) {
        self.0.retain(|session| session.hash != hash);
    }

    /// The hashes of those that have not expired.
    pub fn open(&self, now: consign_model::Time) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |it| it.expires_at.0 > now).map(|it| it.hash.as_str())
    }
}

impl StoredToken {
    pub fn has_expired(&self, now: consign_model::Time) -> bool {
        self.expires_at.is_some_and(|end| end.0 <= now)
    }

    pub fn principal(&self, name: &str) -> Principal {
        Principal {
            partners: self.partners.clone(),
            mailboxes: self.mailboxes.clone(),
            ..Principal::new(format!("{TOKEN_PREFIX}{name}"), self.role)
        }
    }
}
