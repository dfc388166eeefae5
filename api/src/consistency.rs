//! Layers that make the nodes of a cluster answer as one hub. An embedded hub has none of them.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{OriginalUri, Query, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use consign_operations::{Operations, cluster};
use serde::Deserialize;

use crate::app::{App, Scoped};
use crate::problem::Problem;

/// What a person needs in order to see that the database is away. These are answered from memory,
/// so reading them works without it.
const FROM_MEMORY: [&str; 4] =
    ["/api/v1/about", "/api/v1/cluster", "/api/v1/logs", "/api/v1/session"];
/// How long those wait for a database that may hang.
const BRIEF_WAIT: Duration = Duration::from_millis(500);

/// Lets a request see every change that any node has answered. It comes before authentication,
/// since a session or a token may be one of those changes.
pub(crate) async fn catch_up(
    State(app): State<App>,
    OriginalUri(uri): OriginalUri,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let ops = &app.operations;
    let path = uri.path();
    if path == "/metrics" {
        // A scrape does not wait for the database, unless its token is too new to be known here.
        if !is_known(&app, request.headers()) {
            catch_up_briefly(ops).await;
        }
    } else if request.method().is_safe() && FROM_MEMORY.contains(&path) {
        catch_up_briefly(ops).await;
    } else if path.starts_with("/api/v1/") {
        let caught_up = cluster::catch_up(ops).await;
        // The cause names the database's host and user.
        if caught_up.is_err() && !is_known(&app, request.headers()) {
            return Err(Problem::unavailable("the database is not available; the log says why"));
        }
        caught_up?;
    }
    let response = next.run(request).await;
    if response.status() == StatusCode::INTERNAL_SERVER_ERROR {
        // If the database has gone during the request, the hub is not at fault and a retry can work.
        if let Some(trouble) = database_trouble(ops) {
            return Err(Problem::unavailable(trouble));
        }
        cluster::catch_up(ops).await?;
    }
    Ok(response)
}

fn is_known(app: &App, headers: &HeaderMap) -> bool {
    matches!(app.authenticator.identify(headers), Ok(Some(_)))
}

fn database_trouble(ops: &Operations) -> Option<String> {
    ops.hub().cluster()?.database_trouble()
}

async fn catch_up_briefly(ops: &Arc<Operations>) {
    if database_trouble(ops).is_none() {
        let _ = tokio::time::timeout(BRIEF_WAIT, cluster::catch_up(ops)).await;
    }
}

#[derive(Deserialize)]
struct DryRun {
    dry_run: bool,
}

/// Holds back the answer to a change until it is in force on the other nodes too.
pub(crate) async fn wait_for_nodes(Scoped(ops): Scoped, request: Request, next: Next) -> Response {
    let is_dry_run = Query::<DryRun>::try_from_uri(request.uri()).is_ok_and(|it| it.dry_run);
    let is_change = !request.method().is_safe() && !is_dry_run;
    let response = next.run(request).await;
    if is_change {
        // A change that is refused can raise an alert, and one that works can close it.
        cluster::share_alerts(&ops).await;
        if response.status().is_success() {
            cluster::wait_for_nodes(&ops).await;
        }
    }
    response
}
