//! The configuration file as a whole, and the route tester.

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_answers::{ConfigBundle, ConfigChange, ConfigDiff, Configuration, Replaced, RouteTest};
use consign_operations::config::{self, ChangeOutcome};
use consign_operations::route_test::{self, RouteSample};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::change_request::{Change, ChangeOptions, etag};
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct FileChoice {
    /// An included file, such as `partners/acme.toml`, in place of the main one.
    file: Option<String>,
}

/// One file of the configuration as it is on disk.
#[utoipa::path(get, path = "/config", params(FileChoice), responses((status = 200, description = "The file", body = Configuration)))]
pub(crate) async fn get_config(
    Scoped(ops): Scoped,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let shown = config::read_file(&ops, arguments.finish::<FileChoice>()?.file).await?;
    Ok((etag(&shown.revision), Json(shown)).into_response())
}

/// The answer of `GET /config` can be sent back whole, with its `text` edited.
#[derive(Default, Deserialize, ToSchema)]
pub(crate) struct Replacement {
    /// The whole file, as TOML.
    text: String,
    /// Works like the parameter `file`.
    file: Option<String>,
    /// Has no effect.
    #[serde(rename = "files")]
    _files: Option<serde_json::Value>,
    /// Works like `If-Match`.
    revision: Option<String>,
    /// Must be as it was read.
    #[schema(value_type = Option<Object>)]
    config: Option<serde_json::Value>,
    /// Has no effect.
    #[serde(rename = "warnings")]
    _warnings: Option<serde_json::Value>,
    /// Has no effect.
    #[serde(rename = "not_in_force")]
    _not_in_force: Option<serde_json::Value>,
}

/// Replaces one file and puts it in force. A bad one is refused whole.
///
/// A new file is created if `include` takes it in, and an included one that is left blank is removed.
///
/// While the file on disk is not the one in force, this needs the revision.
#[utoipa::path(put, path = "/config", params(FileChoice, ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
    request_body(content((Replacement = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "The file, or what a dry run found", body = Replaced)))]
pub(crate) async fn put_config(
    Scoped(ops): Scoped,
    Change(mut request): Change,
    mut arguments: Arguments,
    headers: HeaderMap,
    body: String,
) -> Result<Response, Problem> {
    let is_json = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    let Replacement { text, file, revision, config, .. } = match is_json {
        true => serde_json::from_str(&body).map_err(|error| {
            Problem::bad_request(format_args!(
                "send the file as TOML, or as JSON with it in `text`: {error}"
            ))
        })?,
        false => Replacement { text: body, ..Replacement::default() },
    };
    request.revision = request.revision.or(revision);
    let file = arguments.take::<FileChoice>()?.file.or(file);
    Ok(match config::replace_file(&ops, request, file, text, config).await? {
        ChangeOutcome::Saved(shown) => {
            (etag(&shown.revision), Json(Replaced::Saved(shown))).into_response()
        }
        ChangeOutcome::DryRun(change) => Json(Replaced::DryRun(change)).into_response(),
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ReloadOptions {
    /// Only check the file, and say what would change.
    dry_run: Option<bool>,
}

/// Puts the file in force, as SIGHUP does. If it is bad, the old configuration stays.
#[utoipa::path(post, path = "/config/reload", params(ReloadOptions),
    responses((status = 200, description = "What has changed, or in a dry run would", body = ConfigChange)))]
pub(crate) async fn reload_config(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Json<ConfigChange>, Problem> {
    let dry_run = arguments.finish::<ReloadOptions>()?.dry_run == Some(true);
    Ok(Json(config::reload_config(&ops, user, dry_run).await?))
}

/// Compares a whole configuration with the one in force, by meaning. It changes nothing.
#[utoipa::path(post, path = "/config/diff", request_body = ConfigBundle,
    responses((status = 200, description = "What applying it would change", body = ConfigDiff)))]
pub(crate) async fn diff_config(
    Scoped(ops): Scoped,
    Json(bundle): Json<ConfigBundle>,
) -> Result<Json<ConfigDiff>, Problem> {
    Ok(Json(config::diff_config(&ops, bundle).await?))
}

/// Replaces all files of the configuration at once, and puts them in force.
///
/// With the `revision` of a comparison in `If-Match`, it is refused if anything has changed since.
#[utoipa::path(post, path = "/config/apply", request_body = ConfigBundle,
    params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
    responses((status = 200, description = "What has changed, or in a dry run would", body = ConfigDiff)))]
pub(crate) async fn apply_config(
    Scoped(ops): Scoped,
    Change(request): Change,
    Json(bundle): Json<ConfigBundle>,
) -> Result<Json<ConfigDiff>, Problem> {
    Ok(Json(config::apply_config(&ops, request, bundle).await?))
}

/// Shows where a message would go under the routes in force, and why. It changes nothing.
#[utoipa::path(get, path = "/route-test", params(RouteSample),
    responses((status = 200, description = "The verdicts", body = RouteTest)))]
pub(crate) async fn test_routes(
    Scoped(ops): Scoped,
    arguments: Arguments,
) -> Result<Json<RouteTest>, Problem> {
    let sample = arguments.finish()?;
    Ok(Json(route_test::test_routes(&ops, sample).await?))
}
