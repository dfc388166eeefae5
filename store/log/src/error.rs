//! What can go wrong in the store.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("cannot {action} {file}: {cause}")]
    Io { action: &'static str, file: String, cause: io::Error },

    #[error(
        "{file} is damaged at offset {offset}: {why}; restore a backup, or keep what is readable \
         with `consign verify --salvage`"
    )]
    Damaged { file: String, offset: u64, why: &'static str },

    #[error("{file} has format version {version}, which needs a newer release of Consign")]
    Newer { file: String, version: u8 },
}

impl LogError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, LogError::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}
