//! Logging in and out, and changing one's own password.

use std::net::SocketAddr;
use std::time::Duration;

use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::accounts::StoredSession;
use super::{normal_name, secrets};
use crate::app::{App, Shared};
use crate::auth::{self, Caller, Principal};
use crate::problem::Problem;
use crate::values::Time;

const SESSION_LENGTH: Duration = Duration::from_hours(24);
/// One more ends the oldest.
const SESSIONS_PER_USER_MAX: usize = 16;

#[derive(Serialize, ToSchema)]
pub(crate) struct Session {
    /// Null without a valid cookie or token.
    user: Option<Principal>,
}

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
    let secure = if is_proxied_tls || app.hub.config().api.tls.is_some() { "; Secure" } else { "" };
    let (name, age) = (app.authenticator.cookie_name(), age.as_secs());
    [(
        header::SET_COOKIE,
        format!("{name}={key}; Path=/api; Max-Age={age}; HttpOnly; SameSite=Strict{secure}"),
    )]
}

/// Who is asking.
#[utoipa::path(get, path = "/session", responses((status = 200, description = "The user, if any", body = Session)))]
pub(crate) async fn get_session(
    State(app): Shared,
    headers: HeaderMap,
) -> Result<Json<Session>, Problem> {
    Ok(Json(Session { user: app.authenticator.identify(&headers)? }))
}

/// Logs in, and sets the session's cookie. It needs an `X-Requested-With` header.
#[utoipa::path(post, path = "/session", request_body = Login,
    responses((status = 200, description = "The user", body = Session)))]
pub(crate) async fn log_in(
    State(app): Shared,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(login): Json<Login>,
) -> Result<impl IntoResponse, Problem> {
    auth::refuse_forgery(&headers)?;
    let wrong = || Problem::new(StatusCode::UNAUTHORIZED, "the name or the password is wrong");
    let name = normal_name(&login.name);
    let Some(checked) =
        app.authenticator.users.check_password(&name, login.password, peer.ip()).await?
    else {
        // Without the name, which now and then is a password in the wrong field.
        tracing::warn!(peer = %peer.ip(), "a login failed");
        return Err(wrong());
    };
    let (key, now) = (secrets::new_key()?, consign_runtime::now());
    let session =
        StoredSession { hash: secrets::key_hash(&key), expires_at: Time(now + SESSION_LENGTH) };
    let store = move |app: &App| {
        app.authenticator.users.file.update(|accounts| {
            let user = accounts.users.get_mut(&name).filter(|user| user.password_hash == checked);
            let user = user.ok_or_else(wrong)?;
            user.sessions.push(session);
            user.sessions.drain(..user.sessions.len().saturating_sub(SESSIONS_PER_USER_MAX));
            user.last_login_at = Some(Time(now));
            Ok(Principal { name: name.as_str().into(), role: user.role })
        })
    };
    let user = app.blocking(store).await?;
    tracing::info!(user = %user.name, peer = %peer.ip(), "logged in");
    Ok((set_cookie(&app, &headers, &key, SESSION_LENGTH), Json(Session { user: Some(user) })))
}

/// Logs out: ends the session that the cookie names.
#[utoipa::path(delete, path = "/session", responses((status = 204, description = "It has ended")))]
pub(crate) async fn log_out(
    State(app): Shared,
    Extension(user): Caller,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    if let Some(hash) = app.authenticator.session_key(&headers).map(secrets::key_hash) {
        let end = move |app: &App| {
            app.authenticator.users.file.update(|accounts| {
                if let Some(user) = accounts.users.get_mut(user.name.as_str()) {
                    user.sessions.retain(|session| session.hash != hash);
                }
                Ok(())
            })
        };
        app.blocking(end).await?;
    }
    Ok((StatusCode::NO_CONTENT, set_cookie(&app, &headers, "", Duration::ZERO)))
}

/// Changes one's own password, and ends one's other sessions.
#[utoipa::path(put, path = "/session/password", request_body = PasswordChange,
    responses((status = 204, description = "It is changed")))]
pub(crate) async fn change_password(
    State(app): Shared,
    Extension(Principal { name, .. }): Caller,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(change): Json<PasswordChange>,
) -> Result<StatusCode, Problem> {
    let users = &app.authenticator.users;
    let wrong = || Problem::at("current_password", "is wrong");
    let checked =
        users.check_password(&name, change.current_password, peer.ip()).await?.ok_or_else(wrong)?;
    let hash = users.hash_new_password("new_password", change.new_password).await?;
    let own = app.authenticator.session_key(&headers).map(secrets::key_hash);
    app.blocking(move |app| {
        app.authenticator.users.file.update(|accounts| {
            let user = accounts.users.get_mut(name.as_str());
            let user = user.filter(|user| user.password_hash == checked).ok_or_else(wrong)?;
            user.password_hash = hash;
            user.sessions.retain(|session| Some(&session.hash) == own.as_ref());
            Ok::<_, Problem>(())
        })?;
        app.audit.record(&name, "password_changed", &name, Vec::new());
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
