//! Who is asking, and whether they may.

use consign_answers::{Principal, Role};

use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use consign_config::Secret;
use consign_hub::Throttle;
use consign_model::SmolStr;
use consign_operations::Operations;
use consign_operations::users::{self, ADMIN, PasswordCheck, VerifiedUser};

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
        let check = PasswordCheck::new(&self.operations, name)?;
        let account = check.throttle_key();
        let throttle = || self.throttle.lock().unwrap_or_else(PoisonError::into_inner);
        throttle().attempt(&account, from, Instant::now()).map_err(|wait| {
            let seconds = wait.as_secs() + 1;
            let detail = format!("too many wrong passwords; try again in {seconds} seconds");
            Problem {
                retry_after: Some(seconds),
                ..Problem::new(StatusCode::TOO_MANY_REQUESTS, detail)
            }
        })?;
        let verified = check.verify(&self.operations, password).await?;
        if verified.is_some() {
            throttle().succeeded(&account, from);
        }
        Ok(verified)
    }

    pub fn cookie_name(&self) -> &str {
        &self.cookie_name
    }

    pub fn session_key<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let lines = headers.get_all(header::COOKIE).iter();
        let cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut cookies =
            cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='));
        cookies.find(|(name, _)| *name == self.cookie_name).map(|(_, key)| key)
    }

    /// A request with a token is judged by that alone.
    pub fn identify(&self, headers: &HeaderMap) -> Result<Option<Principal>, Problem> {
        let is_admin =
            |token: &str| self.admin_token.as_ref().is_some_and(|it| it.matches(token.as_bytes()));
        let found = match (bearer_token(headers), self.session_key(headers)) {
            (Some(token), _) if is_admin(token) => {
                Ok(Some(Principal { name: SmolStr::new_static(ADMIN), role: Role::Admin }))
            }
            (Some(token), _) => users::user_of_token(&self.operations, token),
            (None, Some(key)) => users::user_of_session(&self.operations, key),
            (None, None) => Ok(None),
        };
        found.map_err(|error| {
            tracing::error!("{error}");
            Problem::unavailable("the hub cannot read its users; its log says why")
        })
    }

    fn unknown(&self, headers: &HeaderMap) -> Problem {
        let detail = match (bearer_token(headers), self.session_key(headers)) {
            (Some(_), _) => {
                "the token is not valid; make one in the console under System > Users, or use the hub's CONSIGN_ADMIN_TOKEN"
            }
            (None, Some(_)) => "the session has ended; log in again",
            (None, None) => "send a token in the header `Authorization: Bearer TOKEN`",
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
    State((authenticator, least)): State<(Arc<Authenticator>, Role)>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let headers = request.headers().clone();
    let principal = authenticator.identify(&headers)?;
    let principal = principal.ok_or_else(|| authenticator.unknown(&headers))?;
    if !request.method().is_safe() && bearer_token(&headers).is_none() {
        refuse_forgery(&headers)?;
    }
    if principal.role < least {
        let Principal { name, role } = principal;
        let detail = format!(
            "this needs the role {}, and {name} has the role {}",
            least.name(),
            role.name()
        );
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    if let Some(connection) = request.extensions().get::<ConnectionState>() {
        connection.note_user();
    }
    request.extensions_mut().insert(principal);
    let response = next.run(request).await;
    match response.headers().get(header::CONTENT_TYPE) {
        Some(kind) if kind == "text/event-stream" => {
            Ok(response.map(|events| end_when_revoked(authenticator, headers, events)))
        }
        _ => Ok(response),
    }
}

/// An event stream would otherwise outlast its token or session.
fn end_when_revoked(authenticator: Arc<Authenticator>, headers: HeaderMap, events: Body) -> Body {
    let revoked = async move {
        while authenticator.identify(&headers).is_ok_and(|user| user.is_some()) {
            tokio::time::sleep(STREAM_RECHECK).await;
        }
    };
    Body::from_stream(futures_lite::stream::stop_after_future(events.into_data_stream(), revoked))
}
