//! Actions on many messages, and repairs.

use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_answers::{BulkAction, BulkAnswer, Job, Principal};
use consign_operations::Operations;
use consign_operations::actions::ActionOptions;
use consign_operations::bulk::{self, BulkChoice, BulkRequest};
use consign_operations::jobs::StepKind;
use consign_operations::messages::MessageFilter;
use consign_operations::reconciliation::{RepairFilter, RepairInput};
use serde::Deserialize;
use utoipa::IntoParams;

use super::actions::Destination;
use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct SelectAll {
    /// Must be true if nothing else selects.
    pub all: Option<bool>,
}

/// Redelivers the failed, retrying and stalled deliveries of the selected messages.
#[utoipa::path(post, path = "/messages/redeliver", params(MessageFilter, SelectAll, ActionOptions, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn redeliver_messages(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let parse = |arguments| by_filter(arguments, StepKind::Redeliver);
    run(&ops, user, BulkAction::Redeliver, arguments, parse).await
}

/// Redispatches the selected messages, oldest first.
#[utoipa::path(post, path = "/messages/redispatch", params(MessageFilter, SelectAll, ActionOptions, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn redispatch_messages(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let parse = |arguments| by_filter(arguments, StepKind::Redispatch);
    run(&ops, user, BulkAction::Redispatch, arguments, parse).await
}

/// Moves each selected message's failed deliveries or, unless it is an error, its unfinished ones.
#[utoipa::path(post, path = "/messages/move", params(MessageFilter, SelectAll, Destination, ActionOptions, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn move_messages(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let parse = |mut arguments: Arguments| {
        let Destination { to_target } = arguments.take()?;
        by_filter(arguments, StepKind::Move { to_target })
    };
    run(&ops, user, BulkAction::Move, arguments, parse).await
}

/// Discards each selected message's failed deliveries or, unless it is an error, its unfinished ones.
#[utoipa::path(post, path = "/messages/discard", params(MessageFilter, SelectAll, ActionOptions, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn discard_messages(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let parse = |arguments| by_filter(arguments, StepKind::Discard);
    run(&ops, user, BulkAction::Discard, arguments, parse).await
}

/// Closes the selected messages' alerts about overdue and rejecting EDI acknowledgements.
#[utoipa::path(post, path = "/messages/close-ack", params(MessageFilter, SelectAll, ActionOptions, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn close_acks(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let parse = |arguments| by_filter(arguments, StepKind::CloseAck);
    run(&ops, user, BulkAction::CloseAck, arguments, parse).await
}

fn by_filter(mut arguments: Arguments, step: StepKind) -> Result<BulkChoice, Problem> {
    let filter = Box::new(arguments.take()?);
    let is_all = arguments.finish::<SelectAll>()?.all == Some(true);
    Ok(BulkChoice::Messages { filter, is_all, step })
}

/// Answers any bulk route. Unless the call names a selection, `parse` reads the route's own
/// parameters.
async fn run(
    ops: &Arc<Operations>,
    user: Principal,
    action: BulkAction,
    mut arguments: Arguments,
    parse: impl FnOnce(Arguments) -> Result<BulkChoice, Problem>,
) -> Result<Response, Problem> {
    let options = arguments.take()?;
    let BulkOptions { selection, rate, wait } = arguments.take()?;
    let parameters = arguments.rest().clone();
    let choice = match selection {
        Some(id) => BulkChoice::Selection(id),
        None => parse(arguments)?,
    };
    let wait = wait != Some(false);
    let request = BulkRequest { action, choice, parameters, options, rate, wait };
    let answer = bulk::run_bulk_action(ops, user, request).await?;
    let BulkAnswer::Job(job) = &answer else { return Ok(Json(answer).into_response()) };
    let location = [(header::LOCATION, format!("/api/v1/jobs/{}", job.id))];
    let status = if wait { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, location, Json(answer)).into_response())
}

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

/// Repairs findings, as they stand now or as a dry run counted them.
///
/// `incomplete` needs `retry` or what is missing, and `duplicate` the one message to discard; `all=true`
/// leaves those alone. An `orphan` delivery is discarded, unless `to_target` or `to` says where it
/// goes instead.
#[utoipa::path(post, path = "/reconciliation/repair", params(RepairFilter, SelectAll, RepairInput, ActionOptions, BulkOptions),
    responses((status = 200, description = "What a dry run counted, or the job at its end", body = BulkAnswer),
        (status = 202, description = "With `wait=false`, the job at its start", body = Job)))]
pub(crate) async fn repair_findings(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    arguments: Arguments,
) -> Result<Response, Problem> {
    let parse = |mut arguments: Arguments| {
        let filter = arguments.take()?;
        let input = arguments.take()?;
        let is_all = arguments.finish::<SelectAll>()?.all == Some(true);
        Ok(BulkChoice::Findings { filter, is_all, input })
    };
    run(&ops, user, BulkAction::Repair, arguments, parse).await
}
