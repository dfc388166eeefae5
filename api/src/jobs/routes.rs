//! Listing, showing and cancelling jobs.

use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use serde::Deserialize;
use utoipa::IntoParams;

use super::job::{Job, JobState, Record};
use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::auth::Caller;
use crate::problem::Problem;
use crate::values::MessageId;

/// How long a cancel waits for the messages in hand, so that it can answer with the final tally.
const CANCEL_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct JobFilter {
    #[param(inline)]
    state: Option<JobState>,
}

/// The running jobs and the latest 500 finished ones, newest first.
#[utoipa::path(get, path = "/jobs", params(JobFilter, Paging),
    responses((status = 200, description = "One page", body = List<Job>)))]
pub(crate) async fn list_jobs(
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<Job>>, Problem> {
    let JobFilter { state } = arguments.take()?;
    let paging: Paging = arguments.finish()?;
    // A job's ID has the form of a message's.
    let before = paging.cursor::<MessageId>()?.map(|id| id.0.to_string());
    let older =
        app.jobs.all().into_iter().filter(|job| before.as_ref().is_none_or(|it| job.id < *it));
    let mut jobs =
        older.map(|job| job.shown()).filter(|job| state.is_none_or(|it| it == job.state));
    let items: Vec<_> = jobs.by_ref().take(paging.limit()?).collect();
    let next_cursor = jobs.next().and(items.last()).map(|last| last.id.clone());
    Ok(Json(List { items, next_cursor }))
}

/// One job, with its progress.
#[utoipa::path(get, path = "/jobs/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)))]
pub(crate) async fn get_job(
    State(app): Shared,
    Path(id): Path<String>,
) -> Result<Json<Job>, Problem> {
    Ok(Json(app.jobs.get(&id)?.shown()))
}

/// Ends a job. What it has done stays done.
#[utoipa::path(post, path = "/jobs/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)))]
pub(crate) async fn cancel_job(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<Json<Job>, Problem> {
    let job = app.jobs.get(&id)?;
    if !job.is_running() && !job.is_cancelled() {
        return Err(Problem::conflict("the job has ended already"));
    }
    let handle = job.clone();
    app.blocking(move |app| {
        let cancel = |record: &mut Record| {
            if record.job.state == JobState::Running {
                record.job.cancelled_by.get_or_insert_with(|| user.name.to_string());
            }
        };
        tracing::info!(user = %user.name, "job {id} is cancelled");
        handle.save(&app.jobs.files, cancel).map_err(|error| {
            handle.record.send_modify(cancel);
            Problem::unavailable(format_args!(
                "the job stops, but that cannot be stored ({error}), so it could go on after a \
                 restart; check the data directory's free space, and cancel it again"
            ))
        })
    })
    .await?;
    let _ = tokio::time::timeout(CANCEL_PATIENCE, job.ended()).await;
    Ok(Json(job.shown()))
}
