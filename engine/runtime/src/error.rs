//! Why the engine cannot start, and the log's errors in the hub's terms.

use std::io;

use consign_control::ControlError;
use consign_hub::{HubError, StorageError, StorageErrorKind};
use consign_log::LogError;
use consign_shard::ShardError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    NoIoUring(#[from] consign_reactor::NoIoUring),

    #[error(
        "cannot start a shard: {0}; raise the limits on threads, open files and locked memory, or try `--io epoll`"
    )]
    Thread(String),

    #[error("cannot read {file} in the data directory: {cause}")]
    Read { file: &'static str, cause: io::Error },

    #[error(transparent)]
    Services(#[from] consign_hub::StartError),
    #[error(transparent)]
    Control(#[from] ControlError),

    #[error(
        "the data directory's disk is full ({0}); nothing is lost: free some space, and start again"
    )]
    DiskFull(LogError),

    #[error(transparent)]
    Recovery(#[from] LogError),

    #[error(transparent)]
    Hub(#[from] HubError),
}

pub(crate) fn storage_error(error: LogError) -> StorageError {
    let kind = match &error {
        LogError::Damaged { .. } | LogError::Newer { .. } => StorageErrorKind::Damaged,
        _ if error.is_disk_full() => StorageErrorKind::DiskFull,
        _ if error.is_not_found() => StorageErrorKind::NotFound,
        _ => StorageErrorKind::Other,
    };
    StorageError { kind, text: error.to_string() }
}

pub(crate) fn hub_error(error: impl Into<ShardError>) -> HubError {
    match error.into() {
        ShardError::Rejected(rejection) => rejection.into(),
        ShardError::Store(error) => storage_error(error).into(),
    }
}

pub(crate) fn other_storage_error(cause: impl ToString) -> StorageError {
    StorageError { kind: StorageErrorKind::Other, text: cause.to_string() }
}
