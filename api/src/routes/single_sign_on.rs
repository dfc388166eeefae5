//! Logging in through an OpenID provider.
//!
//! Between the two routes, the browser keeps the login's key in a cookie. So the hub stores nothing
//! for strangers, and the second request may reach any node.

use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Redirect};
use consign_operations::users::{self, Attempt, SignOnFailure};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::App;
use crate::auth::refuse_forgery;
use crate::client::Client;
use crate::cookies::{Cookie, cookie};
use crate::problem::Problem;

const CALLBACK_PATH: &str = "/api/v1/session/oidc/callback";
/// For the person to log in at the provider.
const LOGIN_TIME_MAX: Duration = Duration::from_mins(15);

#[derive(Serialize, ToSchema)]
pub(crate) struct ProviderPage {
    /// Where to send the browser.
    url: String,
}

/// A provider may add further parameters.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Callback {
    code: Option<String>,
    state: Option<String>,
    error: Option<String>,
}

/// Each login has a cookie of its own, so that those of several tabs do not undo each other.
fn cookie_name(state: &str) -> String {
    format!("consign_login_{state:.16}")
}

fn login_cookie<'a>(name: &'a str, attempt: &Attempt) -> Cookie<'a> {
    let is_secure = attempt.redirect_url.starts_with("https:");
    Cookie { name, path: CALLBACK_PATH, is_lax: true, is_secure }
}

/// The address at which the browser has the console, whatever proxy stands between. The provider
/// sends a code only to the addresses that are registered there.
fn callback_url(headers: &HeaderMap) -> Option<String> {
    let origin: Uri = headers.get(header::ORIGIN)?.to_str().ok()?.parse().ok()?;
    let scheme = origin.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
    let host = origin.authority().filter(|host| !host.as_str().contains([';', ',', '@']))?;
    Some(format!("{scheme}://{host}{CALLBACK_PATH}"))
}

/// Begins a login by single sign-on. It needs the headers `Origin` and `X-Requested-With`.
#[utoipa::path(post, path = "/session/oidc", responses((status = 200, description = "The provider's page", body = ProviderPage)))]
pub(crate) async fn begin_sign_on(
    State(app): State<App>,
    client: Client,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    refuse_forgery(&headers)?;
    let callback = callback_url(&headers)
        .ok_or_else(|| Problem::bad_request("send the console's address in the header `Origin`"))?;
    let ops = app.operations.for_stranger(client.address);
    let (url, attempt) = users::begin_sign_on(&ops, callback).await?;
    let value = format!("{}|{}", attempt.key, attempt.redirect_url);
    let cookie = login_cookie(&cookie_name(&attempt.state()), &attempt).set(&value, LOGIN_TIME_MAX);
    Ok(([cookie], Json(ProviderPage { url })))
}

/// Where the provider sends the browser back to. It sets the session's cookie and leads on to the
/// console, or there with `login_failed` in the query.
#[utoipa::path(get, path = "/session/oidc/callback", params(Callback),
    responses((status = 303, description = "On to the console")))]
pub(crate) async fn finish_sign_on(
    State(app): State<App>,
    client: Client,
    headers: HeaderMap,
    Query(Callback { code, state, error }): Query<Callback>,
) -> impl IntoResponse {
    let state = state.unwrap_or_default();
    let name = cookie_name(&state);
    let kept = cookie(&headers, &name).and_then(|value| value.split_once('|'));
    let attempt = kept.map(|(key, url)| Attempt { key: key.into(), redirect_url: url.into() });
    let attempt = attempt.filter(|attempt| attempt.state() == state);
    let used_cookie = attempt.as_ref().map(|attempt| login_cookie(&name, attempt));
    let is_secure = client.has_tls || used_cookie.as_ref().is_some_and(|it| it.is_secure);
    let mut cookies = Vec::from_iter(used_cookie.map(|it| it.remove()));

    let ops = app.operations.for_stranger(client.address);
    let code = code.ok_or_else(|| error.unwrap_or_else(|| "no code".into()));
    let page = match users::finish_sign_on(&ops, attempt, code).await {
        Ok(session) => {
            cookies.push(
                app.authenticator.session_cookie(is_secure).set(&session.key, session.length),
            );
            "/"
        }
        Err(SignOnFailure::Unavailable) => "/?login_failed=unavailable",
        Err(SignOnFailure::NotBegun) => "/?login_failed=not_begun",
        Err(SignOnFailure::Refused) => "/?login_failed=refused",
        Err(SignOnFailure::NoGroup) => "/?login_failed=no_group",
    };
    (AppendHeaders(cookies), Redirect::to(page))
}
