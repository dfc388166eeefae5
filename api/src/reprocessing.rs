//! The errors that need a person: those whose `message_failed` or `receipt_undelivered` alert is open.

use std::cmp::Reverse;

use axum::Json;
use axum::extract::State;
use consign_catalog::AlertFilter;
use consign_log::AlertKind;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::alerts::delivery_of;
use crate::alerts::list::AlertCursor;
use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::messages::allowed::{self, AllowedAction};
use crate::messages::view::Message;
use crate::problem::Problem;
use crate::values::{DeliveryId, MessageId, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct UnresolvedError {
    alert_id: String,
    /// `message_failed`, or `receipt_undelivered` for an asynchronous receipt that we owe.
    kind: &'static str,
    message_id: MessageId,
    /// Null if the message could not be taken in.
    delivery_id: Option<DeliveryId>,
    /// Also null for a receipt.
    target: Option<String>,
    cause: String,
    failed_at: Time,
    /// Where its content is.
    payload_url: String,
    message: Message,
    /// What can be done to its delivery or, if it has none, to the message.
    actions: Vec<AllowedAction>,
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
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<UnresolvedError>>, Problem> {
    let OfTarget { target } = arguments.take()?;
    let paging: Paging = arguments.finish()?;
    let (cursor, limit) = (paging.cursor::<AlertCursor>()?, paging.limit()?);
    let filters =
        [AlertKind::MessageFailed, AlertKind::ReceiptUndelivered].map(|kind| AlertFilter {
            is_open: Some(true),
            kind: Some(kind),
            target: target.clone(),
            ..AlertFilter::default()
        });
    let found = app.query(move |catalog| {
        let mut alerts = Vec::new();
        for filter in &filters {
            alerts.extend(catalog.alerts(
                filter,
                cursor.as_ref().map(AlertCursor::parts),
                limit + 1,
            )?);
        }
        alerts.sort_by_cached_key(|alert| Reverse((alert.raised_at, alert.id.to_string())));
        let mut errors = Vec::new();
        for alert in alerts.into_iter().take(limit + 1) {
            let Some(entry) = catalog.entry(alert.id.message)? else { continue };
            let stage = if entry.facts.parts.is_empty() { "?stage=received" } else { "" };
            errors.push(UnresolvedError {
                alert_id: alert.id.to_string(),
                kind: alert.id.kind.name(),
                message_id: MessageId(entry.id),
                delivery_id: delivery_of(alert.id),
                target: alert.target,
                cause: alert.text,
                failed_at: Time(alert.raised_at),
                payload_url: format!("/api/v1/messages/{}/payload{stage}", entry.id),
                message: Message::from(&entry),
                actions: Vec::new(),
            });
        }
        Ok(AlertCursor::page(errors, limit, |it| AlertCursor(it.failed_at.0, it.alert_id.clone())))
    });
    let mut page = found.await?;
    let ids: Vec<_> = page.items.iter().map(|error| error.message_id.0).collect();
    for (error, message) in page.items.iter_mut().zip(allowed::read_all(&app.hub, &ids).await?) {
        if let Some((state, facts)) = message {
            let index = error.delivery_id.map(|id| id.0.index);
            error.actions = allowed::on(&app.hub, error.message_id.0, &state, &facts, index);
        }
    }
    Ok(Json(page))
}
