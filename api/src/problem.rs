//! Errors, as RFC 9457 problems.

use std::fmt::Display;
use std::time::Duration;

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use consign_catalog::CatalogError;
use consign_config::{ConfigError, EditError};
use consign_log::{LogError, MessageId};
use consign_runtime::{HubError, Rejection, SpoolError};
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

/// A mistake in the configuration, or a warning about it.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Mistake {
    pub line: Option<usize>,
    /// Such as `partners.acme.certificates[0]`; empty if no key is to blame.
    pub key: String,
    pub message: String,
}

impl From<&consign_config::Problem> for Mistake {
    fn from(problem: &consign_config::Problem) -> Mistake {
        Mistake { line: problem.line, key: problem.key.clone(), message: problem.message.clone() }
    }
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

    pub fn conflict(detail: impl Display) -> Problem {
        Problem::new(StatusCode::CONFLICT, detail)
    }

    pub fn unprocessable(detail: impl Display) -> Problem {
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    /// A mistake in one field of the request. The message follows its name in a sentence.
    pub fn at(key: &str, message: impl Display) -> Problem {
        let mistake = Mistake { line: None, key: key.into(), message: message.to_string() };
        Problem {
            errors: vec![mistake],
            ..Problem::unprocessable(format_args!("`{key}` {message}"))
        }
    }

    /// Refuses a time that is long past. One so little in the past means "now", in any time zone.
    pub fn if_past(key: &str, time: consign_log::Time) -> Result<(), Problem> {
        const PAST_MAX: Duration = Duration::from_hours(24);
        if time < consign_runtime::now() - PAST_MAX {
            return Err(Problem::at(key, "is in the past; check the year and the day"));
        }
        Ok(())
    }

    pub fn outdated(detail: impl Display) -> Problem {
        Problem { is_outdated: true, ..Problem::conflict(detail) }
    }

    pub fn unavailable(detail: impl Display) -> Problem {
        Problem::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    pub fn internal(detail: impl Display) -> Problem {
        tracing::error!("an API request failed: {detail}");
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }

    pub fn no_message(id: MessageId) -> Problem {
        Problem::not_found(format_args!("there is no message {id}; retention may have removed it"))
    }
}

/// The allowed values, for an error's text.
pub(crate) fn choices(names: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN_MAX: usize = 30;
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(SHOWN_MAX).map(|name| name.to_string()).collect();
    match names.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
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

impl From<HubError> for Problem {
    fn from(error: HubError) -> Problem {
        match error {
            HubError::Rejected(Rejection::NotFound(detail)) => Problem::not_found(detail),
            HubError::Rejected(rejection) => Problem {
                needs_confirmation: matches!(rejection, Rejection::NeedsConfirmation(_)),
                ..Problem::conflict(rejection)
            },
            HubError::Stopping => Problem::unavailable(error),
            HubError::Store(_) | HubError::Save { .. } => Problem::internal(error),
        }
    }
}

impl From<SpoolError> for Problem {
    fn from(error: SpoolError) -> Problem {
        match error {
            SpoolError::LowSpace => Problem::unavailable(error),
            SpoolError::Hub(error) => error.into(),
        }
    }
}

impl From<LogError> for Problem {
    fn from(error: LogError) -> Problem {
        Problem::internal(error)
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Problem {
        Problem::internal(error)
    }
}

impl From<CatalogError> for Problem {
    fn from(error: CatalogError) -> Problem {
        Problem::unavailable(error)
    }
}

impl From<ConfigError> for Problem {
    fn from(error: ConfigError) -> Problem {
        Problem {
            errors: error.problems.iter().map(Mistake::from).collect(),
            ..Problem::unprocessable(error)
        }
    }
}

impl From<EditError> for Problem {
    fn from(error: EditError) -> Problem {
        match error {
            EditError::Conflict => Problem::outdated(error),
            EditError::NotFound(_) => Problem::not_found(error),
            EditError::Invalid(error) => error.into(),
            EditError::InUse { ref cause, .. } => Problem {
                errors: cause.problems.iter().map(Mistake::from).collect(),
                ..Problem::unprocessable(&error)
            },
            EditError::Upload(_) => Problem::unprocessable(error),
            EditError::Write(error) => {
                Problem::internal(format_args!("cannot write the configuration: {error}"))
            }
        }
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Problem {
        if error.is_cancelled() { HubError::Stopping.into() } else { Problem::internal(error) }
    }
}

/// The outermost layer: turns axum's own refusals into problems, and keeps browsers from guessing
/// at an answer's type or storing it.
pub(crate) async fn finish_response(request: Request, next: Next) -> Response {
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let mut response = next.run(request).await;
    let (status, headers) = (response.status(), response.headers());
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
