//! Partners' health, test messages and use of the store.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_answers::{List, PartnerHealth, TestReport, Time, Usage};
use consign_operations::{Paging, partners};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::app::Shared;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Silence {
    /// Only the partners that are, or are not, `unusually_silent`.
    silent: Option<bool>,
}

/// The health of each partner, by name.
#[utoipa::path(get, path = "/partner-health", params(Silence, Paging),
    responses((status = 200, description = "One page", body = List<PartnerHealth>)))]
pub(crate) async fn list_partner_health(
    State(ops): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<PartnerHealth>>, Problem> {
    let silent = arguments.take::<Silence>()?.silent;
    let paging = arguments.finish()?;
    Ok(Json(partners::list_partner_health(&ops, silent, paging).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Sender {
    /// The station to send as. Not needed if there is only one.
    from: Option<String>,
}

/// Sends a short text file to a partner, and reports how far it got within 25 seconds.
///
/// A test is tried once, and its failure raises no alert.
#[utoipa::path(post, path = "/partners/{name}/test", params(("name" = String, Path), Sender),
    responses((status = 200, description = "Each step's result", body = TestReport)))]
pub(crate) async fn test_partner(
    State(ops): Shared,
    Extension(user): Caller,
    Path(name): Path<String>,
    arguments: Arguments,
) -> Result<Json<TestReport>, Problem> {
    let from = arguments.finish::<Sender>()?.from;
    Ok(Json(partners::test_partner(&ops, user, name, from).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Cutoff {
    /// Finished messages that last changed before this time count as expiring.
    before: Option<Time>,
}

/// Stored messages by partner. Each answer sums up the next 100 times `limit` messages, so add the
/// answers until `next_cursor` is null.
#[utoipa::path(get, path = "/usage", params(Cutoff, Paging),
    responses((status = 200, description = "One share of the sums", body = List<Usage>)))]
pub(crate) async fn list_usage(
    State(ops): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<Usage>>, Problem> {
    let before = arguments.take::<Cutoff>()?.before;
    let paging = arguments.finish()?;
    Ok(Json(partners::list_usage(&ops, before, paging).await?))
}
