//! Users and tokens.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use consign_answers::{List, Token, User};
use consign_operations::users::{self, NewToken, NewUser, UserChange};

use crate::app::Scoped;
use crate::auth::Caller;
use crate::change_request::expected_revision;
use crate::problem::Problem;

/// The hub's own users by name, and then those of single sign-on who are logged in.
#[utoipa::path(get, path = "/users", responses((status = 200, description = "The users", body = List<User>)))]
pub(crate) async fn list_users(Scoped(ops): Scoped) -> Result<Json<List<User>>, Problem> {
    Ok(Json(users::list_users(&ops).await?))
}

/// Adds a user.
#[utoipa::path(post, path = "/users", request_body = NewUser,
    responses((status = 201, description = "The user", body = User)))]
pub(crate) async fn add_user(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
    Json(new): Json<NewUser>,
) -> Result<(StatusCode, Json<User>), Problem> {
    Ok((StatusCode::CREATED, Json(users::add_user(&ops, caller, new).await?)))
}

/// Changes a user's role, partners or password, at once.
#[utoipa::path(patch, path = "/users/{name}", params(("name" = String, Path), ("If-Match" = Option<String>, Header, nullable = false)),
    request_body = UserChange,
    responses((status = 200, description = "The user", body = User)))]
pub(crate) async fn change_user(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
    Json(change): Json<UserChange>,
) -> Result<Json<User>, Problem> {
    let revision = expected_revision(&headers);
    Ok(Json(users::change_user(&ops, caller, name, revision, change).await?))
}

/// Removes a user and ends their sessions. Tokens that they made stay.
///
/// A user of single sign-on can log in again, unless the provider refuses that.
#[utoipa::path(delete, path = "/users/{name}", params(("name" = String, Path), ("If-Match" = Option<String>, Header, nullable = false)),
    responses((status = 204, description = "The user is gone")))]
pub(crate) async fn remove_user(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
    Path(name): Path<String>,
    headers: HeaderMap,
) -> Result<StatusCode, Problem> {
    let revision = expected_revision(&headers);
    users::remove_user(&ops, caller, name, revision).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// All tokens, by name.
#[utoipa::path(get, path = "/tokens", responses((status = 200, description = "The tokens", body = List<Token>)))]
pub(crate) async fn list_tokens(Scoped(ops): Scoped) -> Result<Json<List<Token>>, Problem> {
    Ok(Json(users::list_tokens(&ops).await?))
}

/// Makes a token.
#[utoipa::path(post, path = "/tokens", request_body = NewToken,
    responses((status = 201, description = "The token, with its secret", body = Token)))]
pub(crate) async fn add_token(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
    Json(new): Json<NewToken>,
) -> Result<(StatusCode, Json<Token>), Problem> {
    Ok((StatusCode::CREATED, Json(users::add_token(&ops, caller, new).await?)))
}

/// Revokes a token, at once.
#[utoipa::path(delete, path = "/tokens/{name}", params(("name" = String, Path)),
    responses((status = 204, description = "It is revoked")))]
pub(crate) async fn revoke_token(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
    Path(name): Path<String>,
) -> Result<StatusCode, Problem> {
    users::revoke_token(&ops, caller, name).await?;
    Ok(StatusCode::NO_CONTENT)
}
