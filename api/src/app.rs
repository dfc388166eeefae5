//! What every handler has.

use std::sync::Arc;

use axum::extract::{FromRef, State};
use consign_operations::Operations;
use tokio::sync::Semaphore;
use utoipa_axum::router::OpenApiRouter;

use crate::auth::Authenticator;
use crate::log_stream::LogStream;

#[derive(Clone)]
pub(crate) struct App {
    pub operations: Arc<Operations>,
    pub authenticator: Arc<Authenticator>,
    pub logs: LogStream,
    /// One permit for each event or log stream that may be open.
    pub live_clients: Arc<Semaphore>,
}

/// Most handlers need only the operations.
pub(crate) type Shared = State<Arc<Operations>>;

pub(crate) type Routes = OpenApiRouter<App>;

impl FromRef<App> for Arc<Operations> {
    fn from_ref(app: &App) -> Arc<Operations> {
        app.operations.clone()
    }
}
