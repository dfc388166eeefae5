//! The list of alerts.

use std::cmp::Reverse;
use std::str::FromStr;
use std::sync::Arc;

use consign_answers::{List, ListedAlert};
use consign_hub::{SystemAlert, SystemAlertKind};
use consign_model as model;
use consign_search::{Search, SearchError};
use serde::Deserialize;
use utoipa::ToSchema;

use super::filter::AlertFilter;
use super::view::{show_message_alert, show_system_alert};
use crate::Operations;
use crate::cluster::share_alerts;
use crate::error::Error;
use crate::paging::Paging;

/// Alerts are listed by falling time, then ID.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AlertCursor(pub model::Time, pub String);

impl AlertCursor {
    pub fn parts(&self) -> (model::Time, &str) {
        (self.0, &self.1)
    }

    /// Cuts a list that was asked for with one item more than `limit`.
    pub fn page<T>(mut items: Vec<T>, limit: usize, of: impl Fn(&T) -> AlertCursor) -> List<T> {
        let has_more = items.len() > limit;
        items.truncate(limit);
        let last = items.last().filter(|_| has_more).map(of);
        List { items, next_cursor: last.map(|AlertCursor(time, id)| format!("{}.{id}", time.0)) }
    }
}

impl FromStr for AlertCursor {
    type Err = ();
    fn from_str(text: &str) -> Result<AlertCursor, ()> {
        let (millis, id) = text.split_once('.').ok_or(())?;
        Ok(AlertCursor(model::Time(millis.parse().map_err(drop)?), id.into()))
    }
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertState {
    #[default]
    Open,
    Closed,
    All,
}

/// Asks the catalog. If that fails while one of `system` is about storage, the answer is empty.
pub(crate) async fn query_unless_storage_fails<T: Default + Send + 'static>(
    ops: &Arc<Operations>,
    system: &[SystemAlert],
    ask: impl Fn(&dyn Search) -> Result<T, SearchError> + Send + 'static,
) -> Result<T, Error> {
    let is_about_storage = |alert: &SystemAlert| {
        alert.closed_at.is_none()
            && matches!(alert.kind, SystemAlertKind::DiskLow | SystemAlertKind::RetentionBlocked)
    };
    match ops.search.query(ask).await {
        // A full disk or a damaged log stops the catalog, and must not hide the alert that says so.
        Err(_) if system.iter().any(is_about_storage) => Ok(T::default()),
        answer => answer,
    }
}

/// Saves the system alerts, so that one that a person has seen outlasts a crash. If that fails,
/// the failure is logged and the alerts are still shown.
pub(crate) async fn save_before_showing(
    ops: &Arc<Operations>,
    system: &[SystemAlert],
) -> Result<(), Error> {
    if !system.is_empty() {
        ops.blocking(|ops| Ok(ops.hub.save_alerts().ok())).await?;
    }
    Ok(())
}

/// Alerts, newest first. One is open for as long as its cause lasts.
pub async fn list_alerts(
    ops: &Arc<Operations>,
    state: AlertState,
    filter: AlertFilter,
    paging: Paging,
) -> Result<List<ListedAlert>, Error> {
    let filter = filter.checked()?;
    let is_open = match state {
        AlertState::Open => Some(true),
        AlertState::Closed => Some(false),
        AlertState::All => None,
    };
    let cursor = paging.cursor::<AlertCursor>()?;
    let limit = paging.limit()?;
    let cursor_of = |it: &ListedAlert| AlertCursor(it.alert.raised_at.0, it.alert.id.clone());

    share_alerts(ops).await;
    let system = filter.system_alerts(ops, is_open);
    save_before_showing(ops, &system).await?;
    let mut alerts = Vec::new();
    if let Some(filter) = filter.for_search(is_open) {
        let cursor = cursor.clone();
        let ask = move |index: &dyn Search| {
            let found =
                index.alerts(&filter, cursor.as_ref().map(AlertCursor::parts), limit + 1)?;
            let listed = found.into_iter().map(|alert| {
                let entry = index.entry(alert.id.message)?;
                let file_name = entry.and_then(|it| it.facts.file_name().map(str::to_owned));
                Ok(ListedAlert { alert: show_message_alert(alert), file_name })
            });
            listed.collect()
        };
        alerts = query_unless_storage_fails(ops, &system, ask).await?;
    }
    let system = system
        .into_iter()
        .map(|alert| ListedAlert { alert: show_system_alert(alert), file_name: None });
    alerts.extend(system.filter(|alert| cursor.as_ref().is_none_or(|end| cursor_of(alert) < *end)));
    alerts.sort_by_cached_key(|alert| Reverse(cursor_of(alert)));
    Ok(AlertCursor::page(alerts, limit, cursor_of))
}
