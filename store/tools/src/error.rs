//! Why a tool gives up.

use std::io;
use std::path::{Path, PathBuf};

use consign_log::{DataDirError, LogError};

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    #[error(transparent)]
    Log(#[from] LogError),

    #[error(transparent)]
    DataDir(#[from] DataDirError),

    #[error(transparent)]
    Control(#[from] consign_control::ControlError),
    #[error("{fault}; nothing was changed: {remedy}")]
    Damaged { fault: String, remedy: &'static str },

    /// The hub's answer to a request for part of a backup.
    #[error("{0}")]
    Remote(String),

    #[error("the hub no longer has {0}; back up again")]
    Gone(String),

    #[error("{} {why}", path.display())]
    Unsuitable { path: PathBuf, why: &'static str },
}

pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> ToolError {
    let path = path.to_owned();
    move |cause| ToolError::Io { action, path, cause }
}

pub(crate) fn unsuitable(path: &Path, why: &'static str) -> ToolError {
    ToolError::Unsuitable { path: path.to_owned(), why }
}

/// Whether data is gone, as opposed to out of reach for want of a permission or a resource.
pub(crate) fn is_loss(error: &LogError) -> bool {
    matches!(error, LogError::Damaged { .. }) || error.is_not_found() || error.is_bad_block()
}

/// The error without its remedy, which a list of faults gives once.
pub(crate) fn fault_text(error: &LogError) -> String {
    match error {
        LogError::Damaged { file, offset, why } => {
            format!("{file} is damaged at offset {offset}: {why}")
        }
        other => other.to_string(),
    }
}
