//! What a supervisor or a load balancer asks, without a token.

use axum::extract::State;

use crate::app::Shared;
use crate::problem::Problem;

/// Whether the process answers.
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does", body = String)))]
pub(crate) async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether every shard has recovered, the queues know their depths, and the receivers listen.
#[utoipa::path(get, path = "/readyz", responses((status = 200, description = "The hub takes work", body = String)))]
pub(crate) async fn readyz(State(app): Shared) -> Result<&'static str, Problem> {
    match app.hub.is_ready() {
        true => Ok("ready\n"),
        false if app.hub.is_draining() => Err(Problem::unavailable("the hub is stopping")),
        false => Err(Problem::unavailable("a source cannot start; /api/v1/services says why")),
    }
}
