//! Who is asking, and whether they may.

use consign_answers::{Principal, Role};

use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use consign_config::Secret;
use consign_hub::Throttle;
use consign_operations::Operations;
use consign_operations::users::{self, ADMIN, PasswordCheck, VerifiedUser};
use futures_lite::stream::stop_after_future;

use crate::access::Access;
use crate::app::{App, Scoped};
use crate::client::Client;
use crate::cookies::{Cookie, cookie};
use crate::problem::Problem;
use crate::server::ConnectionState;

const STREAM_RECHECK: Duration = Duration::from_secs(2);

/// How a handler learns who is asking.
pub(crate) type Caller = axum::Extension<Principal>;

pub(crate) struct Authenticator {
    admin_token: Option<Secret>,
    cookie_name: String,
    operations: Arc<Operations>,
    throttle: Mutex<Throttle>,
}

impl Authenticator {
    pub fn new(operations: Arc<Operations>, admin_token: Option<String>) -> Authenticator {
        let admin_token = admin_token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        Authenticator {
            admin_token: admin_token.map(Secret::new),
            // Browsers share cookies among a host's ports, so two hubs would log each other out.
            cookie_name: format!("consign_session_{}", operations.hub().config().api.listen.port()),
            operations,
            throttle: Mutex::default(),
        }
    }

    /// `None` if the name or the password is wrong. Repeated failures are made to wait.
    pub async fn check_password(
        &self,
        name: &str,
        password: String,
        from: IpAddr,
    ) -> Result<Option<VerifiedUser>, Problem> {
        let ops = self.operations.for_stranger(from);
        let check = PasswordCheck::new(&ops, name)?;
        let account = check.throttle_key();
        let throttle = || self.throttle.lock().unwrap_or_else(PoisonError::into_inner);
        let allowed = throttle().attempt(&account, from, Instant::now());
        if let Err(wait) = allowed {
            check.note_throttled(&ops).await?;
            let seconds = wait.as_secs() + 1;
            let detail = format!("too many wrong passwords; try again in {seconds} seconds");
            return Err(Problem {
                retry_after: Some(seconds),
                ..Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
            });
        }
        let verified = check.verify(&ops, password).await?;
        if verified.is_some() {
            throttle().succeeded(&account, from);
        }
        Ok(verified)
    }

    pub fn session_cookie(&self, is_secure: bool) -> Cookie<'_> {
        Cookie { name: &self.cookie_name, path: "/api", is_lax: false, is_secure }
    }

    pub fn session_key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        cookie(headers, &self.cookie_name)
    }

    /// A request with a token is judged by that alone.
    pub fn identify(&self, headers: &HeaderMap) -> Result<Option<Principal>, Problem> {
        let is_admin =
            |token: &str| self.admin_token.as_ref().is_some_and(|it| it.matches(token.as_bytes()));
        let found = match (bearer_token(headers), self.session_key(headers)) {
            (Some(token), _) if is_admin(token) => Ok(Some(Principal::new(ADMIN, Role::Admin))),
            (Some(token), _) => users::user_of_token(&self.operations, token),
            (None, Some(key)) => users::user_of_session(&self.operations, key),
            (None, None) => Ok(None),
        };
        found.map_err(|error| {
            tracing::error!("{error}");
            Problem::unavailable("the hub cannot read its users; its log says why")
        })
    }

    /// For a request whose caller is not known.
    fn refuse(&self, headers: &HeaderMap, from: IpAddr) -> Problem {
        let detail = match (bearer_token(headers), self.session_key(headers)) {
            (Some(token), _) => match users::note_refused_token(&self.operations.for_stranger(from), token) {
                Ok(Some(end)) => format!("the token expired at {}; have an admin make a new one", end.0),
                _ => "the token is not valid; make one in the console under System > Users, or use the hub's CONSIGN_ADMIN_TOKEN".into(),
            },
            (None, Some(_)) => "the session has ended; log in again".into(),
            (None, None) => "send a token in the header `Authorization: Bearer TOKEN`".into(),
        };
        Problem::new(StatusCode::UNAUTHORIZED, detail)
    }
}

/// A browser adds its cookie even to a request that another port or subdomain starts. It adds a
/// header of a page's choosing only if we allow that page's origin, and we allow none.
pub(crate) fn refuse_forgery(headers: &HeaderMap) -> Result<(), Problem> {
    let is_foreign = headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin");
    if is_foreign || !headers.contains_key("x-requested-with") {
        let detail = "without a token, a change must come from the console's own origin and have an `X-Requested-With` header";
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    Ok(())
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = std::str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// The one layer in front of every route that has a least role.
pub(crate) async fn admit(
    State((app, access)): State<(App, Access)>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (mut head, body) = request.into_parts();
    let Client { address, .. } = Client::from_request_parts(&mut head, &app).await?;
    let (authenticator, headers) = (app.authenticator, head.headers.clone());
    let principal = authenticator.identify(&headers)?;
    let principal = principal.ok_or_else(|| authenticator.refuse(&headers, address))?;
    if !head.method.is_safe() && bearer_token(&headers).is_none() {
        refuse_forgery(&headers)?;
    }
    let ops = app.operations.for_caller(&principal, address);
    users::note_use(&ops, &principal);
    access.check(&principal)?;
    if let Some(connection) = head.extensions.get::<ConnectionState>() {
        connection.note_user();
    }
    head.extensions.insert(principal);
    head.extensions.insert(Scoped(ops.clone()));
    let response = next.run(Request::from_parts(head, body)).await;
    if response.headers().get(header::CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
        return Ok(response);
    }
    // A stream would otherwise outlast its token, its session or its scope.
    let lost_access = async move {
        while let Ok(Some(caller)) = authenticator.identify(&headers)
            && access.check(&caller).is_ok()
            && ops.still_fits(&caller)
        {
            users::note_use(&ops, &caller);
            tokio::time::sleep(STREAM_RECHECK).await;
        }
    };
    Ok(response
        .map(|events| Body::from_stream(stop_after_future(events.into_data_stream(), lost_access))))
}
