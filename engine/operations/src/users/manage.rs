//! Adding, changing and removing users.

use std::sync::Arc;

use consign_answers::{List, Principal, Role, User};
use serde::Deserialize;
use utoipa::ToSchema;

use super::accounts::{Account, Accounts};
use super::directory::{new_name, normal_name};
use crate::Operations;
use crate::error::Error;

fn show_user(name: &str, account: &Account) -> User {
    let Account { role, created_at, last_login_at, .. } = *account;
    User { name: name.into(), role, created_at, last_login_at, revision: revision_of(account) }
}

/// The password's hash has a random salt, so this says nothing of the password.
fn revision_of(account: &Account) -> String {
    let digest =
        openssl::sha::sha256(format!("{:?} {}", account.role, account.password_hash).as_bytes());
    digest[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn check_revision(expected: Option<&str>, name: &str, account: &Account) -> Result<(), Error> {
    match expected.is_none_or(|seen| seen == revision_of(account)) {
        true => Ok(()),
        false => Err(Error::Outdated(format!(
            "user {name} has been changed since it was read; read it again and repeat the change"
        ))),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    pub role: Role,
    pub password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub role: Option<Role>,
    /// A new one ends the user's sessions.
    pub password: Option<String>,
}

fn no_user(name: &str) -> Error {
    Error::not_found(format_args!("there is no user `{name}`"))
}

fn keep_an_admin(accounts: &Accounts) -> Result<(), Error> {
    match accounts.users.values().any(|user| user.role == Role::Admin) {
        true => Ok(()),
        false => Err(Error::conflict("that would leave no admin; make another user one first")),
    }
}

/// All users, by name.
pub async fn list_users(ops: &Arc<Operations>) -> Result<List<User>, Error> {
    let accounts = ops.users.accounts.read()?;
    let items = accounts.users.iter().map(|(name, account)| show_user(name, account)).collect();
    Ok(List { items, next_cursor: None })
}

/// Adds a user.
pub async fn add_user(
    ops: &Arc<Operations>,
    caller: Principal,
    new: NewUser,
) -> Result<User, Error> {
    let account =
        Account::new(new.role, ops.users.hash_new_password("password", new.password).await?);
    ops.blocking(move |ops| {
        let user = ops.users.accounts.update(|accounts| {
            let user = show_user(&new_name(&new.name, &accounts.users)?, &account);
            accounts.users.insert(user.name.clone(), account);
            Ok::<_, Error>(user)
        })?;
        ops.audit.record(
            &caller.name,
            "user_added",
            &user.name,
            vec![format!("role: {}", user.role.name())],
        );
        Ok(user)
    })
    .await
}

/// Changes a user's role or password, at once.
pub async fn change_user(
    ops: &Arc<Operations>,
    caller: Principal,
    name: String,
    revision: Option<String>,
    change: UserChange,
) -> Result<User, Error> {
    let hash = match change.password {
        Some(password) => Some(ops.users.hash_new_password("password", password).await?),
        None => None,
    };
    ops.blocking(move |ops| {
        let name = normal_name(&name);
        let mut details = Vec::new();
        let user = ops.users.accounts.update(|accounts| {
            let account = accounts.users.get_mut(&name).ok_or_else(|| no_user(&name))?;
            check_revision(revision.as_deref(), &name, account)?;
            if let Some(role) = change.role.filter(|role| *role != account.role) {
                account.role = role;
                details.push(format!("role: {}", role.name()));
            }
            if let Some(hash) = hash {
                account.set_password(hash);
                details.push("password".into());
            }
            let user = show_user(&name, account);
            keep_an_admin(accounts).map(|()| user)
        })?;
        if !details.is_empty() {
            ops.audit.record(&caller.name, "user_changed", &name, details);
        }
        Ok(user)
    })
    .await
}

/// Removes a user and ends their sessions. Tokens that they made stay.
pub async fn remove_user(
    ops: &Arc<Operations>,
    caller: Principal,
    name: String,
    revision: Option<String>,
) -> Result<(), Error> {
    ops.blocking(move |ops| {
        let name = normal_name(&name);
        ops.users.accounts.update(|accounts| {
            let account = accounts.users.remove(&name).ok_or_else(|| no_user(&name))?;
            check_revision(revision.as_deref(), &name, &account)?;
            keep_an_admin(accounts)
        })?;
        ops.audit.record(&caller.name, "user_removed", &name, Vec::new());
        Ok(())
    })
    .await
}
