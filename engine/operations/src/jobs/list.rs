//! Listing, showing, waiting for and cancelling jobs.

use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Job, JobState, List, MessageId, Principal};

use super::record::JobRecord;
use super::registry::FINISHED_MAX;
use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

/// How long a cancel waits for the messages being acted on, so that it can return final counts.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a node of a cluster looks at a job that it waits for.
const POLL: Duration = Duration::from_millis(100);

/// The running jobs and the latest 500 finished ones, newest first.
pub async fn list_jobs(
    ops: &Arc<Operations>,
    state: Option<JobState>,
    paging: Paging,
) -> Result<List<Job>, Error> {
    // A job's ID has the form of a message's.
    let before = paging.cursor::<MessageId>()?.map(|id| id.0.to_string());
    let all = ops.blocking(|ops| Ok(ops.jobs.all()?)).await?;
    let own = all.into_iter().filter(|job| ops.scope.has_work_of(&job.partners));
    let older = own.filter(|job| before.as_ref().is_none_or(|it| job.id < *it));
    let mut jobs = older.filter(|job| state.is_none_or(|it| it == job.state));
    let items: Vec<_> = jobs.by_ref().take(paging.limit()?).collect();
    let next_cursor = jobs.next().and(items.last()).map(|last| last.id.clone());
    Ok(List { items, next_cursor })
}

/// Ends a job. What it has done stays done.
pub async fn cancel_job(ops: &Arc<Operations>, user: Principal, id: String) -> Result<Job, Error> {
    let job = get_job(ops, &id).await?;
    if job.state != JobState::Running && job.cancelled_by.is_none() {
        return Err(Error::conflict("the job has ended already"));
    }
    ops.blocking(move |ops| store_cancel(ops, &user, &job.id)).await?;
    let _ = tokio::time::timeout(CANCEL_TIMEOUT, wait_for_job(ops, &id)).await;
    get_job(ops, &id).await
}

/// It blocks.
fn store_cancel(ops: &Operations, user: &Principal, id: &str) -> Result<(), Error> {
    let cancel = |record: &mut JobRecord| {
        if record.job.state == JobState::Running {
            record.job.cancelled_by.get_or_insert_with(|| user.name.to_string());
        }
    };
    tracing::info!(user = %user.name, "job {id} is cancelled");
    if ops.hub.cluster().is_some() {
        // The node that runs it finds this when it next stores its progress.
        ops.jobs.storage.update_running(id, |mut record| {
            cancel(&mut record);
            Some(record)
        })?;
        if let Some(job) = ops.jobs.handle(id) {
            job.record.send_modify(cancel);
        }
        return Ok(());
    }
    let Some(job) = ops.jobs.handle(id) else { return Ok(()) };
    job.save(&ops.jobs.storage, cancel).map_err(|error| {
        job.record.send_modify(cancel);
        Error::unavailable(format_args!(
            "the job stops, but that cannot be stored ({error}), so it could go on after a \
             restart; check the data directory's free space, and cancel it again"
        ))
    })
}

pub async fn get_job(ops: &Arc<Operations>, id: &str) -> Result<Job, Error> {
    let id = id.to_owned();
    ops.blocking(move |ops| {
        let job = ops.jobs.get(&id)?.filter(|job| ops.scope.has_work_of(&job.partners));
        job.ok_or_else(|| {
            Error::not_found(format_args!(
                "there is no job {id}; only the latest {FINISHED_MAX} finished ones are kept"
            ))
        })
    })
    .await
}

/// Returns the job once it has ended, on whichever node.
pub(crate) async fn wait_for_job(ops: &Arc<Operations>, id: &str) -> Result<Job, Error> {
    loop {
        if let Some(job) = ops.jobs.handle(id) {
            // In a cluster it may move to another node, and then this handle never ends.
            if tokio::time::timeout(POLL, job.ended()).await.is_ok() {
                return Ok(job.shown());
            }
            continue;
        }
        let job = get_job(ops, id).await?;
        if job.state != JobState::Running {
            return Ok(job);
        }
        tokio::time::sleep(POLL).await;
    }
}
