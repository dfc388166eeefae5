//! Why the database does not do what is asked.

use std::error::Error as _;

use tokio_postgres::error::SqlState;

/// Each text has the cause and the remedy, and no password.
#[derive(Debug, Clone, thiserror::Error)]
pub enum DatabaseError {
    /// It may pass. What was being written may have been stored or not.
    #[error("{0}")]
    Away(String),
    /// Nothing was stored, and trying again would not help.
    #[error("{0}")]
    Refused(String),
    #[error(
        "{0} in the database is damaged or from a newer release; upgrade this node, or restore the database"
    )]
    Damaged(String),
}

/// The server's own words, or else the chain of causes.
pub(crate) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(answer), _) => answer.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl DatabaseError {
    pub(crate) fn away(cause: impl std::fmt::Display) -> DatabaseError {
        DatabaseError::Away(format!(
            "the database is not available ({cause}); this node goes on by itself once it is"
        ))
    }
}

impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> DatabaseError {
        // Bad data, a broken constraint, and a limit of the server's.
        let is_lasting = |code: &str| ["22", "23", "54"].iter().any(|it| code.starts_with(it));
        match error.code() {
            Some(state) if is_lasting(state.code()) => {
                DatabaseError::Refused(format!("the database refuses it: {}", describe(&error)))
            }
            Some(&SqlState::QUERY_CANCELED) => DatabaseError::Away(format!(
                "the database gave up ({}); try again, and narrow a search with `since` and `until`",
                describe(&error)
            )),
            _ => DatabaseError::away(describe(&error)),
        }
    }
}
