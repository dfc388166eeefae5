//! Listing, showing and cancelling jobs.

use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{Job, JobState, List};
use consign_operations::{Paging, jobs};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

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
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<Job>>, Problem> {
    let state = arguments.take::<JobFilter>()?.state;
    let paging = arguments.finish()?;
    Ok(Json(jobs::list_jobs(&ops, state, paging).await?))
}

/// One job, with its progress.
#[utoipa::path(get, path = "/jobs/{id}", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)))]
pub(crate) async fn get_job(
    Scoped(ops): Scoped,
    Path(id): Path<String>,
) -> Result<Json<Job>, Problem> {
    Ok(Json(jobs::get_job(&ops, &id).await?))
}

/// Ends a job. What it has done stays done.
#[utoipa::path(post, path = "/jobs/{id}/cancel", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)))]
pub(crate) async fn cancel_job(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<Json<Job>, Problem> {
    Ok(Json(jobs::cancel_job(&ops, user, id).await?))
}
