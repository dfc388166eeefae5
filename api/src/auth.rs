//! Who is asking, and whether they may.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use consign_config::Secret;
use consign_log::SmolStr;

use crate::app::App;
use crate::problem::Problem;

/// Each may do all that those before it may.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Viewer,
    Operator,
    Admin,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Viewer => "viewer",
            Role::Operator => "operator",
            Role::Admin => "admin",
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Principal {
    /// As the history shows it.
    pub name: SmolStr,
    pub role: Role,
}

/// How a handler learns who is asking.
pub(crate) type Caller = axum::Extension<Principal>;

pub(crate) struct Authenticator {
    admin_token: Option<Secret>,
}

impl Authenticator {
    pub fn new(admin_token: Option<String>) -> Authenticator {
        let admin_token = admin_token.as_deref().map(str::trim).filter(|token| !token.is_empty());
        Authenticator { admin_token: admin_token.map(Secret::new) }
    }

    fn identify(&self, headers: &HeaderMap) -> Result<Principal, Problem> {
        let refuse = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
        let token = bearer_token(headers)
            .ok_or_else(|| refuse("send a token in the header `Authorization: Bearer TOKEN`"))?;
        match &self.admin_token {
            Some(admin) if admin.matches(token.as_bytes()) => {
                Ok(Principal { name: SmolStr::new_static("admin"), role: Role::Admin })
            }
            _ => Err(refuse(
                "the token is not valid; the hub takes the one in its CONSIGN_ADMIN_TOKEN",
            )),
        }
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let value = std::str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// The one layer in front of every route that has a least role.
pub(crate) async fn admit(
    State((app, least)): State<(Arc<App>, Role)>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let principal = app.authenticator.identify(request.headers())?;
    if principal.role < least {
        let Principal { name, role } = principal;
        let detail = format!(
            "this needs the role {}, and {name} has the role {}",
            least.name(),
            role.name()
        );
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    request.extensions_mut().insert(principal);
    Ok(next.run(request).await)
}
