//! Why the catalog cannot answer.

use std::io;

use consign_log::LogError;
use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error("the catalog is still {0} changes behind the log; try again shortly")]
    Behind(u64),
    #[error("the catalog cannot follow the log: {0}")]
    Stuck(String),
    #[error("the catalog is built again from the log, because {0}; try again shortly")]
    Unusable(String),
    #[error("the catalog's database failed: {0}")]
    Database(rusqlite::Error),
    #[error("the catalog's files cannot be used: {0}")]
    Files(#[from] io::Error),
    #[error("the catalog cannot start a thread: {0}; raise the limit on threads")]
    Thread(io::Error),
    #[error(transparent)]
    Log(#[from] LogError),
}

impl From<rusqlite::Error> for CatalogError {
    fn from(error: rusqlite::Error) -> CatalogError {
        let is_damage = match error.sqlite_error_code() {
            Some(code) => matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase),
            // A stored value is not of the type that was written.
            None => true,
        };
        match is_damage {
            true => CatalogError::Unusable(format!("it is damaged ({error})")),
            false => CatalogError::Database(error),
        }
    }
}
