//! Pausing and resuming the deliveries to one partner.

use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{List, PartnerPause, Time};
use consign_operations::partners;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

/// The partners that are paused, by name.
#[utoipa::path(get, path = "/partner-pauses",
    responses((status = 200, description = "The pauses", body = List<PartnerPause>)))]
pub(crate) async fn list_pauses(Scoped(ops): Scoped) -> Json<List<PartnerPause>> {
    Json(partners::list_pauses(&ops))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct PauseEnd {
    /// When the pause ends by itself. Without it, it lasts until the partner is resumed.
    until: Option<Time>,
}

/// Holds the deliveries to a partner, also after restarts. They use no attempts and do not stall.
///
/// Attempts under way finish. What the partner sends is still accepted, and gets its receipt. A
/// pause that is in force gets the new end.
#[utoipa::path(post, path = "/partners/{name}/pause", params(("name" = String, Path), PauseEnd),
    responses((status = 200, description = "The partner is paused", body = PartnerPause)))]
pub(crate) async fn pause_partner(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<PartnerPause>, Problem> {
    let until = arguments.finish::<PauseEnd>()?.until;
    Ok(Json(partners::pause_partner(&ops, user, name, until).await?))
}

/// Ends a partner's pause, if it has one.
#[utoipa::path(post, path = "/partners/{name}/resume", params(("name" = String, Path)),
    responses((status = 200, description = "The partner is not paused", body = PartnerPause)))]
pub(crate) async fn resume_partner(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
) -> Result<Json<PartnerPause>, Problem> {
    Ok(Json(partners::resume_partner(&ops, user, name).await?))
}
