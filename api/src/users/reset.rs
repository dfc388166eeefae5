//! Passwords that are made on the hub's own machine, by someone who can write its data.

use std::io;
use std::path::{Path, PathBuf};

use super::accounts::{Account, AccountFile};
use super::{normal_name, secrets};
use crate::audit::Audit;
use crate::auth::{ADMIN, Role};
use crate::problem::choices;

#[derive(Debug, thiserror::Error)]
pub enum PasswordError {
    #[error("{} holds no hub's data; check --data", .0.display())]
    NotAHub(PathBuf),
    #[error("there is no user `{name}`; the choices are {choices}")]
    NoUser { name: String, choices: String },
    #[error(transparent)]
    File(#[from] io::Error),
}

/// If there is no user yet, makes `admin` and returns its password.
pub fn first_password(data: &Path) -> Result<Option<String>, PasswordError> {
    let is_first = AccountFile::new(data).read()?.users.is_empty();
    is_first.then(|| set_random_password(data, ADMIN)).transpose()
}

/// Gives a user a random password and ends their sessions, also on a running hub. If `admin` has
/// been removed, this brings it back.
pub fn reset_password(data: &Path, user: &str) -> Result<String, PasswordError> {
    if data.join("manifest.json").try_exists().is_ok_and(|exists| !exists) {
        return Err(PasswordError::NotAHub(data.into()));
    }
    let name = normal_name(user);
    let password = set_random_password(data, &name)?;
    Audit::new(data).record("command line", "password_reset", &name, Vec::new());
    Ok(password)
}

fn set_random_password(data: &Path, name: &str) -> Result<String, PasswordError> {
    let password = secrets::new_password()?;
    let hash = secrets::password_hash(&password)?;
    AccountFile::new(data).update(|accounts| {
        if let Some(user) = accounts.users.get_mut(name) {
            user.set_password(hash);
        } else if name == ADMIN {
            accounts.users.insert(name.into(), Account::new(Role::Admin, hash));
        } else {
            return Err(PasswordError::NoUser {
                name: name.into(),
                choices: choices(accounts.users.keys()),
            });
        }
        Ok(password)
    })
}
