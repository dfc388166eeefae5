//! Errors, as RFC 9457 problems.

use std::fmt::Display;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use consign_answers::Mistake;
use consign_operations::Error;
use serde::Serialize;
use utoipa::ToSchema;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";
const RETRY_AFTER_SECONDS: u64 = 5;
const REJECTION_BYTES_MAX: usize = 1 << 20;

/// An error, as in RFC 9457.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    /// Always `about:blank`.
    pub r#type: &'static str,
    pub title: &'static str,
    pub status: u16,
    /// The cause and the remedy.
    pub detail: String,
    /// Present if the request works once it is repeated with `confirm=true`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub needs_confirmation: bool,
    /// Present if what was to be changed is no longer at the revision that the request names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub is_outdated: bool,
    /// Present if a change of the configuration needs confirming: the deliveries that it would leave
    /// without their partner or target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_deliveries: Option<u64>,
    /// Each mistake in a configuration or a form.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub errors: Vec<Mistake>,
    #[serde(skip)]
    pub retry_after: Option<u64>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Display) -> Problem {
        Problem {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or("Error"),
            status: status.as_u16(),
            detail: detail.to_string(),
            needs_confirmation: false,
            is_outdated: false,
            waiting_deliveries: None,
            errors: Vec::new(),
            retry_after: (status == StatusCode::SERVICE_UNAVAILABLE).then_some(RETRY_AFTER_SECONDS),
        }
    }

    pub fn bad_request(detail: impl Display) -> Problem {
        Problem::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn not_found(detail: impl Display) -> Problem {
        Problem::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn unprocessable(detail: impl Display) -> Problem {
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn unavailable(detail: impl Display) -> Problem {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    pub fn internal(detail: impl Display) -> Problem {
        Error::internal(detail).into()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let status = match error {
            Error::Malformed(_) => StatusCode::BAD_REQUEST,
            Error::Invalid { .. } => StatusCode::UNPROCESSABLE_ENTITY,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Expired(_) => StatusCode::GONE,
            Error::Conflict(_) | Error::Outdated(_) | Error::NeedsConfirmation { .. } => {
                StatusCode::CONFLICT
            }
            Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let problem = Problem::new(status, &error);
        match error {
            Error::Invalid { mistakes, .. } => Problem { errors: mistakes, ..problem },
            Error::Outdated(_) => Problem { is_outdated: true, ..problem },
            Error::NeedsConfirmation { waiting_deliveries, .. } => {
                Problem { needs_confirmation: true, waiting_deliveries, ..problem }
            }
            _ => problem,
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer".to_owned())]),
            _ => self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]),
        };
        (status, advice, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(self)).into_response()
    }
}

/// The outermost layer: turns axum's own refusals into problems, and keeps browsers from guessing
/// at an answer's type or storing it.
pub(crate) async fn finish_response(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let mut response = next.run(request).await;
    let status = response.status();
    let headers = response.headers();
    if status.as_u16() >= 400 && headers.get(header::CONTENT_TYPE).is_none_or(|it| it != MEDIA_TYPE)
    {
        let allow = headers.get(header::ALLOW).cloned();
        let text = axum::body::to_bytes(response.into_body(), REJECTION_BYTES_MAX).await;
        let detail = match allow.as_ref().and_then(|allow| allow.to_str().ok()) {
            Some(allowed) => format!("{} does not take {method}; it takes {allowed}", uri.path()),
            None if status == StatusCode::NOT_FOUND => {
                format!("there is no route {}; /api/v1/openapi.json lists them all", uri.path())
            }
            None => String::from_utf8_lossy(&text.unwrap_or_default()).into_owned(),
        };
        response =
            (allow.map(|it| [(header::ALLOW, it)]), Problem::new(status, detail)).into_response();
    }
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
