//! Why a node cannot start, and the stores' errors in the hub's terms.

use std::path::PathBuf;

use consign_control::ControlError;
use consign_hub::{HubError, SharedConfigError, SpoolError, StorageError, StorageErrorKind};
use consign_objects::BlobError;
use consign_postgres::DatabaseError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{0}")]
    Refused(String),
    #[error("cannot use {} for scratch space: {cause}; check --data", path.display())]
    Scratch { path: PathBuf, cause: std::io::Error },
    #[error(
        "cannot start a thread: {0}; raise the limits on threads, open files and locked memory"
    )]
    Thread(std::io::Error),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    Blobs(#[from] BlobError),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error(transparent)]
    Config(#[from] SharedConfigError),
    #[error(transparent)]
    NoIoUring(#[from] consign_reactor::NoIoUring),
    #[error(transparent)]
    Services(#[from] consign_hub::StartError),
    #[error(transparent)]
    Hub(#[from] HubError),
}

pub(crate) fn storage_error(error: DatabaseError) -> StorageError {
    let kind = match error {
        DatabaseError::Away(_) => StorageErrorKind::Unavailable,
        DatabaseError::Refused(_) => StorageErrorKind::Other,
        DatabaseError::Damaged(_) => StorageErrorKind::Damaged,
    };
    StorageError { kind, text: error.to_string() }
}

pub(crate) fn hub_error(error: DatabaseError) -> HubError {
    match error {
        DatabaseError::Away(text) => HubError::Unavailable(text),
        other => storage_error(other).into(),
    }
}

pub(crate) fn blob_error(error: BlobError) -> StorageError {
    let kind = match &error {
        BlobError::Away { .. } | BlobError::Settings(_) => StorageErrorKind::Unavailable,
        BlobError::Missing { .. } => StorageErrorKind::NotFound,
        BlobError::Damaged { .. } => StorageErrorKind::Damaged,
        BlobError::Scratch(cause) if cause.kind() == std::io::ErrorKind::StorageFull => {
            StorageErrorKind::DiskFull
        }
        BlobError::Scratch(_) => StorageErrorKind::Other,
    };
    StorageError { kind, text: error.to_string() }
}

pub(crate) fn spool_error(error: BlobError) -> SpoolError {
    match blob_error(error) {
        StorageError { kind: StorageErrorKind::Unavailable, text } => {
            HubError::Unavailable(text).into()
        }
        other => other.into(),
    }
}
