//! What the writer stores between attempts: each document's upload, as JSON.

use consign_connector::{Attempt, AttemptError};
use consign_model::Fault;
use serde::{Deserialize, Serialize};

use super::Job;
use crate::client::Upload;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Object {
    pub upload: Upload,
    /// The bucket's URL. That an upload is not in another bucket proves nothing.
    pub bucket: String,
    /// Milliseconds since the Unix epoch.
    pub begun_at: u64,
    pub parts: usize,
    pub phase: Phase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    /// It has not been completed, and may be aborted.
    Unfinished,
    /// It has all its parts, and may have been completed.
    Completing,
    Written,
    /// The upload has ended, and the object was not seen.
    WrittenAndGone,
}

impl Phase {
    pub fn is_written(self) -> bool {
        matches!(self, Self::Written | Self::WrittenAndGone)
    }
}

pub(super) fn load(attempt: &Attempt) -> Result<Vec<Option<Object>>, AttemptError> {
    let Some(bytes) = attempt.resume_state() else { return Ok(Vec::new()) };
    serde_json::from_slice(bytes).map_err(|error| {
        let text = format!("the record of its uploads is damaged ({error}); move or discard it");
        AttemptError::permanent(Fault::new("storage_damaged", text))
    })
}

impl Job<'_> {
    /// `what` is for the history.
    pub(super) async fn save(&mut self, what: &str) -> Result<(), AttemptError> {
        let bytes = serde_json::to_vec(&self.objects).expect("a list of names is valid JSON");
        self.attempt.save_resume_state(Some(bytes), what).await?;
        self.saved.clone_from(&self.objects);
        Ok(())
    }

    /// Aborts the uploads that will not be completed, and forgets them.
    pub(super) async fn abort_unfinished(&mut self) -> Result<(), AttemptError> {
        // Left in the log as it is, an aborted upload would count as completed.
        let is_outdated = |(saved, now): (&Option<Object>, &Option<Object>)| {
            saved.as_ref().is_some_and(|it| it.phase == Phase::Completing) && saved != now
        };
        let has_unfinished = self.objects.iter().flatten().any(|it| it.phase == Phase::Unfinished);
        if has_unfinished && self.saved.iter().zip(&self.objects).any(is_outdated) {
            self.save("the upload is given up").await?;
        }
        for slot in &mut self.objects {
            let Some(object) = slot.as_ref().filter(|it| it.phase == Phase::Unfinished) else {
                continue;
            };
            let upload = object.upload.clone();
            match self.target.call(|client| async move { client.abort(&upload).await }).await {
                Err(error) if error.is_denied() => tracing::warn!("{error}"),
                // Another bucket does not know the ID, and may call it malformed.
                Err(_) if object.bucket != self.target.client.bucket_url => {}
                aborted => aborted?,
            }
            *slot = None;
        }
        Ok(())
    }
}
