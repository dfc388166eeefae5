//! The record of users and tokens in the control store.
//!
//! A running hub notices when another process changes it, which is how `consign password reset`
//! takes effect there.

use std::sync::{Arc, Mutex, PoisonError};

use consign_control::{Collection, Control, ControlError, ONLY};

use super::accounts::Accounts;

pub(crate) struct AccountStorage {
    control: Control,
    /// With the version that it was read at.
    cache: Mutex<(Option<i64>, Arc<Accounts>)>,
}

impl AccountStorage {
    pub fn new(control: Control) -> AccountStorage {
        AccountStorage { control, cache: Mutex::default() }
    }

    /// It is cheap, unless the record has changed.
    pub fn read(&self) -> Result<Arc<Accounts>, ControlError> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let version = self.control.store().version(Collection::Accounts, ONLY)?;
        if cache.0 != version {
            let accounts = self.control.get(Collection::Accounts, ONLY)?.unwrap_or_default();
            *cache = (version, Arc::new(accounts));
        }
        Ok(cache.1.clone())
    }

    /// Blocks until the change is durable. Nothing is written if `change` fails.
    pub fn update<T, E: From<ControlError>>(
        &self,
        change: impl FnOnce(&mut Accounts) -> Result<T, E>,
    ) -> Result<T, E> {
        self.control.update(Collection::Accounts, ONLY, change)
    }
}
