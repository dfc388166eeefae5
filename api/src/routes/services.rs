//! Sources and targets, held files, and what a restore holds back.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::{Extension, Json};
use consign_answers::{HeldFile, List, RestoreHold, Service, SwitchedService};
use consign_hub::ServiceRole;
use consign_operations::{held_files, holds, services};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

/// The files that the running pollers hold back, up to 1,000 for each.
#[utoipa::path(get, path = "/held-files", responses((status = 200, description = "The files", body = List<HeldFile>)))]
pub(crate) async fn list_held_files(Scoped(ops): Scoped) -> Json<List<HeldFile>> {
    Json(held_files::list_held_files(&ops))
}

/// Has the poller send a held file as it is. A changed file becomes a further message.
#[utoipa::path(post, path = "/held-files/{id}/release", params(("id" = String, Path)),
    responses((status = 202, description = "The file, which its poller takes next", body = HeldFile)))]
pub(crate) async fn release_held_file(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<(StatusCode, Json<HeldFile>), Problem> {
    Ok((StatusCode::ACCEPTED, Json(held_files::release_held_file(&ops, user, id).await?)))
}

/// What is held since a restore. Empty on any other hub.
#[utoipa::path(get, path = "/holds", responses((status = 200, description = "What is held", body = List<RestoreHold>)))]
pub(crate) async fn list_holds(Scoped(ops): Scoped) -> Json<List<RestoreHold>> {
    Json(holds::list_holds(&ops))
}

/// Releases one hold, or with `all` every one. A service that is stopped or disabled stays so.
#[utoipa::path(post, path = "/holds/{id}/release", params(("id" = String, Path)),
    responses((status = 200, description = "What this call has released", body = List<RestoreHold>)))]
pub(crate) async fn release_hold(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<Json<List<RestoreHold>>, Problem> {
    Ok(Json(holds::release_hold(&ops, user, id).await?))
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum SourceOrTarget {
    Source,
    Target,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfRole {
    /// Where a source and a target share the name: only this one.
    #[param(inline)]
    role: Option<SourceOrTarget>,
}

pub(super) fn role_in(arguments: Arguments) -> Result<Option<ServiceRole>, Problem> {
    Ok(arguments.finish::<OfRole>()?.role.map(|role| match role {
        SourceOrTarget::Source => ServiceRole::Source,
        SourceOrTarget::Target => ServiceRole::Target,
    }))
}

/// All sources, then all targets.
#[utoipa::path(get, path = "/services", responses((status = 200, description = "The services", body = List<Service>)))]
pub(crate) async fn list_services(Scoped(ops): Scoped) -> Json<List<Service>> {
    Json(services::list_services(&ops))
}

/// Starts a source or target, also after restarts. If a restore holds it, this releases it.
#[utoipa::path(post, path = "/services/{name}/start", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "The service", body = SwitchedService)))]
pub(crate) async fn start_service(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<SwitchedService>, Problem> {
    Ok(Json(services::switch_service(&ops, user, name, role_in(arguments)?, true).await?))
}

/// Stops a source or target, also after restarts. A stopped target's deliveries wait, and in time stall.
#[utoipa::path(post, path = "/services/{name}/stop", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "The service", body = SwitchedService)))]
pub(crate) async fn stop_service(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<SwitchedService>, Problem> {
    Ok(Json(services::switch_service(&ops, user, name, role_in(arguments)?, false).await?))
}

/// Lets a source or target that waits for a share use its directory as it is now, without the share.
#[utoipa::path(post, path = "/services/{name}/forget-mount", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "The service, which goes on within seconds", body = Service)))]
pub(crate) async fn forget_mount(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<Service>, Problem> {
    let role = role_in(arguments)?;
    Ok(Json(services::forget_mount(&ops, user, name, role).await?))
}
