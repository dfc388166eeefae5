//! Listing, showing and cancelling jobs.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Job, JobState, List, MessageId, Principal};

use super::record::JobRecord;
use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

/// How long a cancel waits for the messages being acted on, so that it can return final counts.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);

/// The running jobs and the latest 500 finished ones, newest first.
pub async fn list_jobs(
    ops: &Arc<Operations>,
    state: Option<JobState>,
    paging: Paging,
) -> Result<List<Job>, Error> {
    // A job's ID has the form of a message's.
    let before = paging.cursor::<MessageId>()?.map(|id| id.0.to_string());
    let older =
        ops.jobs.all().into_iter().filter(|job| before.as_ref().is_none_or(|it| job.id < *it));
    let mut jobs =
        older.map(|job| job.shown()).filter(|job| state.is_none_or(|it| it == job.state));
    let items: Vec<_> = jobs.by_ref().take(paging.limit()?).collect();
    let next_cursor = jobs.next().and(items.last()).map(|last| last.id.clone());
    Ok(List { items, next_cursor })
}

/// Ends a job. What it has done stays done.
pub async fn cancel_job(ops: &Arc<Operations>, user: Principal, id: String) -> Result<Job, Error> {
    let job = ops.jobs.get(&id)?;
    if !job.is_running() && !job.is_cancelled() {
        return Err(Error::conflict("the job has ended already"));
    }
    let handle = job.clone();
    ops.blocking(move |ops| {
        let cancel = |record: &mut JobRecord| {
            if record.job.state == JobState::Running {
                record.job.cancelled_by.get_or_insert_with(|| user.name.to_string());
            }
        };
        tracing::info!(user = %user.name, "job {id} is cancelled");
        handle.save(&ops.jobs.storage, cancel).map_err(|error| {
            handle.record.send_modify(cancel);
            Error::unavailable(format_args!(
                "the job stops, but that cannot be stored ({error}), so it could go on after a \
                 restart; check the data directory's free space, and cancel it again"
            ))
        })
    })
    .await?;
    let _ = tokio::time::timeout(CANCEL_TIMEOUT, job.ended()).await;
    Ok(job.shown())
}

pub fn get_job(ops: &Operations, id: &str) -> Result<Job, Error> {
    Ok(ops.jobs.get(id)?.shown())
}
