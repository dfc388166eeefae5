//! The errors that need a person: those whose `message_failed` or `receipt_undelivered` alert is open.

use std::cmp::Reverse;
use std::sync::Arc;

use consign_answers::{List, MessageId, Time, UnresolvedError};
use consign_model::AlertKind;
use consign_search::AlertFilter;

use super::list::AlertCursor;
use super::view::delivery_of;
use crate::Operations;
use crate::error::Error;
use crate::messages::allowed::{allowed_actions, read_all};
use crate::messages::view::show_listed_message;
use crate::paging::Paging;

/// Unresolved errors, newest first. Redeliver, move, discard or replace takes one off the list.
pub async fn list_unresolved_errors(
    ops: &Arc<Operations>,
    target: Option<String>,
    paging: Paging,
) -> Result<List<UnresolvedError>, Error> {
    let cursor = paging.cursor::<AlertCursor>()?;
    let limit = paging.limit()?;
    let filters =
        [AlertKind::MessageFailed, AlertKind::ReceiptUndelivered].map(|kind| AlertFilter {
            is_open: Some(true),
            kind: Some(kind),
            target: target.clone(),
            ..AlertFilter::default()
        });
    let found = ops.search.query(move |index| {
        let mut alerts = Vec::new();
        for filter in &filters {
            alerts.extend(index.alerts(
                filter,
                cursor.as_ref().map(AlertCursor::parts),
                limit + 1,
            )?);
        }
        alerts.sort_by_cached_key(|alert| Reverse((alert.raised_at, alert.id.to_string())));
        let mut errors = Vec::new();
        for alert in alerts.into_iter().take(limit + 1) {
            let Some(entry) = index.entry(alert.id.message)? else { continue };
            let stage = if entry.facts.parts.is_empty() { "?stage=received" } else { "" };
            errors.push(UnresolvedError {
                alert_id: alert.id.to_string(),
                kind: alert.id.kind.name().into(),
                message_id: MessageId(entry.id),
                delivery_id: delivery_of(alert.id),
                target: alert.target,
                cause: alert.text,
                failed_at: Time(alert.raised_at),
                payload_url: format!("/api/v1/messages/{}/payload{stage}", entry.id),
                message: show_listed_message(&entry),
                actions: Vec::new(),
            });
        }
        Ok(AlertCursor::page(errors, limit, |it| AlertCursor(it.failed_at.0, it.alert_id.clone())))
    });
    let mut page = found.await?;
    let ids: Vec<_> = page.items.iter().map(|error| error.message_id.0).collect();
    for (error, message) in page.items.iter_mut().zip(read_all(&ops.hub, &ids).await?) {
        if let Some((state, facts)) = message {
            let index = error.delivery_id.map(|id| id.0.index);
            error.actions = allowed_actions(&ops.hub, error.message_id.0, &state, &facts, index);
        }
    }
    Ok(page)
}
