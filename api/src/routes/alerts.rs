//! Alerts, and the errors that need a person.

use axum::extract::Path;
use axum::{Extension, Json};
use consign_answers::{Acknowledged, Alert, AlertGroups, List, ListedAlert, Time, UnresolvedError};
use consign_operations::Paging;
use consign_operations::alerts::{self, AlertFilter, AlertState};
use serde::Deserialize;
use utoipa::IntoParams;

use super::bulk::SelectAll;
use crate::app::Scoped;
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::problem::Problem;

/// Notes that a person has seen an alert. It stays open until its cause is gone.
#[utoipa::path(post, path = "/alerts/{id}/acknowledge", params(("id" = String, Path)),
    responses((status = 200, description = "The alert", body = Alert)))]
pub(crate) async fn acknowledge_alert(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<Json<Alert>, Problem> {
    Ok(Json(alerts::acknowledge_alert(&ops, user, id).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct RaisedUntil {
    /// Only those raised at or before this time, such as a group's `newest_at`. Now, if left out.
    raised_until: Option<Time>,
}

/// Acknowledges all the open alerts that a filter selects. Repeating it does no harm.
#[utoipa::path(post, path = "/alerts/acknowledge", params(AlertFilter, RaisedUntil, SelectAll),
    responses((status = 200, description = "They are acknowledged", body = Acknowledged)))]
pub(crate) async fn acknowledge_alerts(
    Scoped(ops): Scoped,
    Extension(user): Caller,
    mut arguments: Arguments,
) -> Result<Json<Acknowledged>, Problem> {
    let filter = arguments.take()?;
    let until = arguments.take::<RaisedUntil>()?.raised_until;
    let is_all = arguments.finish::<SelectAll>()?.all == Some(true);
    Ok(Json(alerts::acknowledge_alerts(&ops, user, filter, until, is_all).await?))
}

/// The open alerts by cause, each group with its remedies: those about the hub itself, then errors,
/// what is not routed, and stalls.
#[utoipa::path(get, path = "/alerts/groups", params(AlertFilter, Paging),
    responses((status = 200, description = "One page", body = AlertGroups)))]
pub(crate) async fn list_alert_groups(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<AlertGroups>, Problem> {
    let filter = arguments.take()?;
    let paging = arguments.finish()?;
    Ok(Json(alerts::list_alert_groups(&ops, filter, paging).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfState {
    /// `open` if left out.
    #[param(inline)]
    state: Option<AlertState>,
}

/// Alerts, newest first. One is open for as long as its cause lasts.
#[utoipa::path(get, path = "/alerts", params(OfState, AlertFilter, Paging),
    responses((status = 200, description = "One page", body = List<ListedAlert>)))]
pub(crate) async fn list_alerts(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<ListedAlert>>, Problem> {
    let state = arguments.take::<OfState>()?.state.unwrap_or_default();
    let filter = arguments.take()?;
    let paging = arguments.finish()?;
    Ok(Json(alerts::list_alerts(&ops, state, filter, paging).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfTarget {
    target: Option<String>,
}

/// Unresolved errors, newest first. Redeliver, move, discard or replace takes one off the list.
#[utoipa::path(get, path = "/reprocessing", params(OfTarget, Paging),
    responses((status = 200, description = "One page", body = List<UnresolvedError>)))]
pub(crate) async fn list_unresolved_errors(
    Scoped(ops): Scoped,
    mut arguments: Arguments,
) -> Result<Json<List<UnresolvedError>>, Problem> {
    let target = arguments.take::<OfTarget>()?.target;
    let paging = arguments.finish()?;
    Ok(Json(alerts::list_unresolved_errors(&ops, target, paging).await?))
}
