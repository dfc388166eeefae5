//! The configuration's sections and their entries as resources.

use std::sync::Arc;

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_answers::{ConfigChange, ConfigTable, List, Reordered, Role};
use consign_config::Section;
use consign_operations::Operations;
use consign_operations::config::{self, ChangeOutcome, ChangeRequest, Versioned};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use crate::app::{Routes, Scoped};
use crate::auth::Caller;
use crate::change_request::{Change, ChangeOptions, etag};
use crate::problem::Problem;

type Answer = Result<Response, Problem>;

fn with_etag(Versioned { revision, value }: Versioned<impl Serialize>) -> Response {
    (etag(&revision), Json(value)).into_response()
}

async fn list(ops: Arc<Operations>, role: Role, section: Section) -> Answer {
    Ok(with_etag(config::read_entries(&ops, role, section).await?))
}

async fn get(ops: Arc<Operations>, role: Role, section: Section, name: Option<String>) -> Answer {
    Ok(with_etag(config::read_part(&ops, role, section, name).await?))
}

async fn put(
    ops: Arc<Operations>,
    request: ChangeRequest,
    section: Section,
    name: Option<String>,
    table: ConfigTable,
) -> Answer {
    Ok(match config::put_part(&ops, request, section, name, table).await? {
        ChangeOutcome::Saved(saved) => with_etag(saved),
        ChangeOutcome::DryRun(change) => Json(change).into_response(),
    })
}

async fn delete(
    ops: Arc<Operations>,
    request: ChangeRequest,
    section: Section,
    name: Option<String>,
) -> Answer {
    Ok(match config::delete_part(&ops, request, section, name).await? {
        ChangeOutcome::Saved(revision) => (StatusCode::NO_CONTENT, etag(&revision)).into_response(),
        ChangeOutcome::DryRun(change) => Json(change).into_response(),
    })
}

/// A section with named entries.
macro_rules! entries {
    ($section:ident, $all:literal, $one:literal, $list:ident, $get:ident, $put:ident, $delete:ident) => {
        /// All entries of this section.
        #[utoipa::path(get, path = $all, responses((status = 200, description = "The entries", body = List<ConfigTable>)))]
        async fn $list(Scoped(ops): Scoped, Extension(user): Caller) -> Answer {
            list(ops, user.role, Section::$section).await
        }

        /// One entry.
        #[utoipa::path(get, path = $one, params(("name" = String, Path)),
            responses((status = 200, description = "The entry", body = ConfigTable)))]
        async fn $get(
            Scoped(ops): Scoped,
            Extension(user): Caller,
            Path(name): Path<String>,
        ) -> Answer {
            get(ops, user.role, Section::$section, Some(name)).await
        }

        /// Adds or replaces an entry, and puts it in force.
        #[utoipa::path(put, path = $one, request_body = ConfigTable,
            params(("name" = String, Path), ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false),
                ("If-None-Match" = Option<String>, Header, nullable = false, description = "With `*`, an entry is only added")),
            responses((status = 200, description = "The entry, or for a dry run a `ConfigChange`", body = ConfigTable)))]
        async fn $put(
            Scoped(ops): Scoped,
            Path(name): Path<String>,
            Change(request): Change,
            Json(table): Json<ConfigTable>,
        ) -> Answer {
            put(ops, request, Section::$section, Some(name), table).await
        }

        /// Removes an entry, unless another refers to it.
        #[utoipa::path(delete, path = $one,
            params(("name" = String, Path), ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
            responses((status = 204, description = "It is gone"),
                (status = 200, description = "What a dry run found", body = ConfigChange)))]
        async fn $delete(
            Scoped(ops): Scoped,
            Path(name): Path<String>,
            Change(request): Change,
        ) -> Answer {
            delete(ops, request, Section::$section, Some(name)).await
        }
    };
}

