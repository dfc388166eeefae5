//! The state that users' operations share, hashing passwords, and the rules for names.

use std::sync::Arc;

use consign_hub::Hub;
use tokio::sync::Semaphore;

use super::secrets::{PASSWORD_BYTES_MAX, PASSWORD_CHARS_MIN, password_hash};
use super::storage::AccountStorage;
use super::token_watch::TokenUses;
use crate::error::Error;

pub(super) const NAME_CHARS_MAX: usize = 64;
/// Of users, and of tokens.
pub(super) const ACCOUNTS_MAX: usize = 1000;
/// One password is hashed at a time, which takes 19 MiB and a core. At most so many wait for that.
const HASHES_WAITING_MAX: usize = 32;
/// Anyone can make the hub ask the provider of single sign-on, and each call holds a thread.
const PROVIDER_CALLS_MAX: usize = 8;

pub(crate) struct Users {
    pub accounts: AccountStorage,
    pub(super) token_uses: TokenUses,
    pub(super) provider_calls: Arc<Semaphore>,
    hashes_waiting: Semaphore,
    hashing: Arc<Semaphore>,
}

impl Users {
    pub fn new(hub: &Hub) -> Users {
        let control = hub.control().clone();
        Users {
            accounts: match hub.cluster() {
                Some(_) => AccountStorage::refreshed_by_caller(control),
                None => AccountStorage::new(control),
            },
            token_uses: TokenUses::default(),
            provider_calls: Arc::new(Semaphore::new(PROVIDER_CALLS_MAX)),
            hashes_waiting: Semaphore::new(HASHES_WAITING_MAX),
            hashing: Arc::new(Semaphore::new(1)),
        }
    }

    pub async fn run_hash<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        let waiting = self.hashes_waiting.try_acquire();
        let _waiting = waiting
            .map_err(|_| Error::unavailable("too many logins at once; try again shortly"))?;
        // The permit goes with the work, which runs on if the client leaves.
        let permit = self.hashing.clone().acquire_owned().await;
        Ok(tokio::task::spawn_blocking(move || (work(), permit).0).await?)
    }

    pub async fn hash_new_password(&self, key: &str, password: String) -> Result<String, Error> {
        if password.chars().count() < PASSWORD_CHARS_MIN || password.len() > PASSWORD_BYTES_MAX {
            let message = format!(
                "needs at least {PASSWORD_CHARS_MIN} characters, and at most {PASSWORD_BYTES_MAX} bytes"
            );
            return Err(Error::in_field(key, message));
        }
        Ok(self.run_hash(move || password_hash(&password)).await??)
    }
}

/// Letter case and spaces around a name do not count.
pub fn normal_name(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The name for one more of `taken`. It has no colon, so no user can pass for a token.
pub(crate) fn new_name<T>(
    name: &str,
    taken: &std::collections::BTreeMap<String, T>,
) -> Result<String, Error> {
    let name = normal_name(name);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-@+".contains(c));
    if !is_plain
        || !name.starts_with(char::is_alphanumeric)
        || name.chars().count() > NAME_CHARS_MAX
    {
        let message = format!(
            "must start with a letter or digit, and be up to {NAME_CHARS_MAX} of those and . _ - @ +"
        );
        return Err(Error::in_field("name", message));
    }
    match taken.len() {
        _ if taken.contains_key(&name) => Err(Error::in_field("name", "is taken; choose another")),
        ACCOUNTS_MAX.. => {
            Err(Error::invalid(format_args!("there are {ACCOUNTS_MAX} already; remove one first")))
        }
        _ => Ok(name),
    }
}
