//! Why an edit is refused.

use std::io;

use crate::keys::KeyFileError;
use crate::problem::{ConfigError, Problem};

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("the configuration has changed since it was read; read it again and repeat the change")]
    Conflict,
    #[error("the configuration has no {0}")]
    NotFound(String),
    #[error(
        "{entry} is still needed by {}; change or remove that first",
        users.join(", ")
    )]
    InUse { entry: String, users: Vec<String>, cause: ConfigError },
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    #[error("the file {0}")]
    Upload(#[from] KeyFileError),
    #[error(transparent)]
    Write(#[from] io::Error),
}

impl From<Problem> for EditError {
    fn from(problem: Problem) -> Self {
        Self::Invalid(problem.into())
    }
}
