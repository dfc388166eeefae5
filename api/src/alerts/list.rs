//! The list of alerts.

use std::cmp::Reverse;
use std::str::FromStr;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use consign_catalog::{CatalogError, Reader};
use consign_log as log;
use consign_runtime::{SystemAlert, SystemAlertKind};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Alert;
use super::filter::AlertFilter;
use crate::app::{App, Shared};
use crate::arguments::{Arguments, List, Paging};
use crate::problem::Problem;

/// Alerts are listed by falling time, then ID.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AlertCursor(pub log::Time, pub String);

impl AlertCursor {
    pub fn parts(&self) -> (log::Time, &str) {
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
        Ok(AlertCursor(log::Time(millis.parse().map_err(drop)?), id.into()))
    }
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum AlertState {
    #[default]
    Open,
    Closed,
    All,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfState {
    /// `open` if left out.
    #[param(inline)]
    state: Option<AlertState>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct ListedAlert {
    #[serde(flatten)]
    alert: Alert,
    /// That of its message.
    file_name: Option<String>,
}

/// Asks the catalog for what is shown beside these system alerts.
pub(super) async fn query_beside<T: Default + Send + 'static>(
    app: &Arc<App>,
    system: &[SystemAlert],
    ask: impl Fn(&Reader) -> Result<T, CatalogError> + Send + 'static,
) -> Result<T, Problem> {
    let is_about_storage = |alert: &SystemAlert| {
        alert.closed_at.is_none()
            && matches!(alert.kind, SystemAlertKind::DiskLow | SystemAlertKind::RetentionBlocked)
    };
    match app.query(ask).await {
        // A full disk or a damaged log stops the catalog, and must not hide the alert that says so.
        Err(_) if system.iter().any(is_about_storage) => Ok(T::default()),
        answer => answer,
    }
}

/// What a person has seen must outlast a crash. A failure is logged, and hides nothing.
pub(super) async fn save_before_showing(
    app: &Arc<App>,
    system: &[SystemAlert],
) -> Result<(), Problem> {
    if !system.is_empty() {
        app.blocking(|app| Ok(app.hub.save_alerts().ok())).await?;
    }
    Ok(())
}

/// Alerts, newest first. One is open for as long as its cause lasts.
#[utoipa::path(get, path = "/alerts", params(OfState, AlertFilter, Paging),
    responses((status = 200, description = "One page", body = List<ListedAlert>)))]
pub(crate) async fn list_alerts(
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<ListedAlert>>, Problem> {
    let is_open = match arguments.take::<OfState>()?.state.unwrap_or_default() {
        AlertState::Open => Some(true),
        AlertState::Closed => Some(false),
        AlertState::All => None,
    };
    let filter = arguments.take::<AlertFilter>()?.checked()?;
    let paging: Paging = arguments.finish()?;
    let (cursor, limit) = (paging.cursor::<AlertCursor>()?, paging.limit()?);
    let place = |it: &ListedAlert| AlertCursor(it.alert.raised_at.0, it.alert.id.clone());

    let system = filter.system_alerts(&app.hub, is_open);
    save_before_showing(&app, &system).await?;
    let mut alerts = Vec::new();
    if let Some(filter) = filter.for_catalog(is_open) {
        let cursor = cursor.clone();
        let ask = move |catalog: &Reader| {
            let found =
                catalog.alerts(&filter, cursor.as_ref().map(AlertCursor::parts), limit + 1)?;
            let listed = found.into_iter().map(|alert| {
                let entry = catalog.entry(alert.id.message)?;
                let file_name = entry.and_then(|it| it.facts.file_name().map(str::to_owned));
                Ok(ListedAlert { alert: alert.into(), file_name })
            });
            listed.collect()
        };
        alerts = query_beside(&app, &system, ask).await?;
    }
    let system =
        system.into_iter().map(|alert| ListedAlert { alert: alert.into(), file_name: None });
    alerts.extend(system.filter(|alert| cursor.as_ref().is_none_or(|end| place(alert) < *end)));
    alerts.sort_by_cached_key(|alert| Reverse(place(alert)));
    Ok(Json(AlertCursor::page(alerts, limit, place)))
}
