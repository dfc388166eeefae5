//! Noting that a person has seen one alert, or many.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use consign_catalog::AlertId;
use consign_log::{self as log, SmolStr};
use consign_runtime::{Action, Hub, HubError, Order};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::filter::AlertFilter;
use super::list::query_beside;
use super::{Alert, SYSTEM_PREFIX};
use crate::actions::bulk::Everything;
use crate::app::{App, Shared};
use crate::arguments::Arguments;
use crate::auth::Caller;
use crate::jobs::AT_ONCE_MAX;
use crate::problem::Problem;
use crate::values::Time;

const PAGE_ALERTS: usize = 2000;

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

async fn acknowledge(hub: &Hub, id: AlertId, user: &SmolStr) -> Result<bool, HubError> {
    let action = Action::Acknowledge { kind: id.kind, delivery: id.delivery };
    hub.act(id.message, Order::new(action, Some(user.clone()))).await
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
        return Err(Problem::conflict("the alert is closed: its cause is gone"));
    }
    if let Ok(id) = id.parse() {
        acknowledge(&app.hub, id, &user.name).await?;
    } else if let Some(number) = id.strip_prefix(SYSTEM_PREFIX).and_then(|it| it.parse().ok()) {
        let numbers = BTreeSet::from([number]);
        app.blocking(move |app| Ok(app.hub.acknowledge_system_alerts(&numbers, &user.name)?))
            .await?;
    }
    find(&app, &id).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Seen {
    /// Only those raised at or before this time, such as a group's `newest_at`. Now, if left out.
    raised_until: Option<Time>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Acknowledged {
    /// How many were open and not acknowledged yet.
    count: usize,
}

/// Acknowledges all the open alerts that a filter selects. Repeating it does no harm.
#[utoipa::path(post, path = "/alerts/acknowledge", params(AlertFilter, Seen, Everything),
    responses((status = 200, description = "They are acknowledged", body = Acknowledged)))]
pub(crate) async fn acknowledge_alerts(
    State(app): Shared,
    Extension(user): Caller,
    mut arguments: Arguments,
) -> Result<Json<Acknowledged>, Problem> {
    let mut filter = arguments.take::<AlertFilter>()?.checked()?;
    let until = arguments.take::<Seen>()?.raised_until.map_or_else(consign_runtime::now, |it| it.0);
    if arguments.finish::<Everything>()?.all != Some(true) && filter == AlertFilter::default() {
        return Err(Problem::bad_request(
            "give a filter, such as `kind`, or all=true for every alert",
        ));
    }
    if *filter.acknowledged.get_or_insert(false) {
        return Ok(Json(Acknowledged { count: 0 }));
    }
    // A task of its own, so that it goes on if the client leaves.
    let count = tokio::spawn(acknowledge_all(app, filter, until, user.name)).await??;
    Ok(Json(Acknowledged { count }))
}

async fn acknowledge_all(
    app: Arc<App>,
    filter: AlertFilter,
    until: log::Time,
    user: SmolStr,
) -> Result<usize, Problem> {
    let system = filter.system_alerts(&app.hub, Some(true));
    let seen = system.iter().filter(|alert| alert.raised_at <= until.0);
    let (numbers, name) = (seen.map(|alert| alert.number).collect(), user.clone());
    let mut count =
        app.blocking(move |app| Ok(app.hub.acknowledge_system_alerts(&numbers, &name)?)).await?;

    let Some(filter) = filter.for_catalog(Some(true)) else { return Ok(count) };
    let mut before = (until + Duration::from_millis(1), String::new());
    loop {
        let (filter, (time, id)) = (filter.clone(), before);
        let page = query_beside(&app, &system, move |it| {
            it.alerts(&filter, Some((time, &id)), PAGE_ALERTS)
        });
        let page = page.await?;
        for chunk in page.chunks(AT_ONCE_MAX) {
            let steps: Vec<_> =
                chunk.iter().map(|it| acknowledge(&app.hub, it.id, &user)).collect();
            for result in join_all(steps).await {
                count += match result {
                    // It has closed meanwhile.
                    Err(HubError::Rejected(_)) => 0,
                    result => usize::from(result?),
                };
            }
        }
        let Some(last) = page.last() else { return Ok(count) };
        before = (last.raised_at, last.id.to_string());
    }
}
