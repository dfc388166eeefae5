//! The reasons to turn a request down: what the history says, and what the sender is told.

use consign_as2::{Answer, CodingError, Failure, Reason};
use consign_hub::{HubError, SpoolError};
use consign_net::StatusCode;
use consign_net::server::{BodyError, Response};

const RETRY_AFTER_SECONDS: &str = "10";

pub(super) struct Refusal {
    /// For the history alone.
    pub cause: String,
    /// Unless a receipt carries the refusal in the way that was asked for.
    pub status: StatusCode,
    pub reply: Reply,
    pub blame: Blame,
}

pub(super) enum Reply {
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
        Self { reply: Reply::Text(cause.clone()), cause, status, blame: Blame::Sender }
    }

    pub fn text(status: StatusCode, reply: &str, cause: String) -> Self {
        Self { cause, status, reply: Reply::Text(reply.to_owned()), blame: Blame::Sender }
    }

    pub fn answer(status: StatusCode, reason: Reason, reply: &str, cause: String) -> Self {
        let reply = Reply::Answer(Box::new(Answer::error(reason, reply)));
        Self { cause, status, reply, blame: Blame::Sender }
    }

    pub fn too_large(size_max: u64) -> Self {
        let reply = format!("the request is larger than the limit of {size_max} bytes");
        let cause = format!("{reply}; raise the receiver's `max_size` to take it");
        Self::text(StatusCode::PAYLOAD_TOO_LARGE, &reply, cause)
    }

    pub fn later(blame: Blame, cause: impl std::fmt::Display) -> Self {
        let reply = "the message cannot be stored now; send it again later";
        let cause = format!("{cause}; the sender was asked to try again");
        Self { blame, ..Self::text(StatusCode::SERVICE_UNAVAILABLE, reply, cause) }
    }

    /// The answer without a receipt.
    pub fn response(&self) -> Response {
        let response = match &self.reply {
            Reply::Text(text) => Response::text(self.status, text),
            Reply::Answer(it) => {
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
            StatusCode::UNSUPPORTED_MEDIA_TYPE => {
                response.with_header("Accept-Encoding", "gzip, deflate")
            }
            _ => response,
        }
    }
}

impl From<Failure> for Refusal {
    fn from(Failure { cause, answer, .. }: Failure) -> Self {
        let reply = Reply::Answer(Box::new(answer));
        Self { cause, status: StatusCode::BAD_REQUEST, reply, blame: Blame::Sender }
    }
}

impl From<CodingError> for Refusal {
    fn from(error: CodingError) -> Self {
        let other_way = "ask the sender to send it without a Content-Encoding";
        let (status, remedy) = match error {
            CodingError::Unsupported(_) => (StatusCode::UNSUPPORTED_MEDIA_TYPE, other_way),
            CodingError::Damaged(_) => (StatusCode::BAD_REQUEST, other_way),
            CodingError::TooFar => (StatusCode::PAYLOAD_TOO_LARGE, other_way),
            CodingError::TooLarge(_) => {
                (StatusCode::PAYLOAD_TOO_LARGE, "for a message, raise the receiver's `max_size`")
            }
        };
        let reply = format!("The message was refused: {error}.");
        Self::answer(status, Reason::DecompressionFailed, &reply, format!("{error}; {remedy}"))
    }
}

impl From<BodyError> for Refusal {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::TooSlow(_) => {
                let cause =
                    format!("{error}; if the line is slow, raise the receiver's `read_timeout`");
                Self::text(StatusCode::REQUEST_TIMEOUT, &error.to_string(), cause)
            }
            BodyError::Broken(_) => {
                let cause =
                    format!("{error}; check any proxy on the way, and the sender's time-out");
                Self::text(StatusCode::BAD_REQUEST, &error.to_string(), cause)
            }
            BodyError::Stopped | BodyError::Shed => Self::later(Blame::Busy, error),
        }
    }
}

impl From<HubError> for Refusal {
    fn from(error: HubError) -> Self {
        let will_pass = matches!(error, HubError::Stopping | HubError::Unavailable(_));
        Self::later(if will_pass { Blame::Busy } else { Blame::Us }, error)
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
