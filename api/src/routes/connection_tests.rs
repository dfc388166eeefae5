//! Testing the connection of a source or target.

use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{ConfigTable, ConnectionTestReport, Offer};
use consign_hub::ServiceRole;
use consign_operations::connection_test;

use super::services::{OfRole, role_in};
use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::change_request::Change;
use crate::problem::Problem;

type Report = Result<Json<ConnectionTestReport>, Problem>;

/// Tests the connection of a source or target with the settings in force, within 50 seconds.
///
/// It moves no message. A check that fails is still answered with 200.
#[utoipa::path(post, path = "/services/{name}/test", params(("name" = String, Path), OfRole),
    responses((status = 200, description = "Each check's result", body = ConnectionTestReport)))]
pub(crate) async fn test_service(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Report {
    Ok(Json(connection_test::test_service(&ops, user, name, role_in(arguments)?).await?))
}

/// Tests the connection of the source in the body, which is as for a PUT, and saves nothing.
#[utoipa::path(post, path = "/sources/{name}/test", params(("name" = String, Path)), request_body = ConfigTable,
    responses((status = 200, description = "Each check's result", body = ConnectionTestReport)))]
pub(crate) async fn test_unsaved_source(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    Json(table): Json<ConfigTable>,
) -> Report {
    Ok(Json(connection_test::test_unsaved(&ops, user, name, ServiceRole::Source, table).await?))
}

/// Tests the connection of the target in the body, which is as for a PUT, and saves nothing.
#[utoipa::path(post, path = "/targets/{name}/test", params(("name" = String, Path)), request_body = ConfigTable,
    responses((status = 200, description = "Each check's result", body = ConnectionTestReport)))]
pub(crate) async fn test_unsaved_target(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(name): Path<String>,
    Json(table): Json<ConfigTable>,
) -> Report {
    Ok(Json(connection_test::test_unsaved(&ops, user, name, ServiceRole::Target, table).await?))
}

/// Saves the `offer` of a connection test, such as a host key, in the source or target.
#[utoipa::path(post, path = "/services/{name}/accept", params(("name" = String, Path), OfRole), request_body = Offer,
    responses((status = 200, description = "It is in force", body = Offer)))]
pub(crate) async fn accept_offer(
    Scoped(ops): Scoped,
    Path(name): Path<String>,
    Change(request): Change,
    arguments: Arguments,
    Json(offer): Json<Offer>,
) -> Result<Json<Offer>, Problem> {
    Ok(Json(connection_test::accept_offer(&ops, request, name, role_in(arguments)?, offer).await?))
}
