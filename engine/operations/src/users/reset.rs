//! Passwords that are made on the hub's own machine, by someone who can write its data.

use std::io;

use consign_answers::{Role, choices};
use consign_control::{Control, ControlError};

use super::accounts::{ADMIN, Account};
use super::directory::normal_name;
use super::secrets::{new_password, password_hash};
use super::storage::AccountStorage;
use crate::audit::record_without_hub;

#[derive(Debug, thiserror::Error)]
pub enum PasswordError {
    #[error("there is no user `{name}`; the choices are {choices}")]
    NoUser { name: String, choices: String },
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("cannot make a password: {0}")]
    Random(#[from] io::Error),
}

/// If there is no user yet, makes `admin` and returns its password. Of several nodes that start
/// at once, only one gets it. Logs keep what a start prints, so it only serves to set another.
pub fn first_password(control: &Control) -> Result<Option<String>, PasswordError> {
    let storage = AccountStorage::new(control.clone());
    if !storage.read()?.users.is_empty() {
        return Ok(None);
    }
    let password = new_password()?;
    let hash = password_hash(&password)?;
    storage.update(|accounts| {
        if !accounts.users.is_empty() {
            return Ok(None);
        }
        let admin = Account { must_change_password: true, ..Account::new(Role::Admin, hash) };
        accounts.users.insert(ADMIN.into(), admin);
        Ok(Some(password))
    })
}

/// Gives a user a random password and ends their sessions, also on a running hub. If `admin` has
/// been removed, this brings it back.
pub fn reset_password(control: &Control, user: &str) -> Result<String, PasswordError> {
    let name = normal_name(user);
    let password = set_random_password(control, &name)?;
    record_without_hub(control, "password_reset", &name, Vec::new());
    Ok(password)
}

fn set_random_password(control: &Control, name: &str) -> Result<String, PasswordError> {
    let password = new_password()?;
    let hash = password_hash(&password)?;
    AccountStorage::new(control.clone()).update(|accounts| {
        if let Some(user) = accounts.users.get_mut(name) {
            user.set_password(hash, None);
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
