//! Logging in and out, and changing one's own password.

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_answers::{Principal, Session};
use consign_operations::Error;
use consign_operations::users::{self, SESSION_LENGTH};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::app::{App, Scoped};
use crate::auth::{Caller, refuse_forgery};
use crate::client::Client;
use crate::problem::Problem;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Login {
    name: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PasswordChange {
    current_password: String,
    new_password: String,
}

fn session(app: &App, user: Option<Principal>) -> Json<Session> {
    Json(Session { user, has_single_sign_on: app.operations.hub().config().api.oidc.is_some() })
}

/// Who is asking.
#[utoipa::path(get, path = "/session", responses((status = 200, description = "The user, if any", body = Session)))]
pub(crate) async fn get_session(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Json<Session>, Problem> {
    Ok(session(&app, app.authenticator.identify(&headers)?))
}

/// Logs in, and sets the session's cookie. It needs an `X-Requested-With` header.
#[utoipa::path(post, path = "/session", request_body = Login,
    responses((status = 200, description = "The user", body = Session)))]
pub(crate) async fn log_in(
    State(app): State<App>,
    Client { address, has_tls }: Client,
    headers: HeaderMap,
    Json(login): Json<Login>,
) -> Result<impl IntoResponse, Problem> {
    refuse_forgery(&headers)?;
    let wrong = || Problem::new(StatusCode::UNAUTHORIZED, "the name or the password is wrong");
    let name = users::normal_name(&login.name);
    let Some(verified) = app.authenticator.check_password(&name, login.password, address).await?
    else {
        // Without the name, which now and then is a password in the wrong field.
        tracing::warn!(peer = %address, "a login failed");
        return Err(wrong());
    };
    let ops = app.operations.for_stranger(address);
    let (user, key) = users::start_session(&ops, verified).await?.ok_or_else(wrong)?;
    tracing::info!(user = %user.name, peer = %address, "logged in");
    let cookie = app.authenticator.session_cookie(has_tls).set(&key, SESSION_LENGTH);
    Ok(([cookie], session(&app, Some(user))))
}

/// Logs out: ends the session that the cookie names.
#[utoipa::path(delete, path = "/session", responses((status = 204, description = "It has ended")))]
pub(crate) async fn log_out(
    State(app): State<App>,
    Scoped(ops): Scoped,
    Extension(user): Caller,
    client: Client,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    if let Some(key) = app.authenticator.session_key(&headers) {
        users::end_session(&ops, user, key).await?;
    }
    Ok((StatusCode::NO_CONTENT, [app.authenticator.session_cookie(client.has_tls).remove()]))
}

/// Changes one's own password, and ends one's other sessions.
#[utoipa::path(put, path = "/session/password", request_body = PasswordChange,
    responses((status = 204, description = "It is changed")))]
pub(crate) async fn change_password(
    State(app): State<App>,
    Extension(Principal { name, .. }): Caller,
    Scoped(ops): Scoped,
    client: Client,
    headers: HeaderMap,
    Json(change): Json<PasswordChange>,
) -> Result<StatusCode, Problem> {
    if name.contains(':') {
        return Err(Problem::bad_request(format_args!("{name} has no password at this hub")));
    }
    let is_same = change.new_password == change.current_password;
    let verified =
        app.authenticator.check_password(&name, change.current_password, client.address).await?;
    if is_same && verified.is_some() {
        return Err(Error::in_field("new_password", "is the present one; choose another").into());
    }
    let own_session = app.authenticator.session_key(&headers);
    users::change_own_password(&ops, verified, change.new_password, own_session).await?;
    Ok(StatusCode::NO_CONTENT)
}
