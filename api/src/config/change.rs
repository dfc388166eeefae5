//! What all changes of the configuration share: their options, and the answer to a dry run.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_config::ConfigFile;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::arguments::Arguments;
use crate::auth::{Caller, Principal};
use crate::problem::{Mistake, Problem};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ChangeOptions {
    /// Only check the change, and answer with a `ConfigChange`.
    pub dry_run: Option<bool>,
    /// Go ahead after a 409 with `needs_confirmation`.
    pub confirm: Option<bool>,
}

/// Who wants a change, and on which terms.
pub(crate) struct ChangeRequest {
    pub user: Principal,
    /// The revision that `If-Match` asks for, if any.
    pub revision: Option<String>,
    /// `If-None-Match: *` asks not to replace an entry.
    pub must_be_new: bool,
    pub is_dry_run: bool,
    pub is_confirmed: bool,
}

impl<S: Send + Sync> FromRequestParts<S> for ChangeRequest {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<ChangeRequest, Problem> {
        let caller = Caller::from_request_parts(request, state).await;
        let Extension(user) = caller.map_err(Problem::internal)?;
        let options: ChangeOptions = Arguments::from_request_parts(request, state).await?.take()?;
        Ok(ChangeRequest {
            user,
            revision: expected_revision(&request.headers),
            must_be_new: request.headers.get(header::IF_NONE_MATCH).is_some_and(|it| it == "*"),
            is_dry_run: options.dry_run == Some(true),
            is_confirmed: options.confirm == Some(true),
        })
    }
}

pub(crate) fn expected_revision(headers: &HeaderMap) -> Option<String> {
    let tag = String::from_utf8_lossy(headers.get(header::IF_MATCH)?.as_bytes());
    // A proxy that compresses answers makes their tags weak.
    let tag = tag.trim().trim_start_matches("W/").trim_matches('"');
    (tag != "*").then(|| tag.to_owned())
}

/// How a configuration differs from the one that was in force when it was asked for.
#[derive(Serialize, ToSchema)]
pub(crate) struct ConfigChange {
    pub dry_run: bool,
    /// The keys whose values differ.
    pub changed_keys: Vec<String>,
    pub warnings: Vec<Mistake>,
    /// Deliveries that wait for a partner or target that it removes or renames. If there are any,
    /// a `PUT` or `DELETE` needs `confirm=true`.
    pub waiting_deliveries: u64,
}

pub(super) enum Outcome {
    Saved(ConfigFile),
    DryRun(ConfigChange),
}

impl Outcome {
    /// `show` makes the answer if the change was saved.
    pub fn answer(
        self,
        show: impl FnOnce(&ConfigFile) -> Result<Response, Problem>,
    ) -> Result<Response, Problem> {
        match self {
            Outcome::Saved(file) => show(&file),
            Outcome::DryRun(change) => Ok(Json(change).into_response()),
        }
    }
}
