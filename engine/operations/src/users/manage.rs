//! Adding, changing and removing users.

use std::sync::Arc;

use consign_answers::{List, Principal, Role, User};
use serde::{Deserialize, Deserializer};
use utoipa::ToSchema;

use super::accounts::{Account, Accounts};
use super::directory::{new_name, normal_name};
use super::scope_lists::{check_role, checked_partners, describe};
use super::single_sign_on::{PROVIDER_PREFIX, logged_in_users};
use crate::Operations;
use crate::error::Error;

fn show_user(name: &str, account: &Account) -> User {
    let Account { role, created_at, last_login_at, .. } = *account;
    let (partners, revision) = (account.partners.clone(), revision_of(account));
    User { name: name.into(), role, partners, created_at, last_login_at, revision }
}

/// The password's hash has a random salt, so this says nothing of the password.
fn revision_of(account: &Account) -> String {
    let Account { role, partners, password_hash, .. } = account;
    let digest = openssl::sha::sha256(format!("{role:?} {partners:?} {password_hash}").as_bytes());
    hex::encode(&digest[..8])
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
    /// Limits a viewer or an operator to these partners, each by name or as `tag:NAME`.
    pub partners: Option<Vec<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    pub role: Option<Role>,
    /// A new one ends the user's sessions.
    pub password: Option<String>,
    /// Limits a viewer or an operator to these partners. Null lifts the limit.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Vec<String>>)]
    pub partners: Option<Option<Vec<String>>>,
}

/// Tells a field that is null from one that is left out.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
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

/// The hub's own users by name, and then those of single sign-on who are logged in.
pub async fn list_users(ops: &Arc<Operations>) -> Result<List<User>, Error> {
    let accounts = ops.users.accounts.read()?;
    let own = accounts.users.iter().map(|(name, account)| show_user(name, account));
    Ok(own.chain(logged_in_users(&ops.hub.config(), &accounts)).collect())
}

/// Adds a user.
pub async fn add_user(
    ops: &Arc<Operations>,
    caller: Principal,
    new: NewUser,
) -> Result<User, Error> {
    let partners = checked_partners(ops, new.partners)?;
    check_role(new.role, partners.is_some())?;
    let hash = ops.users.hash_new_password("password", new.password).await?;
    let account = Account { partners, ..Account::new(new.role, hash) };
    ops.blocking(move |ops| {
        let user = ops.users.accounts.update(|accounts| {
            let user = show_user(&new_name(&new.name, &accounts.users)?, &account);
            accounts.users.insert(user.name.clone(), account);
            Ok::<_, Error>(user)
        })?;
        let mut details = vec![format!("role: {}", user.role.name())];
        details.extend(describe("partners", &user.partners));
        ops.audit.record(&caller.name, "user_added", &user.name, details);
        Ok(user)
    })
    .await
}

/// Changes a user's role, partners or password, at once.
pub async fn change_user(
    ops: &Arc<Operations>,
    caller: Principal,
    name: String,
    revision: Option<String>,
    change: UserChange,
) -> Result<User, Error> {
    if normal_name(&name).starts_with(PROVIDER_PREFIX) {
        return Err(Error::conflict(
            "the provider's groups decide what a user of single sign-on may do; change those, or \
             `roles` and `partners` under [api.oidc]",
        ));
    }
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
            // A list that stays as it is may name a partner that has been removed.
            if let Some(partners) = change.partners.filter(|list| *list != account.partners) {
                account.partners = checked_partners(ops, partners)?;
                details
                    .push(describe("partners", &account.partners).unwrap_or("all partners".into()));
            }
            check_role(account.role, account.partners.is_some())?;
            if let Some(hash) = hash {
                account.set_password(hash, None);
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
            if name.starts_with(PROVIDER_PREFIX) {
                let count = accounts.provider_users.len();
                accounts.provider_users.retain(|_, user| user.name != name);
                return (accounts.provider_users.len() < count)
                    .then_some(())
                    .ok_or_else(|| no_user(&name));
            }
            let account = accounts.users.remove(&name).ok_or_else(|| no_user(&name))?;
            check_revision(revision.as_deref(), &name, &account)?;
            keep_an_admin(accounts)
        })?;
        ops.audit.record(&caller.name, "user_removed", &name, Vec::new());
        Ok(())
    })
    .await
}
