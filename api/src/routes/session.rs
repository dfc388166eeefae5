//! Logging in and out, and changing one's own password.

use std::net::SocketAddr;
use std::time::Duration;

use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_answers::{Principal, Session};
use consign_operations::users::{self, SESSION_LENGTH};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::app::App;
use crate::auth::{Caller, refuse_forgery};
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

fn set_cookie(
    app: &App,
    headers: &HeaderMap,
    key: &str,
    age: Duration,
) -> [(HeaderName, String); 1] {
    // A client that lies about its proxy only keeps its own cookie from being sent.
    let is_proxied_tls = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let secure = if is_proxied_tls || app.operations.hub().config().api.tls.is_some() {
        "; Secure"
    } else {
        ""
    };
    let name = app.authenticator.cookie_name();
    let age = age.as_secs();
    [(
        header::SET_COOKIE,
        format!("{name}={key}; Path=/api; Max-Age={age}; HttpOnly; SameSite=Strict{secure}"),
    )]
}

/// Who is asking.
#[utoipa::path(get, path = "/session", responses((status = 200, description = "The user, if any", body = Session)))]
pub(crate) async fn get_session(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<Json<Session>, Problem> {
    Ok(Json(Session { user: app.authenticator.identify(&headers)? }))
}

/// Logs in, and sets the session's cookie. It needs an `X-Requested-With` header.
#[utoipa::path(post, path = "/session", request_body = Login,
    responses((status = 200, description = "The user", body = Session)))]
pub(crate) async fn log_in(
    State(app): State<App>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(login): Json<Login>,
) -> Result<impl IntoResponse, Problem> {
    refuse_forgery(&headers)?;
    let wrong = || Problem::new(StatusCode::UNAUTHORIZED, "the name or the password is wrong");
    let name = users::normal_name(&login.name);
    let Some(verified) = app.authenticator.check_password(&name, login.password, peer.ip()).await?
    else {
        // Without the name, which now and then is a password in the wrong field.
        tracing::warn!(peer = %peer.ip(), "a login failed");
        return Err(wrong());
    };
    let (user, key) = users::start_session(&app.operations, verified).await?.ok_or_else(wrong)?;
    tracing::info!(user = %user.name, peer = %peer.ip(), "logged in");
    Ok((set_cookie(&app, &headers, &key, SESSION_LENGTH), Json(Session { user: Some(user) })))
}

/// Logs out: ends the session that the cookie names.
#[utoipa::path(delete, path = "/session", responses((status = 204, description = "It has ended")))]
pub(crate) async fn log_out(
    State(app): State<App>,
    Extension(user): Caller,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    if let Some(key) = app.authenticator.session_key(&headers) {
        users::end_session(&app.operations, user, key).await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie(&app, &headers, "", Duration::ZERO)))
}

/// Changes one's own password, and ends one's other sessions.
#[utoipa::path(put, path = "/session/password", request_body = PasswordChange,
    responses((status = 204, description = "It is changed")))]
pub(crate) async fn change_password(
    State(app): State<App>,
    Extension(Principal { name, .. }): Caller,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(change): Json<PasswordChange>,
) -> Result<StatusCode, Problem> {
    let verified =
        app.authenticator.check_password(&name, change.current_password, peer.ip()).await?;
    let own_session = app.authenticator.session_key(&headers);
    users::change_own_password(&app.operations, verified, change.new_password, own_session).await?;
    Ok(StatusCode::NO_CONTENT)
}
