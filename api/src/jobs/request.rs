//! What all bulk routes share: their options, and the choice between a dry run and a job.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::dry_run::{DryRun, dry_run};
use super::job::{BulkAction, Job};
use super::plan::Plan;
use super::tally::Tally;
use crate::actions::Manner;
use crate::app::App;
use crate::arguments::Arguments;
use crate::auth::Principal;
use crate::problem::Problem;

/// As for a history line.
const REASON_BYTES_MAX: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct BulkOptions {
    /// From a dry run on this route: act on exactly what that counted. Its other parameters can be
    /// left out.
    selection: Option<String>,
    /// Messages a second, at most.
    #[param(minimum = 1, default = 2000)]
    rate: Option<u32>,
    /// With false, answer 202 as soon as the job is stored.
    #[param(default = true)]
    wait: Option<bool>,
}

/// What a call may set anew although it names a selection.
#[derive(Clone)]
pub(super) struct Settings {
    pub reason: Option<String>,
    pub confirm: Option<bool>,
    pub rate: Option<NonZeroU32>,
}

impl Settings {
    fn new(manner: Manner, rate: Option<u32>) -> Result<Settings, Problem> {
        if rate == Some(0) {
            return Err(Problem::bad_request("`rate` must be at least 1"));
        }
        let reason =
            manner.reason.map(|it| it[..it.floor_char_boundary(REASON_BYTES_MAX)].to_owned());
        Ok(Settings { reason, confirm: manner.confirm, rate: rate.and_then(NonZeroU32::new) })
    }

    pub fn or(self, earlier: &Settings) -> Settings {
        Settings {
            reason: self.reason.or_else(|| earlier.reason.clone()),
            confirm: self.confirm.or(earlier.confirm),
            rate: self.rate.or(earlier.rate),
        }
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirm == Some(true)
    }
}

/// All that a dry run or a job starts from.
pub(super) struct Work {
    pub action: BulkAction,
    pub parameters: BTreeMap<String, String>,
    pub settings: Settings,
    pub plan: Plan,
    /// Whether to skip a message that has changed since it was chosen.
    pub checks_revisions: bool,
    pub tally: Tally,
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
pub(crate) enum BulkAnswer {
    DryRun(DryRun),
    Job(Box<Job>),
}

/// Answers a bulk route. Unless the call names a selection, `choose` makes the plan from the
/// route's own parameters.
pub(crate) async fn answer<F: Future<Output = Result<Plan, Problem>>>(
    app: Arc<App>,
    user: Principal,
    action: BulkAction,
    mut arguments: Arguments,
    choose: impl FnOnce(Arc<App>, Arguments) -> F,
) -> Result<Response, Problem> {
    let manner: Manner = arguments.take()?;
    let options: BulkOptions = arguments.take()?;
    let is_dry_run = manner.is_dry_run();
    let settings = Settings::new(manner, options.rate)?;
    let parameters = arguments.rest().clone();
    // Taken before the plan is made, so that it also bounds the memory of plans.
    let permit = app.jobs.permit(is_dry_run)?;
    let work = match &options.selection {
        Some(id) => {
            let selection = app.selections.get(id)?;
            selection.expect(action, &parameters)?;
            selection.work(settings)
        }
        None => {
            let mut plan = choose(app.clone(), arguments).await?;
            plan.sort();
            let tally = Tally::new(plan.items.len());
            Work { action, parameters, settings, plan, checks_revisions: false, tally }
        }
    };
    if is_dry_run {
        return Ok(Json(BulkAnswer::DryRun(dry_run(&app, &user, work).await?)).into_response());
    }
    // A task of its own, so that a client that leaves cannot leave a job stored but not running.
    let job = tokio::spawn(super::run::start(app.clone(), user, work, permit)).await??;
    let location = [(header::LOCATION, format!("/api/v1/jobs/{}", job.id))];
    if options.wait == Some(false) {
        return Ok((StatusCode::ACCEPTED, location, Json(job.shown())).into_response());
    }
    tokio::select! {
        biased;
        () = job.ended() => Ok((location, Json(BulkAnswer::Job(Box::new(job.shown())))).into_response()),
        () = app.stopped() => Err(Problem::unavailable(format_args!(
            "the hub is stopping; job {0} goes on when it is back, so do not repeat the action, \
             but follow /api/v1/jobs/{0}",
            job.id
        ))),
    }
}
