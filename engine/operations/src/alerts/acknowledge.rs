//! Noting that a person has seen one alert, or many.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use consign_answers::{Acknowledged, Alert, Principal, Time};
use consign_hub::{Action, ActionRequest, Hub, HubError};
use consign_model as model;
use consign_model::SmolStr;
use consign_search::AlertId;
use futures_util::future::join_all;

use super::filter::AlertFilter;
use super::list::query_unless_storage_fails;
use super::view::{SYSTEM_PREFIX, show_message_alert, show_system_alert};
use crate::cluster::share_alerts;
use crate::error::Error;
use crate::{CONCURRENT_MESSAGES_MAX, Operations};

const PAGE_ALERTS: usize = 2000;

async fn find(ops: &Arc<Operations>, id: &str) -> Result<Alert, Error> {
    let found = match id.parse() {
        Ok(id) => ops.search.query(move |index| index.alert(id)).await?.map(show_message_alert),
        Err(_) => ops
            .system_alerts(|_| true)
            .into_iter()
            .map(show_system_alert)
            .find(|alert| alert.id == id),
    };
    found.ok_or_else(|| {
        Error::not_found(format_args!(
            "there is no alert `{id}`; give the `id` of one in /api/v1/alerts"
        ))
    })
}

async fn acknowledge(hub: &Hub, id: AlertId, user: &SmolStr) -> Result<bool, HubError> {
    let action = Action::Acknowledge { kind: id.kind, delivery: id.delivery };
    hub.act(id.message, ActionRequest::new(action, Some(user.clone()))).await
}

/// Notes that a person has seen an alert. It stays open until its cause is gone.
pub async fn acknowledge_alert(
    ops: &Arc<Operations>,
    user: Principal,
    id: String,
) -> Result<Alert, Error> {
    share_alerts(ops).await;
    if find(ops, &id).await?.closed_at.is_some() {
        return Err(Error::conflict("the alert is closed: its cause is gone"));
    }
    if let Ok(id) = id.parse() {
        acknowledge(&ops.hub, id, &user.name).await?;
    } else if let Some(number) = id.strip_prefix(SYSTEM_PREFIX).and_then(|it| it.parse().ok()) {
        let numbers = BTreeSet::from([number]);
        ops.blocking(move |ops| Ok(ops.hub.acknowledge_system_alerts(&numbers, &user.name)?))
            .await?;
    }
    find(ops, &id).await
}

/// Acknowledges all the open alerts that a filter selects. Repeating it does no harm.
pub async fn acknowledge_alerts(
    ops: &Arc<Operations>,
    user: Principal,
    filter: AlertFilter,
    until: Option<Time>,
    is_all: bool,
) -> Result<Acknowledged, Error> {
    let mut filter = filter.checked()?;
    let until = until.map_or_else(consign_model::Time::now, |it| it.0);
    if !is_all && filter == AlertFilter::default() {
        return Err(Error::malformed("give a filter, such as `kind`, or all=true for every alert"));
    }
    if *filter.acknowledged.get_or_insert(false) {
        return Ok(Acknowledged { count: 0 });
    }
    // A task of its own, so that it goes on if the client leaves.
    let count = tokio::spawn(acknowledge_all(ops.clone(), filter, until, user.name)).await??;
    Ok(Acknowledged { count })
}

async fn acknowledge_all(
    ops: Arc<Operations>,
    filter: AlertFilter,
    until: model::Time,
    user: SmolStr,
) -> Result<usize, Error> {
    share_alerts(&ops).await;
    let system = filter.system_alerts(&ops, Some(true));
    let seen = system.iter().filter(|alert| alert.raised_at <= until.0);
    let numbers = seen.map(|alert| alert.number).collect();
    let name = user.clone();
    let mut count =
        ops.blocking(move |ops| Ok(ops.hub.acknowledge_system_alerts(&numbers, &name)?)).await?;

    let Some(filter) = filter.for_search(Some(true)) else { return Ok(count) };
    let mut before = (until + Duration::from_millis(1), String::new());
    loop {
        let filter = filter.clone();
        let (time, id) = before;
        let page = query_unless_storage_fails(&ops, &system, move |it| {
            it.alerts(&filter, Some((time, &id)), PAGE_ALERTS)
        });
        let page = page.await?;
        for chunk in page.chunks(CONCURRENT_MESSAGES_MAX) {
            let steps: Vec<_> =
                chunk.iter().map(|it| acknowledge(&ops.hub, it.id, &user)).collect();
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
