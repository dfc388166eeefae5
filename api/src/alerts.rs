//! Alerts about messages and about the hub itself, as one list.

use std::cmp::Reverse;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use consign_catalog::{AlertEntry, AlertFilter, AlertId};
use consign_log::{self as log, AlertKind};
use consign_runtime::{Action, Order, SystemAlert, SystemAlertKind};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::{App, Shared};
use crate::arguments::{Arguments, List, Paging};
use crate::auth::Caller;
use crate::problem::{Problem, choices};
use crate::values::{DeliveryId, MessageId, Time};

const SYSTEM_PREFIX: &str = "system-";

#[derive(Serialize, ToSchema)]
pub(crate) struct Alert {
    id: String,
    /// `message_failed`, `delivery_stalled`, `message_not_routed` or `receipt_undelivered`; or, about
    /// the hub itself, `certificate_expiring`, `config_refused`, `disk_low`, `file_held`,
    /// `notice_failed`, `partner_down`, `partner_refused`, `restore_held`, `retention_blocked`,
    /// `source_failed` or `target_failed`.
    kind: &'static str,
    /// Null for an alert about the hub itself.
    message_id: Option<MessageId>,
    delivery_id: Option<DeliveryId>,
    target: Option<String>,
    /// What an alert about the hub itself concerns.
    subject: Option<String>,
    text: String,
    raised_at: Time,
    acknowledged_by: Option<String>,
    acknowledged_at: Option<Time>,
    /// When its cause went away.
    closed_at: Option<Time>,
}

pub(crate) fn delivery_of(id: AlertId) -> Option<DeliveryId> {
    id.delivery.map(|index| DeliveryId(log::DeliveryId { message: id.message, index }))
}

impl From<AlertEntry> for Alert {
    fn from(alert: AlertEntry) -> Alert {
        let (acknowledged_by, acknowledged_at) = alert.acknowledged.unzip();
        Alert {
            id: alert.id.to_string(),
            kind: alert.id.kind.name(),
            message_id: Some(MessageId(alert.id.message)),
            delivery_id: delivery_of(alert.id),
            target: alert.target,
            subject: None,
            text: alert.text,
            raised_at: Time(alert.raised_at),
            acknowledged_by,
            acknowledged_at: acknowledged_at.map(Time),
            closed_at: alert.closed_at.map(Time),
        }
    }
}

impl From<SystemAlert> for Alert {
    fn from(alert: SystemAlert) -> Alert {
        let time = |millis| Time(log::Time(millis));
        let (acknowledged_by, acknowledged_at) = alert.acknowledged.unzip();
        Alert {
            id: format!("{SYSTEM_PREFIX}{}", alert.number),
            kind: alert.kind.name(),
            message_id: None,
            delivery_id: None,
            target: alert.target,
            subject: Some(alert.subject),
            text: alert.text,
            raised_at: time(alert.raised_at),
            acknowledged_by,
            acknowledged_at: acknowledged_at.map(time),
            closed_at: alert.closed_at.map(time),
        }
    }
}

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
pub(crate) struct Selection {
    /// `open` if left out.
    #[param(inline)]
    state: Option<AlertState>,
    kind: Option<String>,
    acknowledged: Option<bool>,
    message_id: Option<MessageId>,
    target: Option<String>,
}

fn check_kind(kind: &str) -> Result<(), Problem> {
    let of_hub = SystemAlertKind::ALL.iter().map(|kind| kind.name());
    let names: Vec<_> = AlertKind::ALL.iter().map(|kind| kind.name()).chain(of_hub).collect();
    match names.contains(&kind) {
        true => Ok(()),
        false => Err(Problem::bad_request(format_args!(
            "kind: `{kind}` is not a kind of alert; the choices are {}",
            choices(names)
        ))),
    }
}

fn is_about_storage(alert: &Alert) -> bool {
    let kinds = [SystemAlertKind::DiskLow, SystemAlertKind::RetentionBlocked];
    alert.closed_at.is_none() && kinds.iter().any(|kind| kind.name() == alert.kind)
}

