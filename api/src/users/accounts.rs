//! The file of users, their sessions, and API tokens.
//!
//! The file is the only truth. A running hub notices when it is replaced, which is how
//! `consign password reset` takes effect there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::auth::Role;
use crate::values::Time;

const FILE_NAME: &str = "users.json";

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
        let created_at = Time(consign_runtime::now());
        Account { role, password_hash, created_at, last_login_at: None, sessions: Vec::new() }
    }

    /// Whoever knew the old password is logged out.
    pub fn set_password(&mut self, hash: String) {
        self.password_hash = hash;
        self.sessions.clear();
    }
}

/// Differs for each content that the file has had.
type Version = Option<(u64, u64, i64, i64)>;

pub(crate) struct AccountFile {
    directory: PathBuf,
    path: PathBuf,
    cache: Mutex<Option<(Version, Arc<Accounts>)>>,
}

impl AccountFile {
    pub fn new(directory: &Path) -> AccountFile {
        let path = directory.join(FILE_NAME);
        AccountFile { directory: directory.into(), path, cache: Mutex::new(None) }
    }

    /// Costs one `stat`, unless the file has changed.
    pub fn read(&self) -> io::Result<Arc<Accounts>> {
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let metadata = fs::metadata(&self.path).ok();
        let version = metadata.map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        match &*cache {
            Some((cached, accounts)) if *cached == version => Ok(accounts.clone()),
            _ => Ok(cache.insert((version, Arc::new(self.load()?))).1.clone()),
        }
    }

    /// Blocks until the change is durable. Nothing is written if `change` fails.
    pub fn update<T, E: From<io::Error>>(
        &self,
        change: impl FnOnce(&mut Accounts) -> Result<T, E>,
    ) -> Result<T, E> {
        let _lock = lock(&self.directory)?;
        let mut accounts = self.load()?;
        let result = change(&mut accounts)?;
        self.save(&accounts).map_err(|cause| {
            self.failed("write", cause, "check its directory's permissions and room")
        })?;
        *self.cache.lock().unwrap_or_else(PoisonError::into_inner) = None;
        Ok(result)
    }

    fn save(&self, accounts: &Accounts) -> io::Result<()> {
        consign_runtime::replace_file(&self.path, &serde_json::to_vec_pretty(accounts)?)?;
        hand_to_owner(&self.directory, &self.path)
    }

    fn load(&self) -> io::Result<Accounts> {
        let remedy = "restore it, or move it away and run `consign password reset`";
        let parsed = fs::read(&self.path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        match parsed {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Accounts::default()),
            other => other.map_err(|cause| self.failed("read", cause, remedy)),
        }
    }

    fn failed(&self, action: &str, cause: io::Error, remedy: &str) -> io::Error {
        let text = format!("cannot {action} {}: {cause}; {remedy}", self.path.display());
        io::Error::new(cause.kind(), text)
    }
}

/// Keeps out other writers of the accounts and the audit list, in any process.
pub(crate) fn lock(directory: &Path) -> io::Result<File> {
    let file = File::open(directory)?;
    file.lock()?;
    Ok(file)
}

/// A file that root writes under `sudo` must stay readable for the hub's own user.
pub(crate) fn hand_to_owner(directory: &Path, file: &Path) -> io::Result<()> {
    let owner = fs::metadata(directory)?;
    match fs::metadata(file)?.uid() {
        0 if owner.uid() != 0 => chown(file, Some(owner.uid()), Some(owner.gid())),
        _ => Ok(()),
    }
}
