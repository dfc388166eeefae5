//! Why a call to the hub fails.

use consign_control::ControlError;
use consign_core::Rejection;

#[derive(Debug, thiserror::Error)]
pub enum HubError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("the hub is stopping; try again when it is back")]
    Stopping,
    /// The database or the store of blobs is away. A change that gets this may yet be stored, and
    /// the text says so if it may.
    #[error("{0}")]
    Unavailable(String),
}

/// The engine cannot read or write a message.
#[derive(Debug, thiserror::Error)]
#[error("{text}")]
pub struct StorageError {
    pub kind: StorageErrorKind,
    /// The cause and the remedy.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StorageErrorKind {
    /// Trying again will not help.
    Damaged,
    DiskFull,
    /// What was asked for is not where it was. Retention may just have moved or removed it.
    NotFound,
    /// The server that has it is away.
    Unavailable,
    Other,
}

/// Why content cannot be collected.
#[derive(Debug, thiserror::Error)]
pub enum SpoolError {
    #[error("the data directory is short of space; free some, or shorten the retention")]
    LowSpace,
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl From<StorageError> for SpoolError {
    fn from(error: StorageError) -> SpoolError {
        match error.kind {
            StorageErrorKind::DiskFull => SpoolError::LowSpace,
            _ => SpoolError::Hub(error.into()),
        }
    }
}
