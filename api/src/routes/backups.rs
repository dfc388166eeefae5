//! The routes for `consign backup`. They hand out secrets, so they are for admins only.

use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::{Extension, Json};
use consign_answers::BegunBackup;
use consign_operations::backups;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::app::{Routes, Scoped};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::octets::Octets;
use crate::problem::Problem;

const NO_STORE: [(header::HeaderName, &str); 1] = [(header::CACHE_CONTROL, "no-store")];

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(begin_backup))
        .routes(routes!(read_backup_file))
        .routes(routes!(renew_backup))
        .routes(routes!(end_backup))
}

/// Begins a backup. The answer holds the configuration with its secrets, and the private keys.
///
/// Retention removes nothing until the backup ends.
#[utoipa::path(post, path = "/backups", responses((status = 201, description = "Begun", body = BegunBackup)))]
async fn begin_backup(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
) -> Result<impl IntoResponse, Problem> {
    let begun = backups::begin_backup(&ops, caller).await?;
    Ok((StatusCode::CREATED, NO_STORE, Json(begun)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ByteRange {
    offset: Option<u64>,
    /// At most 4 MiB come in one answer.
    length: Option<u64>,
}

/// Reads part of a segment, named `{shard}-{segment}`, or of a blob.
#[utoipa::path(get, path = "/backups/{id}/files/{name}",
    params(("id" = String, Path), ("name" = String, Path), ByteRange),
    responses((status = 200, description = "The bytes", content_type = "application/octet-stream", body = Octets)))]
async fn read_backup_file(
    Scoped(ops): Scoped,
    Path((id, name)): Path<(String, String)>,
    arguments: Arguments,
) -> Result<impl IntoResponse, Problem> {
    let ByteRange { offset, length } = arguments.finish()?;
    let (offset, length) = (offset.unwrap_or(0), length.unwrap_or(u64::MAX));
    Ok((NO_STORE, backups::read_backup_file(&ops, &id, name, offset, length).await?))
}

/// Keeps a backup from expiring.
#[utoipa::path(post, path = "/backups/{id}/renew", params(("id" = String, Path)),
    responses((status = 204, description = "Renewed")))]
async fn renew_backup(Scoped(ops): Scoped, Path(id): Path<String>) -> Result<StatusCode, Problem> {
    backups::renew_backup(&ops, &id)?;
    Ok(StatusCode::NO_CONTENT)
}

/// Ends a backup, so that retention goes on.
#[utoipa::path(post, path = "/backups/{id}/end", params(("id" = String, Path)),
    responses((status = 204, description = "Ended")))]
async fn end_backup(
    Scoped(ops): Scoped,
    Extension(caller): Caller,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    backups::end_backup(&ops, &caller, &id)?;
    Ok(StatusCode::NO_CONTENT)
}
