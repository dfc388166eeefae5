//! The configuration file as a whole.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_config::{Config, ConfigFile};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::change::{ChangeOptions, ChangeRequest, ConfigChange, Outcome};
use super::etag;
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::{Mistake, Problem};

/// Secrets are masked. A mask that is sent back unchanged keeps its secret.
#[derive(Serialize, ToSchema)]
pub(crate) struct Configuration {
    /// Also the `ETag`.
    revision: String,
    /// The file, as TOML.
    text: String,
    /// All that the file sets, without defaults.
    #[schema(value_type = Object)]
    config: serde_json::Value,
    /// About the configuration in force.
    warnings: Vec<Mistake>,
    /// Null unless the file has been edited by hand since it was put in force.
    not_in_force: Option<HandEdit>,
}

#[derive(Serialize, ToSchema)]
struct HandEdit {
    /// The keys whose values differ from those in force.
    changed_keys: Vec<String>,
    /// Why a reload would refuse the file.
    errors: Vec<Mistake>,
    /// The file is not TOML, so `config` shows what is in force instead.
    is_unreadable: bool,
}

fn hand_edit(app: &App, file: &ConfigFile, in_force: &Config) -> Option<HandEdit> {
    if file.is_source_of(in_force) {
        return None;
    }
    let problems = Config::load(&app.config_path).err().map(|error| error.problems);
    Some(HandEdit {
        changed_keys: file.keys_changed_since(in_force),
        errors: problems.iter().flatten().map(Mistake::from).collect(),
        is_unreadable: file.is_stand_in(),
    })
}

fn show(app: &App, file: &ConfigFile) -> Result<Configuration, Problem> {
    let in_force = app.hub.config();
    Ok(Configuration {
        revision: file.revision(app.revision_key()),
        text: file.masked_text()?,
        config: file.json()?,
        warnings: app.warnings(&in_force)?,
        not_in_force: hand_edit(app, file, &in_force),
    })
}

/// The configuration file as it is on disk.
#[utoipa::path(get, path = "/config", responses((status = 200, description = "The file", body = Configuration)))]
pub(crate) async fn get_config(State(app): Shared) -> Result<Response, Problem> {
    app.blocking(|app| {
        let shown = show(app, &app.open_file()?)?;
        Ok((etag(&shown.revision), Json(shown)).into_response())
    })
    .await
}

/// The answer of `GET /config` can be sent back whole, with its `text` edited.
#[derive(Default, Deserialize, ToSchema)]
pub(crate) struct Replacement {
    /// The whole file, as TOML.
    text: String,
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

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(crate) enum Replaced {
    Saved(Configuration),
    DryRun(ConfigChange),
}

/// Replaces the file and puts it in force. A bad one is refused whole.
///
/// While the file on disk is not the one in force, this needs the revision.
#[utoipa::path(put, path = "/config", params(ChangeOptions, ("If-Match" = Option<String>, Header, nullable = false)),
    request_body(content((Replacement = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "The file, or what a dry run found", body = Replaced)))]
pub(crate) async fn put_config(
    State(app): Shared,
    mut request: ChangeRequest,
    headers: HeaderMap,
    body: String,
) -> Result<Response, Problem> {
    let is_json = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    let Replacement { text, revision, config, .. } = match is_json {
        true => serde_json::from_str(&body).map_err(|error| {
            Problem::bad_request(format_args!(
                "send the file as TOML, or as JSON with it in `text`: {error}"
            ))
        })?,
        false => Replacement { text: body, ..Replacement::default() },
    };
    request.revision = request.revision.or(revision);
    app.blocking(move |app| match app.replace_file(&request, &text, config.as_ref())? {
        Outcome::Saved(file) => {
            let shown = show(app, &file)?;
            Ok((etag(&shown.revision), Json(Replaced::Saved(shown))).into_response())
        }
        Outcome::DryRun(change) => Ok(Json(Replaced::DryRun(change)).into_response()),
    })
    .await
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
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Json<ConfigChange>, Problem> {
    let dry_run = arguments.finish::<ReloadOptions>()?.dry_run == Some(true);
    app.blocking(move |app| {
        let old = app.hub.config();
        let new = match dry_run {
            true => Arc::new(Config::load(&app.config_path)?),
            false => app.reload(&user.name)?,
        };
        Ok(Json(app.compare(&old, &new, dry_run)?))
    })
    .await
}
