//! The file's sections and their entries as resources. Their JSON has the keys of the TOML.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_config::{ConfigFile, Section};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::change::{ChangeOptions, ChangeRequest, ConfigChange, Outcome};
use super::{Part, etag};
use crate::app::{App, Shared};
use crate::arguments::List;
use crate::auth::{Caller, Role};
use crate::problem::Problem;
use crate::router::Routes;

/// The keys that the file sets, with secrets masked. An entry also has its `name`. In a `PUT`, a key
/// that is left out goes back to its default, and a mask keeps its secret. Only an admin sees more
/// of a URL than its scheme and host.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub(crate) struct ConfigTable(Map<String, Value>);

type Answer = Result<Response, Problem>;

fn table(value: Value, name: Option<&str>) -> ConfigTable {
    let mut fields = if let Value::Object(fields) = value { fields } else { Map::new() };
    fields.extend(name.map(|name| ("name".into(), name.into())));
    ConfigTable(fields)
}

fn read(
    file: &ConfigFile,
    role: Role,
    section: Section,
    name: Option<&str>,
) -> Result<Value, Problem> {
    Ok(match role {
        Role::Admin => file.get(section, name)?,
        _ => file.get_without_url_paths(section, name)?,
    })
}

fn show(app: &App, file: &ConfigFile, role: Role, (section, name): Part) -> Answer {
    let entry = table(read(file, role, section, name)?, name);
    Ok((etag(&app.revision_of(file, (section, name))), Json(entry)).into_response())
}

fn entries(file: &ConfigFile, role: Role, section: Section) -> Result<List<ConfigTable>, Problem> {
    Ok(match read(file, role, section, None)? {
        Value::Array(entries) => entries.into_iter().map(|entry| table(entry, None)).collect(),
        entries => {
            table(entries, None).0.into_iter().map(|(name, it)| table(it, Some(&name))).collect()
        }
    })
}

async fn list(app: Arc<App>, role: Role, section: Section) -> Answer {
    app.blocking(move |app| {
        let file = app.open_file()?;
        let revision = app.revision_of(&file, (section, None));
        Ok((etag(&revision), Json(entries(&file, role, section)?)).into_response())
    })
    .await
}

async fn get(app: Arc<App>, role: Role, section: Section, name: Option<String>) -> Answer {
    app.blocking(move |app| show(app, &app.open_file()?, role, (section, name.as_deref()))).await
}

async fn put(
    app: Arc<App>,
    request: ChangeRequest,
    section: Section,
    name: Option<String>,
    table: ConfigTable,
) -> Answer {
    app.blocking(move |app| {
        let (name, value) = (name.as_deref(), Value::Object(table.0));
        let outcome =
            app.edit(&request, (section, name), |file| Ok(file.put(section, name, &value)?))?;
        // A route that is given another `name` is renamed where it stands.
        let new_name = name.map(|name| value["name"].as_str().unwrap_or(name));
        outcome.answer(|file| show(app, file, Role::Admin, (section, new_name)))
    })
    .await
}

async fn delete(
    app: Arc<App>,
    request: ChangeRequest,
    section: Section,
    name: Option<String>,
) -> Answer {
    app.blocking(move |app| {
        let part = (section, name.as_deref());
        let outcome = app.edit(&request, part, |file| Ok(file.delete(section, part.1)?))?;
        outcome.answer(|file| {
            Ok((StatusCode::NO_CONTENT, etag(&app.revision_of(file, part))).into_response())
        })
    })
    .await
}

