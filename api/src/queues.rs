//! The queues' depths, and what is in each.

use std::str::FromStr;

use axum::Json;
use axum::extract::{Path, State};
use consign_config::{Config, QueueKind};
use consign_log::SmolStr;
use consign_runtime::{
    Hold, Hub, HubError, Place, QueueKey, QueueReport, SnapshotRow, Transmission,
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::messages::detail::{Wait, unless_empty};
use crate::problem::{Problem, choices};
use crate::values::{DeliveryId, MessageId, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct Queue {
    target: String,
    /// An AS2 sender has one queue for each partner.
    partner: Option<String>,
    /// `continuous` or `sequential`.
    queue: &'static str,
    /// All that is still to be sent or confirmed. The failed ones are not counted in it.
    depth: u64,
    committing: u64,
    delivering: u64,
    retrying: u64,
    awaiting_receipt: u64,
    failed: u64,
    /// When the first in line was produced.
    oldest_at: Option<Time>,
    /// Why the next in line does not go.
    #[serde(flatten)]
    wait: Wait,
    /// Since when the other side has been down.
    down_since: Option<Time>,
    /// Whether its sources push back.
    at_threshold: bool,
    /// When the last in line will start, while it is the target's `rate` that holds the queue.
    estimated_finish_at: Option<Time>,
}

impl Queue {
    fn new(report: QueueReport, config: &Config) -> Queue {
        let rate = config.targets.get(&report.queue.target).and_then(|target| target.rate);
        let unsent = report.depth - report.delivering - report.awaiting_receipt;
        let time_left = rate
            .filter(|_| report.hold == Some(Hold::Rate))
            .map(|rate| rate.interval().saturating_mul(unsent.try_into().unwrap_or(u32::MAX)));
        Queue {
            target: report.queue.target.into(),
            partner: unless_empty(&report.queue.partner),
            queue: if report.is_sequential { "sequential" } else { "continuous" },
            depth: report.depth,
            committing: report.committing,
            delivering: report.delivering,
            retrying: report.retrying,
            awaiting_receipt: report.awaiting_receipt,
            failed: report.failed,
            oldest_at: report.oldest.map(Time),
            wait: report.hold.into(),
            down_since: report.down_since.map(Time),
            at_threshold: report.is_at_threshold,
            estimated_finish_at: time_left.map(|left| Time(consign_runtime::now() + left)),
        }
    }
}

/// By name: every configured target's queues, used or not, and those that a removed one left work in.
pub(crate) async fn reports(hub: &Hub) -> Result<Vec<QueueReport>, HubError> {
    let (mut reports, config) = (hub.queues().await?, hub.config());
    reports.retain(|report| {
        let target = &report.queue.target;
        config.targets.contains_key(target)
            || !target.is_empty() && report.depth + report.failed > 0
    });
    let is_unused =
        |name: &SmolStr| reports.binary_search_by(|it| it.queue.target.cmp(name)).is_err();
    let unused: Vec<_> = config.targets.values().filter(|target| is_unused(&target.name)).collect();
    reports.extend(unused.into_iter().map(|target| QueueReport {
        queue: QueueKey { target: target.name.clone(), partner: SmolStr::default() },
        is_sequential: target.queue == QueueKind::Sequential,
        depth: 0,
        committing: 0,
        delivering: 0,
        retrying: 0,
        awaiting_receipt: 0,
        failed: 0,
        oldest: None,
        hold: None,
        down_since: None,
        has_answered: false,
        is_at_threshold: false,
    }));
    reports.sort_by(|a, b| a.queue.cmp(&b.queue));
    Ok(reports)
}

/// Every queue with its depth, by name.
#[utoipa::path(get, path = "/queues", responses((status = 200, description = "The queues", body = List<Queue>)))]
pub(crate) async fn list_queues(State(app): Shared) -> Result<Json<List<Queue>>, Problem> {
    let (reports, config) = (reports(&app.hub).await?, app.hub.config());
    Ok(Json(reports.into_iter().map(|report| Queue::new(report, &config)).collect()))
}

#[derive(Serialize, ToSchema)]
pub(crate) struct QueueEntry {
    /// Grows along the line, with gaps.
    sequence: u64,
    message_id: MessageId,
    /// Null while it is committing.
    delivery_id: Option<DeliveryId>,
    partner: Option<String>,
    group: String,
    produced_at: Time,
    consuming: bool,
    /// `committing`, `pending_send` or `pending_acknowledgement`. One that is `complete` has left.
    transmission_state: &'static str,
    #[serde(flatten)]
    wait: Wait,
}

impl QueueEntry {
    fn new(partner: &str, row: SnapshotRow) -> QueueEntry {
        let Place { ticket, message } = row.place;
        QueueEntry {
            // A queue that hands out no tickets goes by the time in the ID.
            sequence: if ticket == 0 { message.stamp } else { ticket },
            message_id: MessageId(message),
            delivery_id: row.delivery.map(DeliveryId),
            partner: unless_empty(partner),
            group: row.group.into(),
            produced_at: Time(message.time()),
            consuming: row.is_consuming,
            transmission_state: match row.transmission {
                Transmission::Committing => "committing",
                Transmission::PendingSend => "pending_send",
                Transmission::PendingAcknowledgement => "pending_acknowledgement",
            },
            wait: row.hold.into(),
        }
    }
}

/// A partner's name, and a place in its queue.
struct Cursor(SmolStr, Place);

impl FromStr for Cursor {
    type Err = ();
    fn from_str(text: &str) -> Result<Cursor, ()> {
        let [ticket, message, partner] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err(());
        };
        let place = Place {
            ticket: ticket.parse().map_err(drop)?,
            message: message.parse().map_err(drop)?,
        };
        Ok(Cursor(partner.into(), place))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct OfPartner {
    /// Only this partner's queue. Without it, an AS2 sender's queues come one after another.
    partner: Option<String>,
}

/// A queue's snapshot, in the order in which the deliveries go.
#[utoipa::path(get, path = "/queues/{target}", params(("target" = String, Path), OfPartner, Paging),
    responses((status = 200, description = "One page", body = List<QueueEntry>)))]
pub(crate) async fn get_queue(
    State(app): Shared,
    Path(target): Path<String>,
    mut arguments: Arguments,
) -> Result<Json<List<QueueEntry>>, Problem> {
    let OfPartner { partner } = arguments.take()?;
    let paging: Paging = arguments.finish()?;
    let (cursor, limit) = (paging.cursor::<Cursor>()?, paging.limit()?);
    let queues: Vec<_> = reports(&app.hub).await?.into_iter().map(|report| report.queue).collect();
    if !queues.iter().any(|queue| queue.target == target) {
        let names: std::collections::BTreeSet<_> =
            queues.iter().map(|queue| &queue.target).collect();
        return Err(Problem::not_found(format_args!(
            "there is no target `{target}`; the choices are {}",
            choices(names)
        )));
    }
    let mut rows = Vec::new();
    for queue in queues {
        let is_wanted = queue.target == target
            && partner.as_ref().is_none_or(|partner| queue.partner == partner)
            && cursor.as_ref().is_none_or(|cursor| queue.partner >= cursor.0);
        if is_wanted && rows.len() <= limit {
            let after =
                cursor.as_ref().filter(|cursor| cursor.0 == queue.partner).map(|cursor| cursor.1);
            let more = app.hub.snapshot(queue.clone(), after, limit + 1 - rows.len()).await?;
            rows.extend(more.into_iter().map(|row| (queue.partner.clone(), row)));
        }
    }
    let last = rows.get(limit - 1).filter(|_| rows.len() > limit);
    let next_cursor =
        last.map(|(partner, row)| format!("{}.{}.{partner}", row.place.ticket, row.place.message));
    let items = rows.into_iter().take(limit).map(|(partner, row)| QueueEntry::new(&partner, row));
    Ok(Json(List { items: items.collect(), next_cursor }))
}
