//! What is in one target's queues.

use std::str::FromStr;

use axum::Json;
use axum::extract::{Path, State};
use consign_log::{Facts, SmolStr};
use consign_runtime::{Hub, Place, QueueCount, SnapshotRow, Transmission};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::reports;
use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::messages::allowed::{self, AllowedAction};
use crate::messages::detail::{Wait, unless_empty};
use crate::problem::{Problem, choices};
use crate::values::{DeliveryId, DeliveryState, MessageId, Time};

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
    /// This and the rest are null or empty while it is committing.
    file_name: Option<String>,
    state: Option<DeliveryState>,
    last_error: Option<String>,
    actions: Vec<AllowedAction>,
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
            file_name: None,
            state: None,
            last_error: None,
            actions: Vec::new(),
        }
    }

    fn describe(&mut self, hub: &Hub, (state, facts): (consign_log::State, Facts)) -> Option<()> {
        let DeliveryId(id) = self.delivery_id?;
        let delivery = state.deliveries.get(usize::from(id.index))?;
        self.file_name = facts.file_name().map(str::to_owned);
        self.state = Some(DeliveryState(delivery.state));
        self.last_error = delivery.last_error.as_ref().map(|fault| fault.text.clone());
        self.actions = allowed::on(hub, id.message, &state, &facts, Some(id.index));
        Some(())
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
pub(crate) struct SnapshotFilter {
    /// Only this partner's queue. Without it, an AS2 sender's queues come one after another.
    partner: Option<String>,
    /// Only the deliveries that this field of the queue counts.
    #[param(inline)]
    counted_in: Option<CountedIn>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum CountedIn {
    Depth,
    Delivering,
    Retrying,
    AwaitingReceipt,
    Failed,
}

impl From<CountedIn> for QueueCount {
    fn from(count: CountedIn) -> QueueCount {
        match count {
            CountedIn::Depth => QueueCount::Depth,
            CountedIn::Delivering => QueueCount::Delivering,
            CountedIn::Retrying => QueueCount::Retrying,
            CountedIn::AwaitingReceipt => QueueCount::AwaitingReceipt,
            CountedIn::Failed => QueueCount::Failed,
        }
    }
}

/// A queue's snapshot, in the order in which the deliveries go.
#[utoipa::path(get, path = "/queues/{target}", params(("target" = String, Path), SnapshotFilter, Paging),
    responses((status = 200, description = "One page", body = List<QueueEntry>)))]
pub(crate) async fn get_queue(
    State(app): Shared,
    Path(target): Path<String>,
    mut arguments: Arguments,
) -> Result<Json<List<QueueEntry>>, Problem> {
    let SnapshotFilter { partner, counted_in } = arguments.take()?;
    let counted_in = counted_in.map(QueueCount::from);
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
            let more =
                app.hub.snapshot(queue.clone(), after, counted_in, limit + 1 - rows.len()).await?;
            rows.extend(more.into_iter().map(|row| (queue.partner.clone(), row)));
        }
    }
    let last = rows.get(limit - 1).filter(|_| rows.len() > limit);
    let next_cursor =
        last.map(|(partner, row)| format!("{}.{}.{partner}", row.place.ticket, row.place.message));
    let items = rows.into_iter().take(limit).map(|(partner, row)| QueueEntry::new(&partner, row));
    let mut items: Vec<_> = items.collect();
    let ids: Vec<_> = items.iter().map(|entry| entry.message_id.0).collect();
    for (entry, message) in items.iter_mut().zip(allowed::read_all(&app.hub, &ids).await?) {
        message.and_then(|message| entry.describe(&app.hub, message));
    }
    Ok(Json(List { items, next_cursor }))
}
