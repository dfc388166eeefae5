//! Each partner's latest traffic, errors and backlog.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use consign_catalog::{CatalogError, Filter, Reader};
use consign_log::{self as log, Direction};
use consign_runtime::{QueueReport, SystemAlertKind};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::problem::Problem;
use crate::values::{MessageId, Status, Time};

const REFUSED_WITHIN: Duration = Duration::from_hours(24);
const COUNTED_MAX: usize = 100;

#[derive(Serialize, ToSchema)]
pub(crate) struct PartnerHealth {
    name: String,
    last_inbound: Option<LatestMessage>,
    last_outbound: Option<LatestMessage>,
    /// They have sent nothing during hours in which they did in each of the last three weeks.
    unusually_silent: bool,
    /// Their messages that need a person, counted up to 100.
    inbound_errors: usize,
    /// The same of ours to them.
    outbound_errors: usize,
    /// Their messages since `refused_since`, 24 hours ago, that are Refused, counted up to 100.
    refused: usize,
    refused_since: Time,
    /// The alert `partner_refused` is open.
    is_refused: bool,
    /// Deliveries to them that are still to be sent or confirmed.
    backlog: u64,
    /// Those of them whose latest attempt failed.
    retrying: u64,
    /// When the oldest of those was produced.
    oldest_at: Option<Time>,
    down_since: Option<Time>,
}

#[derive(Serialize, ToSchema)]
struct LatestMessage {
    id: MessageId,
    at: Time,
    status: Status,
    needs_attention: bool,
}

fn traffic(
    catalog: &Reader,
    partner: &str,
    direction: Direction,
) -> Result<(Option<LatestMessage>, usize), CatalogError> {
    let all = match direction {
        Direction::Inbound => Filter { from: Some(partner.into()), ..Filter::default() },
        Direction::Outbound => Filter { to: Some(partner.into()), ..Filter::default() },
    };
    let latest = catalog.list(&all, None, 1)?.entries.pop().map(|entry| LatestMessage {
        id: MessageId(entry.id),
        at: Time(entry.id.time()),
        status: Status(entry.standing.status),
        needs_attention: entry.standing.needs_attention,
    });
    Ok((latest, count(catalog, &Filter { needs_attention: Some(true), ..all })?))
}

fn count(catalog: &Reader, filter: &Filter) -> Result<usize, CatalogError> {
    Ok(catalog.list(filter, None, COUNTED_MAX)?.entries.len())
}

fn is_silent(catalog: &Reader, name: &str) -> Result<bool, CatalogError> {
    let theirs = Filter { from: Some(name.into()), ..Filter::default() };
    let has_sent = |since, until| {
        let filter = Filter { since: Some(since), until: Some(until), ..theirs.clone() };
        catalog.list(&filter, None, 1).map(|page| !page.entries.is_empty())
    };
    match catalog.list(&theirs, None, 1)?.entries.pop() {
        Some(last) => super::silence::is_unusual(last.id.time(), consign_runtime::now(), has_sent),
        None => Ok(false),
    }
}

fn health(
    catalog: &Reader,
    queues: &[QueueReport],
    refused_partners: &[String],
    name: &str,
) -> Result<PartnerHealth, CatalogError> {
    let (last_inbound, inbound_errors) = traffic(catalog, name, Direction::Inbound)?;
    let (last_outbound, outbound_errors) = traffic(catalog, name, Direction::Outbound)?;
    let refused_since = consign_runtime::now() - REFUSED_WITHIN;
    let refused = Filter {
        from: Some(name.into()),
        statuses: vec![log::Status::Refused],
        since: Some(refused_since),
        ..Filter::default()
    };
    let theirs =
        || queues.iter().filter(|it| it.queue.partner == name && !it.queue.target.is_empty());
    Ok(PartnerHealth {
        name: name.into(),
        last_inbound,
        last_outbound,
        unusually_silent: is_silent(catalog, name)?,
        inbound_errors,
        outbound_errors,
        refused: count(catalog, &refused)?,
        refused_since: Time(refused_since),
        is_refused: refused_partners.iter().any(|partner| partner == name),
        backlog: theirs().map(|queue| queue.depth).sum(),
        retrying: theirs().map(|queue| queue.retrying).sum(),
        oldest_at: theirs().filter_map(|queue| queue.oldest).min().map(Time),
        down_since: theirs().filter_map(|queue| queue.down_since).min().map(Time),
    })
}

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
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<PartnerHealth>>, Problem> {
    let Silence { silent } = arguments.take()?;
    let refused = app.hub.open_alert_subjects(SystemAlertKind::PartnerRefused);
    let paging: Paging = arguments.finish()?;
    let (after, limit) = (paging.cursor::<String>()?.unwrap_or_default(), paging.limit()?);
    let (config, queues) = (app.hub.config(), app.hub.queues().await?);
    app.query(move |catalog| {
        let mut names = config.partners.keys().filter(|name| name.as_str() > after.as_str());
        let mut items = Vec::new();
        while items.len() < limit
            && let Some(name) = names.next()
        {
            if silent.is_none() || silent == Some(is_silent(catalog, name)?) {
                items.push(health(catalog, &queues, &refused, name)?);
            }
        }
        let next_cursor = names.next().and(items.last()).map(|last| last.name.clone());
        Ok(Json(List { items, next_cursor }))
    })
    .await
}
