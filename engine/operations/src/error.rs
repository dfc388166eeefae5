//! Why an operation was refused or failed.

use std::fmt::Display;

use consign_answers::{Mistake, choices};
use consign_config::{ConfigError, EditError};
use consign_control::ControlError;
use consign_hub::{HubError, Rejection, SpoolError, StorageError, StorageErrorKind};

use consign_model::MessageId;
use consign_search::SearchError;

/// Why an operation was refused or failed. Each text gives the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request's values are missing or contradict each other.
    #[error("{0}")]
    Malformed(String),
    /// The request is well formed, and a value in it cannot be accepted.
    #[error("{detail}")]
    Invalid { detail: String, mistakes: Vec<Mistake> },
    #[error("{0}")]
    NotFound(String),
    /// What the request names was kept only for a while.
    #[error("{0}")]
    Expired(String),
    /// The present state does not allow it.
    #[error("{0}")]
    Conflict(String),
    /// What was to be changed is no longer at the revision that the request names.
    #[error("{0}")]
    Outdated(String),
    /// It works once it is repeated with confirmation.
    #[error("{detail}")]
    NeedsConfirmation {
        detail: String,
        /// How many deliveries a new configuration would leave without their partner or target.
        waiting_deliveries: Option<u64>,
    },
    /// It may work later.
    #[error("{0}")]
    Unavailable(String),
    /// The hub is at fault. This has been logged.
    #[error("{0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn malformed(detail: impl Display) -> Error {
        Error::Malformed(detail.to_string())
    }

    pub(crate) fn invalid(detail: impl Display) -> Error {
        Error::Invalid { detail: detail.to_string(), mistakes: Vec::new() }
    }

    pub(crate) fn not_found(detail: impl Display) -> Error {
        Error::NotFound(detail.to_string())
    }

    pub(crate) fn conflict(detail: impl Display) -> Error {
        Error::Conflict(detail.to_string())
    }

    pub(crate) fn needs_confirmation(detail: impl Display) -> Error {
        Error::NeedsConfirmation { detail: detail.to_string(), waiting_deliveries: None }
    }

    pub(crate) fn unavailable(detail: impl Display) -> Error {
        Error::Unavailable(detail.to_string())
    }

    /// A mistake in one field of the request. The message follows its name in a sentence.
    pub fn in_field(key: &str, message: impl Display) -> Error {
        let mistake =
            Mistake { file: None, line: None, key: key.into(), message: message.to_string() };
        Error::Invalid { detail: format!("`{key}` {message}"), mistakes: vec![mistake] }
    }

    /// Logs it at once, since the caller may have left.
    pub fn internal(detail: impl Display) -> Error {
        tracing::error!("an API request failed: {detail}");
        Error::Internal(detail.to_string())
    }

    pub(crate) fn no_party(side: &str, name: &str, known: impl Iterator<Item: Display>) -> Error {
        Error::invalid(format_args!(
            "{side}: `{name}` is not the name of a station or a partner; the choices are {}",
            choices(known)
        ))
    }

    pub(crate) fn no_message(id: MessageId) -> Error {
        Error::not_found(format_args!("there is no message {id}; retention may have removed it"))
    }
}

pub(crate) fn mistake(problem: &consign_config::Problem) -> Mistake {
    Mistake {
        file: problem.included_file.clone(),
        line: problem.line,
        key: problem.key.clone(),
        message: problem.message.clone(),
    }
}

impl From<HubError> for Error {
    fn from(error: HubError) -> Error {
        match error {
            HubError::Rejected(Rejection::NotFound(detail)) => Error::not_found(detail),
            HubError::Rejected(rejection @ Rejection::NeedsConfirmation(_)) => {
                Error::needs_confirmation(rejection)
            }
            HubError::Rejected(rejection) => Error::conflict(rejection),
            HubError::Stopping | HubError::Unavailable(_) => Error::unavailable(error),
            HubError::Storage(error) => error.into(),
            HubError::Control(_) => Error::internal(error),
        }
    }
}

impl From<SpoolError> for Error {
    fn from(error: SpoolError) -> Error {
        match error {
            SpoolError::LowSpace => Error::unavailable(error),
            SpoolError::Hub(error) => error.into(),
        }
    }
}

impl From<ControlError> for Error {
    fn from(error: ControlError) -> Error {
        Error::internal(error)
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Error {
        match error.kind {
            StorageErrorKind::Unavailable => Error::unavailable(error),
            _ => Error::internal(error),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::internal(error)
    }
}

impl From<SearchError> for Error {
    fn from(error: SearchError) -> Error {
        Error::unavailable(error)
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Error {
        Error::Invalid {
            mistakes: error.problems.iter().map(mistake).collect(),
            detail: error.to_string(),
        }
    }
}

impl From<EditError> for Error {
    fn from(error: EditError) -> Error {
        match error {
            EditError::Conflict => Error::Outdated(error.to_string()),
            EditError::NotFound(_) => Error::not_found(error),
            EditError::Invalid(error) => error.into(),
            EditError::InUse { ref cause, .. } => Error::Invalid {
                mistakes: cause.problems.iter().map(mistake).collect(),
                detail: error.to_string(),
            },
            EditError::Upload(_) => Error::invalid(error),
            EditError::Write(error) => {
                Error::internal(format_args!("cannot write the configuration: {error}"))
            }
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Error {
        if error.is_cancelled() { HubError::Stopping.into() } else { Error::internal(error) }
    }
}
