//! The record of users and tokens in the control store.
//!
//! A running hub notices when another process changes it, which is how `consign password reset`
//! takes effect there.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use consign_control::{Collection, Control, ControlError, ONLY};

use super::accounts::Accounts;

pub(crate) struct AccountStorage {
    control: Control,
    /// With the version that it was read at.
    cache: Mutex<(Option<i64>, Arc<Accounts>)>,
    /// Only on a node of a cluster. It keeps an older record from being cached over a newer one.
    refreshing: Option<Mutex<()>>,
}

impl AccountStorage {
    pub fn new(control: Control) -> AccountStorage {
        AccountStorage { control, cache: Mutex::default(), refreshing: None }
    }

    /// For a node of a cluster. Its requests read only memory, so that a database that hangs cannot
    /// hold up the API's threads, and [`AccountStorage::refresh`] does the fetching.
    pub fn refreshed_by_caller(control: Control) -> AccountStorage {
        AccountStorage { refreshing: Some(Mutex::default()), ..AccountStorage::new(control) }
    }

    fn cache(&self) -> MutexGuard<'_, (Option<i64>, Arc<Accounts>)> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// It is cheap.
    pub fn is_outdated(&self) -> Result<bool, ControlError> {
        Ok(self.control.store().version(Collection::Accounts, ONLY)? != self.cache().0)
    }

    /// Fetches the record if it has changed. It blocks.
    pub fn refresh(&self) -> Result<(), ControlError> {
        let _guard = self.refreshing.as_ref().map(Mutex::lock);
        let version = self.control.store().version(Collection::Accounts, ONLY)?;
        if self.cache().0 != version {
            let accounts = self.control.get(Collection::Accounts, ONLY)?.unwrap_or_default();
            *self.cache() = (version, Arc::new(accounts));
        }
        Ok(())
    }

    /// It is cheap, unless the record has changed.
    pub fn read(&self) -> Result<Arc<Accounts>, ControlError> {
        let mut cache = self.cache();
        if self.refreshing.is_some() {
            return Ok(cache.1.clone());
        }
        let version = self.control.store().version(Collection::Accounts, ONLY)?;
        if cache.0 != version {
            let accounts = self.control.get(Collection::Accounts, ONLY)?.unwrap_or_default();
            *cache = (version, Arc::new(accounts));
        }
        Ok(cache.1.clone())
    }

    /// `None` if it cannot be read, or if a node has yet to fetch its latest version.
    pub fn read_if_current(&self) -> Option<Arc<Accounts>> {
        let accounts = self.read().ok()?;
        (!self.is_outdated().ok()?).then_some(accounts)
    }

    /// Blocks until the change is durable. Nothing is written if `change` fails.
    pub fn update<T, E: From<ControlError>>(
        &self,
        change: impl FnOnce(&mut Accounts) -> Result<T, E>,
    ) -> Result<T, E> {
        self.control.update(Collection::Accounts, ONLY, change)
    }
}