/// A section that exists once.
macro_rules! single {
    ($section:ident, $path:literal, $get:ident, $put:ident, $delete:ident) => {
        /// What the file sets in this section.
        #[utoipa::path(get, path = $path, responses((status = 200, description = "The section", body = ConfigTable)))]
        async fn $get(Scoped(ops): Scoped, Extension(user): Caller) -> Answer {
            get(ops, user.role, Section::$section, None).await
        }

        /// Replaces the section, and puts it in force.
        #[utoipa::path(put, path = $path, request_body = ConfigTable,
            params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
            responses((status = 200, description = "The section, or for a dry run a `ConfigChange`", body = ConfigTable)))]
        async fn $put(
            Scoped(ops): Scoped,
            Change(request): Change,
            Json(table): Json<ConfigTable>,
        ) -> Answer {
            put(ops, request, Section::$section, None, table).await
        }

        /// Removes the section from the file.
        #[utoipa::path(delete, path = $path, params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
            responses((status = 204, description = "It is gone"),
                (status = 200, description = "What a dry run found", body = ConfigChange)))]
        async fn $delete(Scoped(ops): Scoped, Change(request): Change) -> Answer {
            delete(ops, request, Section::$section, None).await
        }
    };
}

entries!(
    Partners,
    "/partners",
    "/partners/{name}",
    list_partners,
    get_partner,
    put_partner,
    delete_partner
);

entries!(
    Stations,
    "/stations",
    "/stations/{name}",
    list_stations,
    get_station,
    put_station,
    delete_station
);

entries!(
    Sources,
    "/sources",
    "/sources/{name}",
    list_sources,
    get_source,
    put_source,
    delete_source
);

entries!(
    Targets,
    "/targets",
    "/targets/{name}",
    list_targets,
    get_target,
    put_target,
    delete_target
);

entries!(Routes, "/routes", "/routes/{name}", list_routes, get_route, put_route, delete_route);

single!(Settings, "/settings", get_settings, put_settings, delete_settings);

single!(Smtp, "/smtp", get_smtp, put_smtp, delete_smtp);

single!(
    PartnerDefaults,
    "/partner-defaults",
    get_partner_defaults,
    put_partner_defaults,
    delete_partner_defaults
);

#[derive(Deserialize, ToSchema)]
struct RouteOrder {
    items: Vec<ConfigTable>,
}

/// Replaces all routes, which is how their order is changed.
#[utoipa::path(put, path = "/routes", request_body = RouteOrder,
    params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
    responses((status = 200, description = "The routes, or what a dry run found", body = Reordered)))]
async fn put_routes(
    Scoped(ops): Scoped,
    Change(request): Change,
    Json(order): Json<RouteOrder>,
) -> Answer {
    Ok(match config::put_routes(&ops, request, order.items).await? {
        ChangeOutcome::Saved(Versioned { revision, value }) => {
            with_etag(Versioned { revision, value: Reordered::Saved(value) })
        }
        ChangeOutcome::DryRun(change) => Json(Reordered::DryRun(change)).into_response(),
    })
}

pub(crate) fn reading_partners() -> Routes {
    Routes::new()
        .routes(routes!(list_partners))
        .routes(routes!(get_partner))
        .routes(routes!(get_partner_defaults))
}

pub(crate) fn reading_the_rest() -> Routes {
    let all = [
        routes!(list_stations),
        routes!(get_station),
        routes!(list_sources),
        routes!(get_source),
        routes!(list_targets),
        routes!(get_target),
        routes!(list_routes),
        routes!(get_route),
        routes!(get_settings),
        routes!(get_smtp),
    ];
    all.into_iter().fold(Routes::new(), Routes::routes)
}

pub(crate) fn writing() -> Routes {
    Routes::new()
        .routes(routes!(put_partner, delete_partner))
        .routes(routes!(put_station, delete_station))
        .routes(routes!(put_source, delete_source))
        .routes(routes!(put_target, delete_target))
        .routes(routes!(put_route, delete_route))
        .routes(routes!(put_routes))
        .routes(routes!(put_settings, delete_settings))
        .routes(routes!(put_smtp, delete_smtp))
        .routes(routes!(put_partner_defaults, delete_partner_defaults))
}
