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
    /// The device could not read that part of a file.
    pub fn is_bad_block(&self) -> bool {
        let code = Some(rustix::io::Errno::IO.raw_os_error());
        matches!(self, LogError::Io { cause, .. } if cause.raw_os_error() == code)
    }

    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, LogError::Io { cause, .. } if matches!(cause.kind(), StorageFull | QuotaExceeded))
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, LogError::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound)
    }
}
