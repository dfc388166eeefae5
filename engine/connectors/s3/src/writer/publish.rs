//! Completes an upload, and finds out what has happened if the answer is lost.

use std::time::Duration;

use consign_connector::AttemptError;
use consign_model::{Fault, Time};
use http::StatusCode;

use super::Job;
use super::resume::{Object, Phase};
use crate::client::{Head, PartTags};

/// A store aborts uploads by itself no sooner than a day after they begin. So a younger one that is
/// gone has been completed.
const CERTAIN_AGE_MAX: Duration = Duration::from_hours(12);
/// Within one attempt. A store that is still at work on the lost request gets time to finish.
const RETRY_WAITS: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(200), Duration::from_secs(1)];
/// For a store to finish a request whose connection was cut.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// What the store shows of an upload.
enum Finding {
    /// There is nothing to complete, and this is its next phase.
    Ended(Phase),
    Open(PartTags),
    LacksParts,
}

impl Job<'_> {
    /// Takes a document out of [`Phase::Completing`], unless it fails while that is in doubt. `tags`
    /// are those of an upload that nobody has tried to complete.
    pub(super) async fn publish(
        &mut self,
        index: usize,
        tags: Option<PartTags>,
    ) -> Result<(), AttemptError> {
        let is_due = |object: &Object| object.phase == Phase::Completing;
        let Some(object) = self.objects[index].clone().filter(is_due) else { return Ok(()) };
        let mut is_in_doubt = tags.is_none();
        let phase = self.complete(&object, tags, &mut is_in_doubt).await;
        match phase {
            Ok(phase) => self.set_phase(index, phase),
            Err(_) if is_in_doubt => {}
            Err(_) => self.set_phase(index, Phase::Unfinished),
        }
        phase.map(drop)
    }

    /// `is_in_doubt` says that a request to complete it may have taken effect.
    async fn complete(
        &mut self,
        object: &Object,
        mut fresh_tags: Option<PartTags>,
        is_in_doubt: &mut bool,
    ) -> Result<Phase, AttemptError> {
        let (key, mut waits) = (&object.upload.key, RETRY_WAITS.into_iter());
        let _reservation = self.reserve(key);
        loop {
            // A store that does not guard the key needs a look just before.
            let tags = match fresh_tags.take() {
                Some(tags) if self.is_guarded || self.head(key).await? == Head::Absent => tags,
                _ => match self.inspect_when_settled(object, *is_in_doubt).await? {
                    Finding::Ended(phase) => return Ok(phase),
                    Finding::Open(tags) => tags,
                    Finding::LacksParts => return Ok(Phase::Unfinished),
                },
            };
            let upload = object.upload.clone();
            let complete =
                self.target.call(|client| async move { client.complete(&upload, &tags).await });
            let Err(error) = complete.await else { return Ok(Phase::Written) };
            *is_in_doubt |= error.cause.may_have_taken_effect();
            let is_taken = error.has_status(StatusCode::PRECONDITION_FAILED);
            if is_taken {
                self.taken_keys.insert(key.clone());
            }
            let has_lost_race = error.has_status(StatusCode::CONFLICT)
                || matches!(error.cause.code(), "NoSuchUpload" | "InvalidPart");
            if has_lost_race && !*is_in_doubt {
                return Ok(Phase::Unfinished);
            }
            match waits.next() {
                Some(wait) if is_taken || has_lost_race || error.cause.may_pass_soon() => {
                    consign_reactor::sleep(wait).await;
                }
                // Otherwise a damaged upload could never be replaced.
                _ if has_lost_race && self.may_repeat => return Ok(Phase::Unfinished),
                _ => return Err(error.into()),
            }
        }
    }

    /// MinIO drops the list of parts just before it makes the object, and can fail in between. Only a
    /// second look tells that from a completion that is under way.
    async fn inspect_when_settled(
        &mut self,
        object: &Object,
        is_in_doubt: bool,
    ) -> Result<Finding, AttemptError> {
        match self.inspect(object, is_in_doubt).await? {
            Finding::LacksParts => consign_reactor::sleep(SETTLING_TIME).await,
            finding => return Ok(finding),
        }
        self.inspect(object, is_in_doubt).await
    }

    async fn inspect(
        &mut self,
        object: &Object,
        is_in_doubt: bool,
    ) -> Result<Finding, AttemptError> {
        let upload = object.upload.clone();
        let is_same_bucket = object.bucket == self.target.client.bucket_url;
        let listed =
            self.target.call(|client| async move { client.list_parts(&upload).await }).await;
        // The object comes second, since the store may still be completing the upload.
        let head = self.head(&object.upload.key).await?;
        if head == Head::Present(Some(object.upload.mark.clone())) {
            return Ok(Finding::Ended(Phase::Written));
        }
        let tags = match listed {
            Err(_) if !is_in_doubt => None,
            Err(error) if !error.cause.may_have_taken_effect() && self.may_repeat => {
                return Ok(Finding::Ended(Phase::Unfinished));
            }
            Err(error) if !is_same_bucket && error.has_status(StatusCode::BAD_REQUEST) => None,
            listed => listed?,
        };
        if head != Head::Absent {
            self.taken_keys.insert(object.upload.key.clone());
        }
        Ok(match tags {
            Some(tags) if tags.len() != object.parts => Finding::LacksParts,
            Some(_) if self.taken_keys.contains(&object.upload.key) => {
                Finding::Ended(Phase::Unfinished)
            }
            Some(tags) => Finding::Open(tags),
            None if !is_in_doubt => Finding::Ended(Phase::Unfinished),
            None => match self.other_cause_of_end(object) {
                None => Finding::Ended(Phase::WrittenAndGone),
                Some(_) if self.may_repeat => Finding::Ended(Phase::Unfinished),
                Some(cause) => return Err(outcome_unknown(object, cause)),
            },
        })
    }

    /// Why an upload that is gone need not have been completed.
    fn other_cause_of_end(&self, object: &Object) -> Option<&'static str> {
        if object.bucket != self.target.client.bucket_url {
            Some("the target has had another bucket or endpoint since; put that one back, or")
        } else if Duration::from_millis(Time::now().0.abs_diff(object.begun_at)) > CERTAIN_AGE_MAX {
            Some("its upload is so old that the store may have aborted it;")
        } else if !self.is_guarded {
            // Such a store is often a front for other storage, and keeps its uploads in memory.
            Some("this store may have forgotten its upload;")
        } else {
            None
        }
    }
}

fn outcome_unknown(object: &Object, cause: &str) -> AttemptError {
    let text = format!(
        "cannot tell whether {}/{} was written: an answer was lost, and {cause} ask the bucket's \
         consumer, and then redeliver, which writes it again, or discard",
        object.bucket, object.upload.key
    );
    AttemptError::permanent(Fault::new("file_outcome_unknown", text))
}
