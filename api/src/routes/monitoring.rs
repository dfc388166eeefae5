//! Health checks, metrics and activity.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use consign_answers::{About, ActivitySeries};
use consign_operations::activity::{self, Window};
use consign_operations::{about, metrics};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::{App, Scoped};
use crate::arguments::Arguments;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct WindowChoice {
    /// `10m` if left out.
    #[param(inline)]
    window: Option<Window>,
}

/// Throughput and latency over a recent time.
#[utoipa::path(get, path = "/activity", params(WindowChoice),
    responses((status = 200, description = "The series", body = ActivitySeries)))]
pub(crate) async fn get_activity(
    Scoped(ops): Scoped,
    arguments: Arguments,
) -> Result<Json<ActivitySeries>, Problem> {
    let window = arguments.finish::<WindowChoice>()?.window.unwrap_or_default();
    Ok(Json(activity::get_activity(&ops, window).await?))
}

/// The hub's release, its I/O backend and its number of shards.
#[utoipa::path(get, path = "/about", responses((status = 200, description = "The hub", body = About)))]
pub(crate) async fn get_about(Scoped(ops): Scoped) -> Json<About> {
    Json(about::get_about(&ops))
}

/// Whether the process answers.
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does", body = String)))]
pub(crate) async fn healthz() -> &'static str {
    "ok\n"
}

/// Whether every shard has recovered, the queues know their depths, and the receivers listen.
///
/// A node of a cluster must also reach the database and the store of blobs.
#[utoipa::path(get, path = "/readyz", responses((status = 200, description = "The hub takes work", body = String)))]
pub(crate) async fn readyz(State(app): State<App>) -> Result<&'static str, Problem> {
    match app.operations.hub().why_not_ready() {
        None => Ok("ready\n"),
        Some(cause) => Err(Problem::unavailable(cause)),
    }
}

/// Prometheus metrics.
#[utoipa::path(get, path = "/metrics", responses((status = 200, description = "The text format", body = String)))]
pub(crate) async fn get_metrics(Scoped(ops): Scoped) -> Result<impl IntoResponse, Problem> {
    Ok(([(header::CONTENT_TYPE, metrics::MEDIA_TYPE)], metrics::encode_metrics(&ops).await?))
}