/// Alerts, newest first. One is open for as long as its cause lasts.
#[utoipa::path(get, path = "/alerts", params(Selection, Paging),
    responses((status = 200, description = "One page", body = List<Alert>)))]
pub(crate) async fn list_alerts(
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<Alert>>, Problem> {
    let Selection { state, kind, acknowledged, message_id, target } = arguments.take()?;
    let paging: Paging = arguments.finish()?;
    let (cursor, limit) = (paging.cursor::<AlertCursor>()?, paging.limit()?);
    kind.as_deref().map_or(Ok(()), check_kind)?;
    let filter = AlertFilter {
        is_open: match state.unwrap_or_default() {
            AlertState::Open => Some(true),
            AlertState::Closed => Some(false),
            AlertState::All => None,
        },
        is_acknowledged: acknowledged,
        kind: kind.as_deref().and_then(AlertKind::from_name),
        message: message_id.map(|id| id.0),
        target,
    };
    let place = |alert: &Alert| AlertCursor(alert.raised_at.0, alert.id.clone());
    let is_selected = |alert: &Alert| {
        message_id.is_none()
            && filter.is_open.is_none_or(|it| it == alert.closed_at.is_none())
            && acknowledged.is_none_or(|it| it == alert.acknowledged_at.is_some())
            && kind.as_ref().is_none_or(|it| it == alert.kind)
            && (filter.target.is_none() || filter.target == alert.target)
            && cursor.as_ref().is_none_or(|cursor| place(alert) < *cursor)
    };
    let mut alerts: Vec<_> =
        app.hub.system_alerts().into_iter().map(Alert::from).filter(is_selected).collect();
    if !alerts.is_empty() {
        // What a person has seen must outlast a crash. A failure is logged, and hides nothing.
        app.blocking(|app| Ok(app.hub.save_alerts().ok())).await?;
    }
    if kind.is_some() == filter.kind.is_some() {
        let found = app.query(move |catalog| {
            catalog.alerts(&filter, cursor.as_ref().map(AlertCursor::parts), limit + 1)
        });
        match found.await {
            // A full disk or a damaged log stops the catalog, and must not hide the alert that says so.
            Err(_) if alerts.iter().any(is_about_storage) => {}
            found => alerts.extend(found?.into_iter().map(Alert::from)),
        }
    }
    alerts.sort_by_cached_key(|alert| Reverse(place(alert)));
    Ok(Json(AlertCursor::page(alerts, limit, place)))
}

async fn find(app: &Arc<App>, id: &str) -> Result<Alert, Problem> {
    let found = match id.parse() {
        Ok(id) => app.query(move |catalog| catalog.alert(id)).await?.map(Alert::from),
        Err(_) => app.hub.system_alerts().into_iter().map(Alert::from).find(|alert| alert.id == id),
    };
    found.ok_or_else(|| {
        Problem::not_found(format_args!(
            "there is no alert `{id}`; give the `id` of one in /api/v1/alerts"
        ))
    })
}

/// Notes that a person has seen an alert. It stays open until its cause is gone.
#[utoipa::path(post, path = "/alerts/{id}/acknowledge", params(("id" = String, Path)),
    responses((status = 200, description = "The alert", body = Alert)))]
pub(crate) async fn acknowledge_alert(
    State(app): Shared,
    Extension(user): Caller,
    Path(id): Path<String>,
) -> Result<Json<Alert>, Problem> {
    if find(&app, &id).await?.closed_at.is_some() {
        return Err(Problem::new(StatusCode::CONFLICT, "the alert is closed: its cause is gone"));
    }
    if let Ok(AlertId { message, kind, delivery, .. }) = id.parse() {
        app.hub
            .act(message, Order::new(Action::Acknowledge { kind, delivery }, Some(user.name)))
            .await?;
    } else if let Some(number) = id.strip_prefix(SYSTEM_PREFIX).and_then(|it| it.parse().ok()) {
        app.blocking(move |app| Ok(app.hub.acknowledge_system_alert(number, &user.name)?)).await?;
    }
    find(&app, &id).await.map(Json)
}
