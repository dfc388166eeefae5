//! What every handler has.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use consign_operations::Operations;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;

use crate::auth::Authenticator;
use crate::log_stream::LogStream;
use crate::problem::Problem;

#[derive(Clone)]
pub(crate) struct App {
    /// These have no scope. A handler that reads for a caller takes [`Scoped`].
    pub operations: Arc<Operations>,
    pub authenticator: Arc<Authenticator>,
    pub logs: LogStream,
    /// One permit for each event or log stream that may be open.
    pub live_clients: Arc<Semaphore>,
}

pub(crate) type Routes = OpenApiRouter<App>;

/// The operations within the caller's scope, which [`admit`](crate::auth::admit) has made.
#[derive(Clone)]
pub(crate) struct Scoped(pub Arc<Operations>);

impl<S: Send + Sync> FromRequestParts<S> for Scoped {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Scoped, Problem> {
        request.extensions.get().cloned().ok_or_else(|| Problem::internal("the route has no role"))
    }
}
