//! What all changes of the configuration share: their request and their outcome.

use consign_answers::{ConfigChange, Principal};
use consign_config::ConfigFile;

use crate::error::Error;

/// Who wants a change, and with which options.
pub struct ChangeRequest {
    pub user: Principal,
    /// The change is refused unless this is still the revision.
    pub revision: Option<String>,
    /// The change may add an entry, and not replace one.
    pub must_be_new: bool,
    pub is_dry_run: bool,
    pub is_confirmed: bool,
}

pub enum ChangeOutcome<T = ConfigFile> {
    Saved(T),
    DryRun(ConfigChange),
}

impl ChangeOutcome {
    /// `show` describes the file if the change was saved.
    pub(crate) fn show<T>(
        self,
        show: impl FnOnce(&ConfigFile) -> Result<T, Error>,
    ) -> Result<ChangeOutcome<T>, Error> {
        match self {
            ChangeOutcome::Saved(file) => Ok(ChangeOutcome::Saved(show(&file)?)),
            ChangeOutcome::DryRun(change) => Ok(ChangeOutcome::DryRun(change)),
        }
    }
}

/// A part of the configuration, with the revision that a change to it can name.
pub struct Versioned<T> {
    pub revision: String,
    pub value: T,
}
