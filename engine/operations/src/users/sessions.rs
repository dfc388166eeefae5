//! Checking a password, starting and ending sessions, and changing one's own password.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Principal, Time};
use consign_control::{AuditKind, AuditRecord};

use super::accounts::{Account, Accounts, Sessions};
use super::secrets::{is_password, key_hash, new_key};
use crate::Operations;
use crate::error::Error;

pub const SESSION_LENGTH: Duration = Duration::from_hours(24);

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
        let hash = self.hash.clone();
        let check = move || if is_password(&password, hash.as_deref()) { hash } else { None };
        if let Some(hash) = ops.users.run_hash(check).await? {
            return Ok(Some(VerifiedUser { name: self.name, hash }));
        }
        // The throttle limits how many there can be for one user, but not the number of other names.
        let entry = match self.hash {
            Some(_) => Some(self.failure(ops, "the password is wrong")),
            None => ops.hub.audit().unless_flooded(self.failure(ops, "there is no such user")),
        };
        ops.audit.add(entry).await.map(|()| None)
    }

    /// For an attempt that is turned away without a look at its password.
    pub async fn note_throttled(&self, ops: &Operations) -> Result<(), Error> {
        let entry = self.failure(ops, "there have been too many wrong passwords");
        let entry = ops
            .hub
            .audit()
            .unless_repeated(AuditRecord { action: "login_throttled".into(), ..entry });
        ops.audit.add(entry.and_then(|it| ops.hub.audit().unless_flooded(it))).await
    }

    /// Without a name that is nobody's, which now and then is a password in the wrong field.
    fn failure(&self, ops: &Operations, cause: &str) -> AuditRecord {
        let user = if self.hash.is_some() { self.name.as_str() } else { "" };
        ops.audit.entry(AuditKind::Login, user, "login_failed", "", vec![cause.into()])
    }
}

impl VerifiedUser {
    fn account<'a>(&self, accounts: &'a mut Accounts) -> Option<&'a mut Account> {
        accounts.users.get_mut(&self.name).filter(|user| user.password_hash == self.hash)
    }
}

pub fn user_of_session(ops: &Operations, key: &str) -> Result<Option<Principal>, Error> {
    let (accounts, hash, now) =
        (ops.users.accounts.read()?, key_hash(key), consign_model::Time::now());
    let has_it = |sessions: &Sessions| sessions.open(now).any(|open| open == hash);
    if let Some((name, account)) = accounts.users.iter().find(|(_, it)| has_it(&it.sessions)) {
        return Ok(Some(account.principal(name)));
    }
    let found = accounts.provider_users.values().find(|it| has_it(&it.sessions));
    Ok(found.and_then(|user| user.principal(&ops.hub.config())))
}

/// Returns the user and the session's key, or `None` if the password has changed meanwhile.
pub async fn start_session(
    ops: &Arc<Operations>,
    verified: VerifiedUser,
) -> Result<Option<(Principal, String)>, Error> {
    let key = new_key()?;
    ops.blocking(move |ops| {
        let user = ops.users.accounts.update(|accounts| {
            let Some(user) = verified.account(accounts) else { return Ok(None) };
            user.sessions.start(&key, SESSION_LENGTH);
            user.last_login_at = Some(Time(consign_model::Time::now()));
            Ok::<_, Error>(Some(user.principal(&verified.name)))
        })?;
        let Some(user) = user else { return Ok(None) };
        let details = vec![format!("role: {}", user.role.name())];
        ops.audit.record_login(&user.name, "logged_in", "", details);
        Ok(Some((user, key)))
    })
    .await
}

pub async fn end_session(ops: &Arc<Operations>, user: Principal, key: &str) -> Result<(), Error> {
    let hash = key_hash(key);
    ops.blocking(move |ops| {
        ops.users.accounts.update(|accounts| {
            accounts.users.values_mut().for_each(|user| user.sessions.end(&hash));
            accounts.provider_users.values_mut().for_each(|user| user.sessions.end(&hash));
            Ok::<_, Error>(())
        })?;
        ops.audit.record_login(&user.name, "logged_out", "", Vec::new());
        Ok(())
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
            user.set_password(hash, own.as_deref());
            Ok::<_, Error>(())
        })?;
        ops.audit.record(&verified.name, "password_changed", &verified.name, Vec::new());
        Ok(())
    })
    .await
}
