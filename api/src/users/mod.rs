//! People and programs that may use the API: their passwords, sessions and tokens.

pub(crate) mod accounts;
pub(crate) mod manage;
mod reset;
mod secrets;
pub(crate) mod session;
mod throttle;
pub(crate) mod tokens;

use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use axum::http::StatusCode;
use tokio::sync::Semaphore;

use self::accounts::AccountFile;
pub use self::reset::{PasswordError, first_password, reset_password};
use self::secrets::{PASSWORD_BYTES_MAX, PASSWORD_CHARS_MIN};
use self::throttle::Throttle;
use crate::auth::Principal;
use crate::problem::Problem;

const NAME_CHARS_MAX: usize = 64;
/// Of users, and of tokens.
const ACCOUNTS_MAX: usize = 1000;
/// One password is hashed at a time, which takes 19 MiB and a core. So many may wait for that.
const HASHES_WAITING_MAX: usize = 32;

pub(crate) struct Users {
    file: AccountFile,
    throttle: Mutex<Throttle>,
    hash_seats: Semaphore,
    hash_turn: Arc<Semaphore>,
}

impl Users {
    pub fn new(directory: &Path) -> Users {
        Users {
            file: AccountFile::new(directory),
            throttle: Mutex::default(),
            hash_seats: Semaphore::new(HASHES_WAITING_MAX),
            hash_turn: Arc::new(Semaphore::new(1)),
        }
    }

    /// Hashes are compared, so the time that this takes says nothing of any token.
    pub fn by_token(&self, token: &str) -> io::Result<Option<Principal>> {
        let (accounts, hash) = (self.file.read()?, secrets::key_hash(token));
        let found = accounts.tokens.iter().find(|(_, token)| token.hash == hash);
        Ok(found.map(|(name, token)| Principal {
            name: format!("token:{name}").into(),
            role: token.role,
        }))
    }

    pub fn by_session(&self, key: &str) -> io::Result<Option<Principal>> {
        let (accounts, hash, now) =
            (self.file.read()?, secrets::key_hash(key), consign_runtime::now());
        let found = accounts.users.iter().find(|(_, user)| {
            user.sessions.iter().any(|session| session.hash == hash && session.expires_at.0 > now)
        });
        Ok(found.map(|(name, user)| Principal { name: name.into(), role: user.role }))
    }

    async fn hashing<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let seat = self.hash_seats.try_acquire();
        let _seat =
            seat.map_err(|_| Problem::unavailable("too many logins at once; try again shortly"))?;
        // The turn goes with the work, which runs on if the client leaves.
        let turn = self.hash_turn.clone().acquire_owned().await;
        Ok(tokio::task::spawn_blocking(move || (work(), turn).0).await?)
    }

    async fn hash_new_password(&self, key: &str, password: String) -> Result<String, Problem> {
        if password.chars().count() < PASSWORD_CHARS_MIN || password.len() > PASSWORD_BYTES_MAX {
            let message = format!(
                "needs at least {PASSWORD_CHARS_MIN} characters, and at most {PASSWORD_BYTES_MAX} bytes"
            );
            return Err(Problem::at(key, message));
        }
        Ok(self.hashing(move || secrets::password_hash(&password)).await??)
    }

    /// Returns the stored hash if this is the user's password.
    async fn check_password(
        &self,
        name: &str,
        password: String,
        from: IpAddr,
    ) -> Result<Option<String>, Problem> {
        let hash = self.file.read()?.users.get(name).map(|user| user.password_hash.clone());
        // A new password starts with a clean record.
        let account = hash.clone().unwrap_or_else(|| secrets::key_hash(name));
        let throttle = || self.throttle.lock().unwrap_or_else(PoisonError::into_inner);
        throttle().attempt(&account, from, Instant::now()).map_err(|wait| {
            let seconds = wait.as_secs() + 1;
            let detail = format!("too many wrong passwords; try again in {seconds} seconds");
            Problem {
                retry_after: Some(seconds),
                ..Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
            }
        })?;
        let check =
            move || if secrets::is_password(&password, hash.as_deref()) { hash } else { None };
        let matched = self.hashing(check).await?;
        if matched.is_some() {
            throttle().succeeded(&account, from);
        }
        Ok(matched)
    }
}

/// Letter case and spaces around a name do not count.
fn normal_name(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The name for one more of `taken`. It has no colon, so no user can pass for a token.
fn new_name<T>(
    name: &str,
    taken: &std::collections::BTreeMap<String, T>,
) -> Result<String, Problem> {
    let name = normal_name(name);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-@+".contains(c));
    if !is_plain
        || !name.starts_with(char::is_alphanumeric)
        || name.chars().count() > NAME_CHARS_MAX
    {
        let message = format!(
            "must start with a letter or digit, and be up to {NAME_CHARS_MAX} of those and . _ - @ +"
        );
        return Err(Problem::at("name", message));
    }
    match taken.len() {
        _ if taken.contains_key(&name) => Err(Problem::at("name", "is taken; choose another")),
        ACCOUNTS_MAX.. => Err(Problem::unprocessable(format_args!(
            "there are {ACCOUNTS_MAX} already; remove one first"
        ))),
        _ => Ok(name),
    }
}
