//! Adding, changing and removing users.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::accounts::{Account, Accounts};
use super::{new_name, normal_name};
use crate::app::Shared;
use crate::arguments::List;
use crate::auth::{Caller, Role};
use crate::config::change::expected_revision;
use crate::problem::Problem;
use crate::values::Time;

#[derive(Serialize, ToSchema)]
pub(crate) struct User {
    name: String,
    role: Role,
    created_at: Time,
    last_login_at: Option<Time>,
    /// Changes with the role or the password. Send it as `If-Match` to overwrite nobody's change.
    revision: String,
}

impl User {
    fn of(name: &str, account: &Account) -> User {
        let Account { role, created_at, last_login_at, .. } = *account;
        User { name: name.into(), role, created_at, last_login_at, revision: revision(account) }
    }
}

/// The password's hash has a random salt, so this says nothing of the password.
fn revision(account: &Account) -> String {
    let digest =
        openssl::sha::sha256(format!("{:?} {}", account.role, account.password_hash).as_bytes());
    digest[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn check_revision(headers: &HeaderMap, name: &str, account: &Account) -> Result<(), Problem> {
    match expected_revision(headers).is_none_or(|seen| seen == revision(account)) {
        true => Ok(()),
        false => Err(Problem::outdated(format_args!(
            "user {name} has been changed since it was read; read it again and repeat the change"
        ))),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewUser {
    name: String,
    role: Role,
    password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct UserChange {
    role: Option<Role>,
    /// A new one ends the user's sessions.
    password: Option<String>,
}

fn no_user(name: &str) -> Problem {
    Problem::not_found(format_args!("there is no user `{name}`"))
}

fn keep_an_admin(accounts: &Accounts) -> Result<(), Problem> {
    match accounts.users.values().any(|user| user.role == Role::Admin) {
        true => Ok(()),
        false => Err(Problem::conflict("that would leave no admin; make another user one first")),
    }
}

/// All users, by name.
#[utoipa::path(get, path = "/users", responses((status = 200, description = "The users", body = List<User>)))]
pub(crate) async fn list_users(State(app): Shared) -> Result<Json<List<User>>, Problem> {
    let accounts = app.authenticator.users.file.read()?;
    let items = accounts.users.iter().map(|(name, account)| User::of(name, account)).collect();
    Ok(Json(List { items, next_cursor: None }))
}

/// Adds a user.
#[utoipa::path(post, path = "/users", request_body = NewUser,
    responses((status = 201, description = "The user", body = User)))]
pub(crate) async fn add_user(
    State(app): Shared,
    Extension(caller): Caller,
    Json(new): Json<NewUser>,
) -> Result<(StatusCode, Json<User>), Problem> {
    let account = Account::new(
        new.role,
        app.authenticator.users.hash_new_password("password", new.password).await?,
    );
    app.blocking(move |app| {
        let user = app.authenticator.users.file.update(|accounts| {
            let user = User::of(&new_name(&new.name, &accounts.users)?, &account);
            accounts.users.insert(user.name.clone(), account);
            Ok::<_, Problem>(user)
        })?;
        app.audit.record(
            &caller.name,
            "user_added",
            &user.name,
            vec![format!("role: {}", user.role.name())],
        );
        Ok((StatusCode::CREATED, Json(user)))
    })
    .await
}

/// Changes a user's role or password, at once.
#[utoipa::path(patch, path = "/users/{name}", params(("name" = String, Path), ("If-Match" = Option<String>, Header, nullable = false)),
    request_body = UserChange,
    responses((status = 200, description = "The user", body = User)))]
pub(crate) async fn change_user(
    State(app): Shared,
    Extension(caller): Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    Json(change): Json<UserChange>,
) -> Result<Json<User>, Problem> {
    let hash = match change.password {
        Some(password) => {
            Some(app.authenticator.users.hash_new_password("password", password).await?)
        }
        None => None,
    };
    app.blocking(move |app| {
        let (name, mut details) = (normal_name(&name), Vec::new());
        let user = app.authenticator.users.file.update(|accounts| {
            let account = accounts.users.get_mut(&name).ok_or_else(|| no_user(&name))?;
            check_revision(&headers, &name, account)?;
            if let Some(role) = change.role.filter(|role| *role != account.role) {
                account.role = role;
                details.push(format!("role: {}", role.name()));
            }
            if let Some(hash) = hash {
                account.set_password(hash);
                details.push("password".into());
            }
            let user = User::of(&name, account);
            keep_an_admin(accounts).map(|()| user)
        })?;
        if !details.is_empty() {
            app.audit.record(&caller.name, "user_changed", &name, details);
        }
        Ok(Json(user))
    })
    .await
}

/// Removes a user and ends their sessions. Tokens that they made stay.
#[utoipa::path(delete, path = "/users/{name}", params(("name" = String, Path), ("If-Match" = Option<String>, Header, nullable = false)),
    responses((status = 204, description = "The user is gone")))]
pub(crate) async fn remove_user(
    State(app): Shared,
    Extension(caller): Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Result<StatusCode, Problem> {
    app.blocking(move |app| {
        let name = normal_name(&name);
        app.authenticator.users.file.update(|accounts| {
            let account = accounts.users.remove(&name).ok_or_else(|| no_user(&name))?;
            check_revision(&headers, &name, &account)?;
            keep_an_admin(accounts)
        })?;
        app.audit.record(&caller.name, "user_removed", &name, Vec::new());
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
