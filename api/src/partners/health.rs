//! Each partner's latest traffic, errors and backlog.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use consign_catalog::{CatalogError, Filter, Reader};
use consign_log::{self as log, Direction};
use consign_runtime::QueueReport;
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::problem::Problem;
use crate::values::{MessageId, Status, Time};

const ERRORS_WITHIN: Duration = Duration::from_hours(24);
const ERRORS_COUNTED_MAX: usize = 100;

#[derive(Serialize, ToSchema)]
pub(crate) struct PartnerHealth {
    name: String,
    last_inbound: Option<LatestMessage>,
    last_outbound: Option<LatestMessage>,
    /// They have sent nothing during hours in which they did in each of the last three weeks.
    unusually_silent: bool,
    /// Their messages of the last 24 hours that are Refused, or an Error that needs attention,
    /// counted up to 100.
    inbound_errors: usize,
    /// The same of ours to them.
    outbound_errors: usize,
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
    });
    let recent = Filter { since: Some(consign_runtime::now() - ERRORS_WITHIN), ..all };
    let mut errors = 0;
    for (status, needs_attention) in
        [(log::Status::Error, Some(true)), (log::Status::Refused, None)]
    {
        let filter = Filter { statuses: vec![status], needs_attention, ..recent.clone() };
        errors += catalog.list(&filter, None, ERRORS_COUNTED_MAX)?.entries.len();
    }
    Ok((latest, errors.min(ERRORS_COUNTED_MAX)))
}

fn health(
    catalog: &Reader,
    queues: &[QueueReport],
    name: &str,
) -> Result<PartnerHealth, CatalogError> {
    let (last_inbound, inbound_errors) = traffic(catalog, name, Direction::Inbound)?;
    let (last_outbound, outbound_errors) = traffic(catalog, name, Direction::Outbound)?;
    let has_sent = |since, until| {
        let (from, since, until) = (Some(name.into()), Some(since), Some(until));
        let filter = Filter { from, since, until, ..Filter::default() };
        catalog.list(&filter, None, 1).map(|page| !page.entries.is_empty())
    };
    let unusually_silent = match &last_inbound {
        Some(last) => super::silence::is_unusual(last.at.0, consign_runtime::now(), has_sent)?,
        None => false,
    };
    let theirs =
        || queues.iter().filter(|it| it.queue.partner == name && !it.queue.target.is_empty());
    Ok(PartnerHealth {
        name: name.into(),
        last_inbound,
        last_outbound,
        unusually_silent,
        inbound_errors,
        outbound_errors,
        backlog: theirs().map(|queue| queue.depth).sum(),
        retrying: theirs().map(|queue| queue.retrying).sum(),
        oldest_at: theirs().filter_map(|queue| queue.oldest).min().map(Time),
        down_since: theirs().filter_map(|queue| queue.down_since).min().map(Time),
    })
}

/// The health of each partner, by name.
#[utoipa::path(get, path = "/partner-health", params(Paging),
    responses((status = 200, description = "One page", body = List<PartnerHealth>)))]
pub(crate) async fn list_partner_health(
    State(app): Shared,
    arguments: Arguments,
) -> Result<Json<List<PartnerHealth>>, Problem> {
    let paging: Paging = arguments.finish()?;
    let (after, limit) = (paging.cursor::<String>()?.unwrap_or_default(), paging.limit()?);
    let (config, queues) = (app.hub.config(), app.hub.queues().await?);
    app.query(move |catalog| {
        let mut names = config.partners.keys().filter(|name| name.as_str() > after.as_str());
        let items = names.by_ref().take(limit).map(|name| health(catalog, &queues, name));
        let items = items.collect::<Result<Vec<_>, _>>()?;
        let next_cursor = names.next().and(items.last()).map(|last| last.name.clone());
        Ok(Json(List { items, next_cursor }))
    })
    .await
}
