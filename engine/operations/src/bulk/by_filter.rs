//! The plan for an action on all that a filter selects.

use std::sync::Arc;

use consign_model::{AlertKind, Status};
use consign_search::{AlertFilter, CauseId, Search, SearchError};

use crate::Operations;
use crate::error::Error;
use crate::jobs::plan::Plan;
use crate::jobs::step::{Step, StepKind};
use crate::messages::filter::MessageFilter;

const PAGE_MESSAGES: usize = 2000;

pub(crate) async fn plan_by_filter(
    ops: &Arc<Operations>,
    filter: MessageFilter,
    is_all: bool,
    kind: StepKind,
) -> Result<Plan, Error> {
    let filter = filter.checked()?;
    if filter == consign_search::Filter::default() && !is_all {
        return Err(Error::malformed(
            "give a filter, such as status=error, or all=true for every message",
        ));
    }
    let of_cause = match filter.cause {
        Some(cause) => {
            let kind = kind.clone();
            ops.search.query(move |index| step_for_cause(index, cause, &kind)).await?
        }
        None => None,
    };
    let mut plan = Plan::default();
    match (&of_cause, &filter.target) {
        (None, _) if filter.cause.is_some() => return Ok(plan),
        (Some(own), Some(target)) if own.target.as_ref() != Some(target) => {
            return Err(Error::in_field(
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
        let page =
            ops.search.query(move |index| index.list(&wanted, cursor, PAGE_MESSAGES)).await?;
        for entry in &page.entries {
            let step = of_cause.clone().unwrap_or_else(|| {
                let statuses = statuses_to_touch(&filter, entry.summary.status);
                Step {
                    target: filter.target.clone(),
                    statuses: statuses.into_iter().map(consign_answers::Status).collect(),
                    ..Step::new(kind.clone())
                }
            });
            plan.add(entry.id, entry.summary.revision, Some(entry.summary.status), &[step])?;
        }
        cursor = page.next;
        if cursor.is_none() {
            return Ok(plan);
        }
    }
}

/// A step that touches only the deliveries that the alerts of a cause are about.
fn step_for_cause(
    index: &dyn Search,
    cause: CauseId,
    kind: &StepKind,
) -> Result<Option<Step>, SearchError> {
    let filter = AlertFilter { is_open: Some(true), cause: Some(cause), ..AlertFilter::default() };
    Ok(index.alerts(&filter, None, 1)?.pop().map(|alert| {
        let is_stall = alert.id.kind == AlertKind::DeliveryStalled;
        let status = if is_stall { Status::Stalled } else { Status::Error };
        Step {
            is_for_receipt: alert.id.delivery.is_some() && alert.target.is_none(),
            target: alert.target,
            statuses: vec![consign_answers::Status(status)],
            ..Step::new(kind.clone())
        }
    }))
}

/// A message that was chosen for a status is touched only in the deliveries that gave it that status.
fn statuses_to_touch(filter: &consign_search::Filter, status: Status) -> Vec<Status> {
    if filter.needs_attention == Some(true) {
        return vec![Status::Error, Status::NotRouted];
    }
    let mut statuses = filter.statuses.clone();
    // The hub's own attempts and reminders may give it one of these before the job reaches it.
    if status == Status::InProgress && !statuses.is_empty() {
        statuses.extend([Status::Retrying, Status::Stalled]);
    }
    statuses
}
