//! Named bearer tokens for programs.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::accounts::StoredToken;
use super::{new_name, normal_name, secrets};
use crate::app::Shared;
use crate::arguments::List;
use crate::auth::{Caller, Role};
use crate::problem::Problem;
use crate::values::Time;

/// Lets a scanner for leaked secrets know one.
const PREFIX: &str = "consign_";

#[derive(Serialize, ToSchema)]
pub(crate) struct Token {
    /// The history shows it as `token:NAME`.
    name: String,
    role: Role,
    created_at: Time,
    created_by: String,
    /// The secret. Only the answer that makes it has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

impl Token {
    fn of(name: &str, stored: &StoredToken) -> Token {
        let StoredToken { role, created_at, .. } = *stored;
        Token {
            name: name.into(),
            role,
            created_at,
            created_by: stored.created_by.clone(),
            token: None,
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewToken {
    name: String,
    role: Role,
}

/// All tokens, by name.
#[utoipa::path(get, path = "/tokens", responses((status = 200, description = "The tokens", body = List<Token>)))]
pub(crate) async fn list_tokens(State(app): Shared) -> Result<Json<List<Token>>, Problem> {
    let accounts = app.authenticator.users.file.read()?;
    let items = accounts.tokens.iter().map(|(name, stored)| Token::of(name, stored)).collect();
    Ok(Json(List { items, next_cursor: None }))
}

/// Makes a token.
#[utoipa::path(post, path = "/tokens", request_body = NewToken,
    responses((status = 201, description = "The token, with its secret", body = Token)))]
pub(crate) async fn add_token(
    State(app): Shared,
    Extension(caller): Caller,
    Json(NewToken { name, role }): Json<NewToken>,
) -> Result<(StatusCode, Json<Token>), Problem> {
    let secret = format!("{PREFIX}{}", secrets::new_key()?);
    let (created_at, created_by) = (Time(consign_runtime::now()), caller.name.to_string());
    let stored = StoredToken { role, hash: secrets::key_hash(&secret), created_at, created_by };
    app.blocking(move |app| {
        let token = app.authenticator.users.file.update(|accounts| {
            let token = Token::of(&new_name(&name, &accounts.tokens)?, &stored);
            accounts.tokens.insert(token.name.clone(), stored);
            Ok::<_, Problem>(token)
        })?;
        app.audit.record(
            &caller.name,
            "token_added",
            &token.name,
            vec![format!("role: {}", role.name())],
        );
        Ok((StatusCode::CREATED, Json(Token { token: Some(secret), ..token })))
    })
    .await
}

/// Revokes a token, at once.
#[utoipa::path(delete, path = "/tokens/{name}", params(("name" = String, Path)),
    responses((status = 204, description = "It is revoked")))]
pub(crate) async fn revoke_token(
    State(app): Shared,
    Extension(caller): Caller,
    Path(name): Path<String>,
) -> Result<StatusCode, Problem> {
    app.blocking(move |app| {
        let name = normal_name(&name);
        let missing = || Problem::not_found(format_args!("there is no token `{name}`"));
        app.authenticator
            .users
            .file
            .update(|accounts| accounts.tokens.remove(&name).ok_or_else(missing))?;
        app.audit.record(&caller.name, "token_revoked", &name, Vec::new());
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
