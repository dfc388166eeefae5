//! Why a request fails, as the client is told.

use consign_hub::{HubError, SpoolError};
use russh_sftp::protocol::StatusCode;

#[derive(Debug, Clone)]
pub(super) struct Refusal {
    pub code: StatusCode,
    /// The cause and the remedy. It tells nothing of the hub's insides.
    pub text: String,
}

impl Refusal {
    pub fn failed(text: impl Into<String>) -> Refusal {
        Refusal { code: StatusCode::Failure, text: text.into() }
    }

    pub fn denied(text: impl Into<String>) -> Refusal {
        Refusal { code: StatusCode::PermissionDenied, text: text.into() }
    }

    pub fn no_such_file() -> Refusal {
        Refusal { code: StatusCode::NoSuchFile, text: "No such file".into() }
    }

    pub fn end_of_file() -> Refusal {
        Refusal { code: StatusCode::Eof, text: "End of file".into() }
    }

    pub fn unsupported() -> Refusal {
        Refusal { code: StatusCode::OpUnsupported, text: "the server does not do that".into() }
    }

    pub fn stopping() -> Refusal {
        Refusal::failed("the server is stopping; try again shortly")
    }

    /// Only the log gets the cause.
    pub fn own_fault(cause: impl std::fmt::Display) -> Refusal {
        tracing::warn!("an SFTP request has failed: {cause}");
        Refusal::failed("the server cannot do that now; try again later")
    }
}

impl From<HubError> for Refusal {
    fn from(error: HubError) -> Refusal {
        match error {
            HubError::Stopping => Refusal::stopping(),
            error => Refusal::own_fault(error),
        }
    }
}

impl From<SpoolError> for Refusal {
    fn from(error: SpoolError) -> Refusal {
        match error {
            SpoolError::LowSpace => {
                Refusal::failed("the server is short of space; try again later")
            }
            SpoolError::Hub(error) => error.into(),
        }
    }
}
