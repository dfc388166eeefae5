//! The options and revision headers of a change.

use axum::Extension;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use consign_operations::config::ChangeRequest;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct ChangeOptions {
    /// Only check the change, and answer with a `ConfigChange`.
    pub dry_run: Option<bool>,
    /// Go ahead after a 409 with `needs_confirmation`.
    pub confirm: Option<bool>,
}

/// Extracts a [`ChangeRequest`] from the query and the headers.
pub(crate) struct Change(pub ChangeRequest);

impl<S: Send + Sync> FromRequestParts<S> for Change {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Change, Problem> {
        let caller = Caller::from_request_parts(request, state).await;
        let Extension(user) = caller.map_err(Problem::internal)?;
        let options: ChangeOptions = Arguments::from_request_parts(request, state).await?.take()?;
        Ok(Change(ChangeRequest {
            user,
            revision: expected_revision(&request.headers),
            must_be_new: request.headers.get(header::IF_NONE_MATCH).is_some_and(|it| it == "*"),
            is_dry_run: options.dry_run == Some(true),
            is_confirmed: options.confirm == Some(true),
        }))
    }
}

pub(crate) fn expected_revision(headers: &HeaderMap) -> Option<String> {
    let tag = String::from_utf8_lossy(headers.get(header::IF_MATCH)?.as_bytes());
    // A proxy that compresses answers makes their tags weak.
    let tag = tag.trim().trim_start_matches("W/").trim_matches('"');
    (tag != "*").then(|| tag.to_owned())
}

pub(crate) fn etag(revision: &str) -> [(HeaderName, String); 1] {
    [(header::ETAG, format!("\"{revision}\""))]
}
