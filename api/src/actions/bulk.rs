//! Actions on all that a filter selects.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use consign_catalog::{AlertFilter, CatalogError, CauseId, Reader};
use consign_log::{AlertKind, Status};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Destination, Manner};
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::jobs::plan::Plan;
use crate::jobs::request::{BulkAnswer, BulkOptions, answer};
use crate::jobs::step::{Step, StepKind};
use crate::jobs::{BulkAction, Job};
use crate::messages::list::Filter;
use crate::problem::Problem;
use crate::values;

const PAGE_MESSAGES: usize = 2000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Everything {
    /// Must be true if nothing else selects.
    pub all: Option<bool>,
}

async fn plan(app: Arc<App>, mut arguments: Arguments, kind: StepKind) -> Result<Plan, Problem> {
    let filter = consign_catalog::Filter::try_from(arguments.take::<Filter>()?)?;
    let is_all = arguments.finish::<Everything>()?.all == Some(true);
    if filter == consign_catalog::Filter::default() && !is_all {
        return Err(Problem::bad_request(
            "give a filter, such as status=error, or all=true for every message",
        ));
    }
    let of_cause = match filter.cause {
        Some(cause) => app.query(move |catalog| scope_of(catalog, cause)).await?,
        None => None,
    };
    let mut plan = Plan::default();
    match (&of_cause, &filter.target) {
        (None, _) if filter.cause.is_some() => return Ok(plan),
        (Some((own, _)), Some(target)) if own.as_ref() != Some(target) => {
            return Err(Problem::at(
                "target",
                "is not the one that this cause is about; leave it out",
            ));
        }
        _ => {}
    }
    let filter = Arc::new(filter);
    let mut cursor = None;
    loop {
        let wanted = filter.clone();
        let page = app.query(move |catalog| catalog.list(&wanted, cursor, PAGE_MESSAGES)).await?;
        for entry in &page.entries {
            let (target, statuses) = of_cause.clone().unwrap_or_else(|| {
                (filter.target.clone(), statuses_to_touch(&filter, entry.standing.status))
            });
            let step = Step {
                target,
                statuses: statuses.into_iter().map(values::Status).collect(),
                ..Step::new(kind.clone())
            };
            plan.add(entry.id, entry.standing.revision, Some(entry.standing.status), &[step])?;
        }
        cursor = page.next;
        if cursor.is_none() {
            return Ok(plan);
        }
    }
}

/// The target and the statuses of the deliveries that the alerts of a cause are about.
type Scope = (Option<String>, Vec<Status>);

fn scope_of(catalog: &Reader, cause: CauseId) -> Result<Option<Scope>, CatalogError> {
    let filter = AlertFilter { is_open: Some(true), cause: Some(cause), ..AlertFilter::default() };
    Ok(catalog.alerts(&filter, None, 1)?.pop().map(|alert| {
        // A receipt that we owe has the empty target.
        let target = alert.id.delivery.map(|_| alert.target.unwrap_or_default());
        let is_stall = alert.id.kind == AlertKind::DeliveryStalled;
        (target, vec![if is_stall { Status::Stalled } else { Status::Error }])
    }))
}

/// A message that was chosen for a status is touched only in the deliveries that gave it that status.
fn statuses_to_touch(filter: &consign_catalog::Filter, status: Status) -> Vec<Status> {
    if filter.needs_attention == Some(true) {
        return vec![Status::Error, Status::NotRouted];
    }
    let mut statuses = filter.statuses.clone();
    // The hub's own attempts and reminders may take it there before its turn comes.
    if status == Status::InProgress && !statuses.is_empty() {
        statuses.extend([Status::Retrying, Status::Stalled]);
    }
    statuses
}

/// Redelivers the failed, retrying and stalled deliveries of the selected messages.
#[utoipa::path(post, path = "/messages/redeliver", params(Filter, Everything, Manner, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn redeliver_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let choose = |app, arguments| plan(app, arguments, StepKind::Redeliver);
    answer(app, user, BulkAction::Redeliver, arguments, choose).await
}

/// Redispatches the selected messages, oldest first.
#[utoipa::path(post, path = "/messages/redispatch", params(Filter, Everything, Manner, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn redispatch_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let choose = |app, arguments| plan(app, arguments, StepKind::Redispatch);
    answer(app, user, BulkAction::Redispatch, arguments, choose).await
}

/// Moves each selected message's failed deliveries or, unless it is an error, its unfinished ones.
#[utoipa::path(post, path = "/messages/move", params(Filter, Everything, Destination, Manner, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn move_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let choose = |app, mut arguments: Arguments| async move {
        let Destination { to_target } = arguments.take()?;
        plan(app, arguments, StepKind::Move { to_target }).await
    };
    answer(app, user, BulkAction::Move, arguments, choose).await
}

/// Discards each selected message's failed deliveries or, unless it is an error, its unfinished ones.
#[utoipa::path(post, path = "/messages/discard", params(Filter, Everything, Manner, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn discard_messages(
    State(app): Shared,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let choose = |app, arguments| plan(app, arguments, StepKind::Discard);
    answer(app, user, BulkAction::Discard, arguments, choose).await
}
