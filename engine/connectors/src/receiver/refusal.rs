//! The reasons to turn a request down: what the history says, and what the sender is told.

use consign_as2::{Answer, Failure, Reason};
use consign_net::StatusCode;
use consign_net::server::{BodyError, Response};
use consign_runtime::{HubError, SpoolError};

const RETRY_AFTER_SECONDS: &str = "10";

pub(super) struct Refusal {
    /// For the history alone.
    pub cause: String,
    /// Unless a receipt carries the refusal in the way that was asked for.
    pub status: StatusCode,
    pub told: Told,
    pub blame: Blame,
}

pub(super) enum Told {
    Text(String),
    /// In a receipt, if one was asked for.
    Answer(Box<Answer>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    Sender,
    /// The sender will try again, so this is recorded only to close a Received record.
    Busy,
    Us,
}

impl Refusal {
    /// The sender may know the cause.
    pub fn open(status: StatusCode, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self { told: Told::Text(cause.clone()), cause, status, blame: Blame::Sender }
    }

    pub fn text(status: StatusCode, told: &str, cause: String) -> Self {
        Self { cause, status, told: Told::Text(told.to_owned()), blame: Blame::Sender }
    }

    pub fn answer(status: StatusCode, reason: Reason, told: &str, cause: String) -> Self {
        let told = Told::Answer(Box::new(Answer::error(reason, told)));
        Self { cause, status, told, blame: Blame::Sender }
    }

    pub fn too_large(size_max: u64) -> Self {
        let told = format!("the request is larger than the limit of {size_max} bytes");
        let cause = format!("{told}; raise the receiver's `max_size` to take it");
        Self::text(StatusCode::PAYLOAD_TOO_LARGE, &told, cause)
    }

    pub fn later(blame: Blame, cause: impl std::fmt::Display) -> Self {
        let told = "the message cannot be stored now; send it again later";
        let cause = format!("{cause}; the sender was asked to try again");
        Self { blame, ..Self::text(StatusCode::SERVICE_UNAVAILABLE, told, cause) }
    }

    /// The answer without a receipt.
    pub fn response(&self) -> Response {
        let response = match &self.told {
            Told::Text(text) => Response::text(self.status, text),
            Told::Answer(it) => {
                Response::text(self.status, format!("{}: {}", it.disposition, it.text))
            }
        };
        match self.status {
            StatusCode::UNAUTHORIZED => {
                response.with_header("WWW-Authenticate", "Basic realm=\"AS2\"")
            }
            StatusCode::SERVICE_UNAVAILABLE => {
                response.with_header("Retry-After", RETRY_AFTER_SECONDS)
            }
            _ => response,
        }
    }
}

impl From<Failure> for Refusal {
    fn from(Failure { cause, answer, .. }: Failure) -> Self {
        let told = Told::Answer(Box::new(answer));
        Self { cause, status: StatusCode::BAD_REQUEST, told, blame: Blame::Sender }
    }
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooSlow(_) => Self::open(StatusCode::REQUEST_TIMEOUT, error),
            BodyError::Broken(_) => Self::open(StatusCode::BAD_REQUEST, error),
            BodyError::Stopped => Self::later(Blame::Busy, error),
        }
    }
}

impl From<HubError> for Refusal {
    fn from(error: HubError) -> Self {
        Self::later(
            if matches!(error, HubError::Stopping) { Blame::Busy } else { Blame::Us },
            error,
        )
    }
}

impl From<SpoolError> for Refusal {
    fn from(error: SpoolError) -> Self {
        match error {
            SpoolError::LowSpace => Self::later(Blame::Busy, error),
            SpoolError::Hub(error) => error.into(),
        }
    }
}
