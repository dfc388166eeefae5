//! The configuration file as a whole.

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_config::{Config, ConfigFile};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{etag, expected_revision};
use crate::app::{App, Shared};
use crate::auth::Caller;
use crate::problem::{Mistake, Problem};

/// Secrets are masked. A mask that is sent back unchanged keeps its secret.
#[derive(Serialize, ToSchema)]
pub(crate) struct Configuration {
    /// Also the `ETag`.
    revision: String,
    /// The file, as TOML. If it is not TOML, this is the text that is in force.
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
    /// The file is not TOML, so `text` and `config` show what is in force instead.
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

fn warnings(config: &Config) -> Vec<Mistake> {
    config.warnings.iter().map(Mistake::from).collect()
}

fn show(app: &App, file: &ConfigFile) -> Result<Response, Problem> {
    let in_force = app.hub.config();
    let shown = Configuration {
        revision: file.revision(),
        text: file.masked_text()?,
        config: file.json()?,
        warnings: warnings(&in_force),
        not_in_force: hand_edit(app, file, &in_force),
    };
    Ok((etag(file), Json(shown)).into_response())
}

/// The configuration file as it is on disk.
#[utoipa::path(get, path = "/config", responses((status = 200, description = "The file", body = Configuration)))]
pub(crate) async fn get_config(State(app): Shared) -> Result<Response, Problem> {
    app.blocking(|app| show(app, &app.open_whole_file()?)).await
}

#[derive(Deserialize, ToSchema)]
pub(crate) struct Replacement {
    /// The whole file, as TOML.
    text: String,
    /// Works like `If-Match`.
    revision: Option<String>,
}

/// Replaces the file and puts it in force. A bad one is refused whole.
///
/// While the file on disk is not the one in force, this needs the revision.
#[utoipa::path(put, path = "/config", params(("If-Match" = Option<String>, Header, nullable = false)),
    request_body(content((Replacement = "application/json"), (String = "application/toml"))),
    responses((status = 200, description = "The file", body = Configuration)))]
pub(crate) async fn put_config(
    State(app): Shared,
    Extension(user): Caller,
    headers: HeaderMap,
    body: String,
) -> Result<Response, Problem> {
    let is_json = headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    let Replacement { text, revision } = match is_json {
        true => serde_json::from_str(&body).map_err(|error| {
            Problem::bad_request(format_args!(
                "send the file as TOML, or as JSON with it in `text`: {error}"
            ))
        })?,
        false => Replacement { text: body, revision: None },
    };
    let revision = expected_revision(&headers).or(revision);
    app.blocking(move |app| show(app, &app.replace_file(&user, revision, &text)?)).await
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Reloaded {
    warnings: Vec<Mistake>,
}

/// Puts the file in force, as SIGHUP does. If it is bad, the old configuration stays.
#[utoipa::path(post, path = "/config/reload", responses((status = 200, description = "It is in force", body = Reloaded)))]
pub(crate) async fn reload_config(
    State(app): Shared,
    Extension(user): Caller,
) -> Result<Json<Reloaded>, Problem> {
    app.blocking(move |app| {
        let config = app.reload(&user.name)?;
        Ok(Json(Reloaded { warnings: warnings(&config) }))
    })
    .await
}