/// A section with named entries.
macro_rules! entries {
    ($section:ident, $all:literal, $one:literal, $list:ident, $get:ident, $put:ident, $delete:ident) => {
        /// All entries of this section.
        #[utoipa::path(get, path = $all, responses((status = 200, description = "The entries", body = List<ConfigTable>)))]
        async fn $list(State(app): Shared, Extension(user): Caller) -> Answer {
            list(app, user.role, Section::$section).await
        }

        /// One entry.
        #[utoipa::path(get, path = $one, params(("name" = String, Path)),
            responses((status = 200, description = "The entry", body = ConfigTable)))]
        async fn $get(
            State(app): Shared,
            Extension(user): Caller,
            Path(name): Path<String>,
        ) -> Answer {
            get(app, user.role, Section::$section, Some(name)).await
        }

        /// Adds or replaces an entry, and puts it in force.
        #[utoipa::path(put, path = $one, request_body = ConfigTable,
            params(("name" = String, Path), ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false),
                ("If-None-Match" = Option<String>, Header, nullable = false, description = "With `*`, an entry is only added")),
            responses((status = 200, description = "The entry, or for a dry run a `ConfigChange`", body = ConfigTable)))]
        async fn $put(
            State(app): Shared,
            Path(name): Path<String>,
            request: ChangeRequest,
            Json(table): Json<ConfigTable>,
        ) -> Answer {
            put(app, request, Section::$section, Some(name), table).await
        }

        /// Removes an entry, unless another refers to it.
        #[utoipa::path(delete, path = $one,
            params(("name" = String, Path), ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
            responses((status = 204, description = "It is gone"),
                (status = 200, description = "What a dry run found", body = ConfigChange)))]
        async fn $delete(
            State(app): Shared,
            Path(name): Path<String>,
            request: ChangeRequest,
        ) -> Answer {
            delete(app, request, Section::$section, Some(name)).await
        }
    };
}

/// A section that exists once.
macro_rules! single {
    ($section:ident, $path:literal, $get:ident, $put:ident, $delete:ident) => {
        /// What the file sets in this section.
        #[utoipa::path(get, path = $path, responses((status = 200, description = "The section", body = ConfigTable)))]
        async fn $get(State(app): Shared, Extension(user): Caller) -> Answer {
            get(app, user.role, Section::$section, None).await
        }

        /// Replaces the section, and puts it in force.
        #[utoipa::path(put, path = $path, request_body = ConfigTable,
            params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
            responses((status = 200, description = "The section, or for a dry run a `ConfigChange`", body = ConfigTable)))]
        async fn $put(
            State(app): Shared,
            request: ChangeRequest,
            Json(table): Json<ConfigTable>,
        ) -> Answer {
            put(app, request, Section::$section, None, table).await
        }

        /// Removes the section from the file.
        #[utoipa::path(delete, path = $path, params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
            responses((status = 204, description = "It is gone"),
                (status = 200, description = "What a dry run found", body = ConfigChange)))]
        async fn $delete(State(app): Shared, request: ChangeRequest) -> Answer {
            delete(app, request, Section::$section, None).await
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

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Reordered {
    Saved(List<ConfigTable>),
    DryRun(ConfigChange),
}

#[derive(Deserialize, ToSchema)]
struct RouteOrder {
    items: Vec<ConfigTable>,
}

/// Replaces all routes, which is how their order is changed.
#[utoipa::path(put, path = "/routes", request_body = RouteOrder,
    params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
    responses((status = 200, description = "The routes, or what a dry run found", body = Reordered)))]
async fn put_routes(
    State(app): Shared,
    request: ChangeRequest,
    Json(order): Json<RouteOrder>,
) -> Answer {
    let routes = order.items.into_iter().map(|route| Value::Object(route.0)).collect();
    app.blocking(move |app| {
        let part = (Section::Routes, None);
        let outcome =
            app.edit(&request, part, |file| Ok(file.put(Section::Routes, None, &routes)?))?;
        Ok(match outcome {
            Outcome::Saved(file) => {
                let saved = Reordered::Saved(entries(&file, Role::Admin, Section::Routes)?);
                (etag(&app.revision_of(&file, part)), Json(saved)).into_response()
            }
            Outcome::DryRun(change) => Json(Reordered::DryRun(change)).into_response(),
        })
    })
    .await
}

pub(crate) fn reading() -> Routes {
    let all = [
        routes!(list_partners),
        routes!(get_partner),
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
}
