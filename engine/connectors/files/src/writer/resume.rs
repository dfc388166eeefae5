//! What the writer stores between attempts: its staged files, as JSON.

use consign_connector::{Attempt, AttemptError};
use consign_model::Fault;
use serde::{Deserialize, Serialize};

/// A synced temporary file. Once its name is gone from its directory, it has been renamed and is
/// delivered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StagedFile {
    pub temporary: String,
    pub destination: String,
    #[serde(default)]
    pub whereabouts: Whereabouts,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    /// Format 1 did not store it.
    #[default]
    Unknown,
    /// It was written in the directory that has this identity.
    Directory(String),
    /// It is gone, and was never renamed.
    Removed,
    /// It is gone, and nothing can tell whether it was renamed.
    Untraceable,
}

pub fn load(attempt: &Attempt) -> Result<Vec<StagedFile>, AttemptError> {
    attempt.resume_state().map_or(Ok(Vec::new()), serde_json::from_slice).map_err(|error| {
        let text =
            format!("the record of its temporary files is damaged ({error}); move or discard it");
        AttemptError::permanent(Fault::new("storage_damaged", text))
    })
}

pub async fn save(attempt: &Attempt, files: &[StagedFile]) -> Result<(), AttemptError> {
    if files.is_empty() {
        return attempt.save_resume_state(None, "the temporary file is given up").await;
    }
    let bytes = serde_json::to_vec(files).expect("a list of names is valid JSON");
    attempt.save_resume_state(Some(bytes), "content synced under a temporary name").await
}
