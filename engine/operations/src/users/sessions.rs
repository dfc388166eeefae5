//! Checking a password, starting and ending sessions, and changing one's own password.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Principal, Time};

use super::accounts::{Account, Accounts, StoredSession};
use super::secrets::{is_password, key_hash, new_key};
use crate::Operations;
use crate::error::Error;

pub const SESSION_LENGTH: Duration = Duration::from_hours(24);
/// A login beyond this ends the user's oldest session.
const SESSIONS_PER_USER_MAX: usize = 16;

/// One attempt to prove that someone is a user. An unknown name takes as long as a known one.
pub struct PasswordCheck {
    name: String,
    /// `None` if there is no such user.
    hash: Option<String>,
}

/// Proof that a user's password was given. It is void once that password changes.
pub struct VerifiedUser {
    name: String,
    hash: String,
}

impl PasswordCheck {
    pub fn new(ops: &Operations, name: &str) -> Result<PasswordCheck, Error> {
        let hash =
            ops.users.accounts.read()?.users.get(name).map(|user| user.password_hash.clone());
        Ok(PasswordCheck { name: name.into(), hash })
    }

    /// What to count wrong guesses under. A new password gives a new key, and so a fresh count.
    pub fn throttle_key(&self) -> String {
        key_hash(self.hash.as_ref().unwrap_or(&self.name))
    }

    pub async fn verify(
        self,
        ops: &Operations,
        password: String,
    ) -> Result<Option<VerifiedUser>, Error> {
        let PasswordCheck { name, hash } = self;
        let check = move || if is_password(&password, hash.as_deref()) { hash } else { None };
        Ok(ops.users.run_hash(check).await?.map(|hash| VerifiedUser { name, hash }))
    }
}

impl VerifiedUser {
    fn account<'a>(&self, accounts: &'a mut Accounts) -> Option<&'a mut Account> {
        accounts.users.get_mut(&self.name).filter(|user| user.password_hash == self.hash)
    }
}

pub fn user_of_token(ops: &Operations, token: &str) -> Result<Option<Principal>, Error> {
    ops.users.by_token(token)
}

pub fn user_of_session(ops: &Operations, key: &str) -> Result<Option<Principal>, Error> {
    ops.users.by_session(key)
}

/// Returns the user and the session's key, or `None` if the password has changed meanwhile.
pub async fn start_session(
    ops: &Arc<Operations>,
    verified: VerifiedUser,
) -> Result<Option<(Principal, String)>, Error> {
    let key = new_key()?;
    let now = consign_model::Time::now();
    let session = StoredSession { hash: key_hash(&key), expires_at: Time(now + SESSION_LENGTH) };
    ops.blocking(move |ops| {
        ops.users.accounts.update(|accounts| {
            let Some(user) = verified.account(accounts) else { return Ok(None) };
            user.sessions.push(session);
            user.sessions.drain(..user.sessions.len().saturating_sub(SESSIONS_PER_USER_MAX));
            user.last_login_at = Some(Time(now));
            Ok(Some((Principal { name: verified.name.into(), role: user.role }, key)))
        })
    })
    .await
}

pub async fn end_session(ops: &Arc<Operations>, user: Principal, key: &str) -> Result<(), Error> {
    let hash = key_hash(key);
    ops.blocking(move |ops| {
        ops.users.accounts.update(|accounts| {
            if let Some(user) = accounts.users.get_mut(user.name.as_str()) {
                user.sessions.retain(|session| session.hash != hash);
            }
            Ok(())
        })
    })
    .await
}

/// Ends all the user's sessions but `own_session`. `verified` is the result of checking the
/// current password.
pub async fn change_own_password(
    ops: &Arc<Operations>,
    verified: Option<VerifiedUser>,
    new_password: String,
    own_session: Option<&str>,
) -> Result<(), Error> {
    let wrong = || Error::in_field("current_password", "is wrong");
    let verified = verified.ok_or_else(wrong)?;
    let hash = ops.users.hash_new_password("new_password", new_password).await?;
    let own = own_session.map(key_hash);
    ops.blocking(move |ops| {
        ops.users.accounts.update(|accounts| {
            let user = verified.account(accounts).ok_or_else(wrong)?;
            user.password_hash = hash;
            user.sessions.retain(|session| Some(&session.hash) == own.as_ref());
            Ok::<_, Error>(())
        })?;
        ops.audit.record(&verified.name, "password_changed", &verified.name, Vec::new());
        Ok(())
    })
    .await
}
