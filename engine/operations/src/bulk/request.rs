//! A bulk request, and the choice between a dry run and a job.

use std::collections::BTreeMap;
use std::sync::Arc;

use consign_answers::{BulkAction, BulkAnswer, Principal};

use super::by_filter::plan_by_filter;
use crate::Operations;
use crate::actions::ActionOptions;
use crate::error::Error;
use crate::jobs::dry_run::dry_run;
use crate::jobs::run::start_job;
use crate::jobs::step::StepKind;
use crate::jobs::wait_for_job;
use crate::jobs::work::{BulkWork, JobSettings};
use crate::messages::filter::MessageFilter;
use crate::reconciliation::input::RepairInput;
use crate::reconciliation::repair::{RepairFilter, plan_repair};

pub struct BulkRequest {
    pub action: BulkAction,
    pub choice: BulkChoice,
    /// The choice as the caller wrote it. A job shows these, and a selection is checked against them.
    pub parameters: BTreeMap<String, String>,
    pub options: ActionOptions,
    /// Messages a second, at most.
    pub rate: Option<u32>,
    /// Whether to return at the job's end, or as soon as it is stored.
    pub wait: bool,
}

/// Which messages to act on, and how. With `is_all`, nothing else needs to select.
pub enum BulkChoice {
    /// Exactly what the dry run with this ID counted.
    Selection(String),
    Messages {
        filter: Box<MessageFilter>,
        is_all: bool,
        step: StepKind,
    },
    Findings {
        filter: RepairFilter,
        is_all: bool,
        input: RepairInput,
    },
}

/// Makes a dry run, or starts a job.
pub async fn run_bulk_action(
    ops: &Arc<Operations>,
    user: Principal,
    request: BulkRequest,
) -> Result<BulkAnswer, Error> {
    let BulkRequest { action, choice, parameters, options, rate, wait } = request;
    let is_dry_run = options.is_dry_run();
    let settings = JobSettings::new(options.reason, options.confirm, rate)?;
    // Taken before the plan is made, so that it also bounds the memory of plans.
    let permit = ops.jobs.permit(is_dry_run)?;
    let work = match choice {
        BulkChoice::Selection(id) => {
            let selection = ops.blocking(move |ops| ops.selections.get(&id, &ops.scope)).await?;
            selection.expect(action, &parameters)?;
            selection.work(settings)
        }
        BulkChoice::Messages { filter, is_all, step } => {
            if let StepKind::Move { to_target: Some(target) } = &step {
                ops.check_destination(target).await?;
            }
            let plan = plan_by_filter(ops, *filter, is_all, step).await?;
            BulkWork::new(action, parameters, settings, plan)
        }
        BulkChoice::Findings { filter, is_all, input } => {
            let plan = plan_repair(ops, filter, is_all, input).await?;
            BulkWork::new(action, parameters, settings, plan)
        }
    };
    if is_dry_run {
        return Ok(BulkAnswer::DryRun(dry_run(ops, &user, work).await?));
    }
    // A task of its own, so that a caller that leaves cannot leave a job stored but not running.
    let job = tokio::spawn(start_job(ops.clone(), user, work, permit)).await??;
    if !wait {
        return Ok(BulkAnswer::Job(Box::new(job.shown())));
    }
    let id = &job.id;
    let stopping = match ops.hub.cluster() {
        Some(_) => format!("this node is stopping; job {id} goes on at another"),
        None => format!("the hub is stopping; job {id} goes on when it is back"),
    };
    let cause = tokio::select! {
        biased;
        ended = wait_for_job(ops, id) => match ended {
            Ok(job) => return Ok(BulkAnswer::Job(Box::new(job))),
            Err(error) => format!("{error}; job {id} goes on once that is mended"),
        },
        () = ops.stopped() => stopping,
    };
    Err(Error::unavailable(format_args!(
        "{cause}, so do not repeat the action, but follow /api/v1/jobs/{id}"
    )))
}
