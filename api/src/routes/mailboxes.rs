//! Claiming deliveries from a mailbox, and settling their leases.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, Path};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use consign_answers::{MailboxItems, Principal, SettledLeases};
use consign_model::ClaimEnd;
use consign_operations::Operations;
use consign_operations::mailboxes::{self, ClaimOptions, Leases};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::{App, Scoped};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::{MEDIA_TYPE, Problem};
use crate::server::ConnectionState;

/// Claims the next deliveries of a mailbox, each under a lease.
#[utoipa::path(post, path = "/mailboxes/{target}/claim", params(("target" = String, Path), ClaimOptions),
    responses((status = 200, description = "The claimed deliveries", body = MailboxItems)))]
pub(crate) async fn claim_deliveries(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Extension(connection): Extension<ConnectionState>,
    Path(target): Path<String>,
    arguments: Arguments,
) -> Result<Json<MailboxItems>, Problem> {
    let on_wait = || connection.note_long_poll();
    let claimed = mailboxes::claim(&ops, user, target, arguments.finish()?, on_wait).await;
    connection.note_user();
    Ok(Json(claimed?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Reason {
    /// Added to the history. It may also stand beside `leases` in the body.
    reason: Option<String>,
}

/// All that the three ways of ending a lease take.
pub(crate) struct SettleRequest {
    ops: Arc<Operations>,
    user: Principal,
    target: String,
    reason: Option<String>,
    leases: Leases,
}

impl FromRequest<App> for SettleRequest {
    type Rejection = Response;

    async fn from_request(request: axum::extract::Request, app: &App) -> Result<Self, Response> {
        let (Scoped(ops), Extension(user), Path(target), arguments, body) =
            <(Scoped, Caller, Path<String>, Arguments, Bytes)>::from_request(request, app).await?;
        let Reason { reason } = arguments.finish().map_err(Problem::into_response)?;
        let leases = serde_json::from_slice(&body).map_err(|error| {
            Problem::bad_request(format_args!(r#"the body must read {{"leases": ["…"]}}: {error}"#))
                .into_response()
        })?;
        Ok(SettleRequest { ops, user, target, reason, leases })
    }
}

/// A problem that also says what has become of each lease.
#[derive(Serialize, ToSchema)]
struct LeaseProblem {
    #[serde(flatten)]
    problem: Problem,
    #[serde(flatten)]
    leases: SettledLeases,
}

impl SettleRequest {
    async fn settle(self, end: ClaimEnd) -> Result<Response, Problem> {
        let SettleRequest { ops, user, target, reason, leases } = self;
        let answer = mailboxes::settle(&ops, user, target, end, leases, reason).await?;
        let Some(first) = answer.refused.first() else { return Ok(Json(answer).into_response()) };
        let detail = format!(
            "{} of {} leases could not be {end}, and `refused` says why for each; for the first, \
             {}. A delivery whose lease has expired comes again in a later claim",
            answer.refused.len(),
            answer.refused.len() + answer.settled.len(),
            first.reason
        );
        let problem = Problem::new(StatusCode::CONFLICT, detail);
        let body = Json(LeaseProblem { problem, leases: answer });
        Ok((StatusCode::CONFLICT, [(header::CONTENT_TYPE, MEDIA_TYPE)], body).into_response())
    }
}

/// Marks claimed deliveries as delivered. A lease that has expired is a 409.
#[utoipa::path(post, path = "/mailboxes/{target}/acknowledge", params(("target" = String, Path), Reason), request_body = Leases,
    responses((status = 200, description = "Every lease is settled", body = SettledLeases),
        (status = 409, description = "Some are refused", body = LeaseProblem, content_type = "application/problem+json")))]
pub(crate) async fn acknowledge_leases(request: SettleRequest) -> Result<Response, Problem> {
    request.settle(ClaimEnd::Acknowledged).await
}

/// Queues claimed deliveries again at once, at the cost of no attempt.
#[utoipa::path(post, path = "/mailboxes/{target}/release", params(("target" = String, Path), Reason), request_body = Leases,
    responses((status = 200, description = "Every lease is settled", body = SettledLeases),
        (status = 409, description = "Some are refused", body = LeaseProblem, content_type = "application/problem+json")))]
pub(crate) async fn release_leases(request: SettleRequest) -> Result<Response, Problem> {
    request.settle(ClaimEnd::Released).await
}

/// Fails claimed deliveries, which then need a person.
#[utoipa::path(post, path = "/mailboxes/{target}/fail", params(("target" = String, Path), Reason), request_body = Leases,
    responses((status = 200, description = "Every lease is settled", body = SettledLeases),
        (status = 409, description = "Some are refused", body = LeaseProblem, content_type = "application/problem+json")))]
pub(crate) async fn fail_leases(request: SettleRequest) -> Result<Response, Problem> {
    request.settle(ClaimEnd::Failed).await
}
