//! What is in one target's queues.

use std::ops::ControlFlow;
use std::str::FromStr;
use std::sync::Arc;

use consign_answers::{DeliveryId, DeliveryState, List, MessageId, QueueEntry, Time, choices};
use consign_hub::{Hub, QueueCount, QueuePosition, SnapshotRow, Transmission};
use consign_model::{Facts, QueueKey, SmolStr, Ticket};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::within_scope::{known_queues, visit_rows};
use crate::Operations;
use crate::error::Error;
use crate::messages::allowed::{allowed_actions, read_all};
use crate::messages::detail::wait_reason;
use crate::paging::Paging;

fn show_row(ops: &Operations, queue: &QueueKey, row: SnapshotRow) -> QueueEntry {
    let QueuePosition { ticket, message } = row.position;
    QueueEntry {
        // A queue that hands out no tickets goes by the time in the ID.
        sequence: ticket.map_or(message.stamp, Ticket::get),
        message_id: MessageId(message),
        delivery_id: row.delivery.map(DeliveryId),
        partner: queue.partner().map(ToString::to_string),
        group: row.group.into(),
        produced_at: Time(message.time()),
        consuming: row.is_consuming,
        transmission_state: match row.transmission {
            Transmission::Committing => "committing",
            Transmission::PendingSend => "pending_send",
            Transmission::PendingAcknowledgement => "pending_acknowledgement",
        }
        .into(),
        wait: wait_reason(ops, queue, row.wait_reason),
        file_name: None,
        state: None,
        last_error: None,
        holder: Default::default(),
        actions: Vec::new(),
    }
}

fn add_delivery(
    entry: &mut QueueEntry,
    hub: &Hub,
    (state, facts): (consign_model::State, Facts),
) -> Option<()> {
    let DeliveryId(id) = entry.delivery_id?;
    let delivery = state.deliveries.get(usize::from(id.index))?;
    entry.file_name = facts.file_name().map(str::to_owned);
    entry.state = Some(DeliveryState(delivery.state));
    entry.last_error = delivery.last_error.as_ref().map(|fault| fault.to_string());
    entry.holder = delivery.into();
    entry.actions = allowed_actions(hub, id.message, &state, &facts, Some(id.index));
    Some(())
}

/// A partner's name, if the queue has one, and a position in that queue.
struct QueueCursor(Option<SmolStr>, QueuePosition);

impl FromStr for QueueCursor {
    type Err = ();
    fn from_str(text: &str) -> Result<QueueCursor, ()> {
        let [ticket, message, partner] = text.splitn(3, '.').collect::<Vec<_>>()[..] else {
            return Err(());
        };
        let position = QueuePosition {
            ticket: Ticket::new(ticket.parse().map_err(drop)?),
            message: message.parse().map_err(drop)?,
        };
        Ok(QueueCursor((!partner.is_empty()).then(|| partner.into()), position))
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SnapshotFilter {
    /// Only this partner's queue. Without it, an AS2 sender's queues come one after another.
    pub partner: Option<String>,
    /// Only the deliveries that this field of the queue counts.
    #[param(inline)]
    pub counted_in: Option<CountedIn>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CountedIn {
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
pub async fn get_queue(
    ops: &Arc<Operations>,
    target: String,
    filter: SnapshotFilter,
    paging: Paging,
) -> Result<List<QueueEntry>, Error> {
    let SnapshotFilter { partner, counted_in } = filter;
    let counted_in = counted_in.map(QueueCount::from);
    let cursor = paging.cursor::<QueueCursor>()?;
    let limit = paging.limit()?;
    let queues: Vec<_> = known_queues(ops).await?.into_iter().map(|report| report.queue).collect();
    if !queues.iter().any(|queue| queue.is_of(&target)) {
        let names: std::collections::BTreeSet<_> =
            queues.iter().filter_map(|queue| queue.target()).collect();
        return Err(Error::not_found(format_args!(
            "there is no target `{target}`; the choices are {}",
            choices(names)
        )));
    }
    let mut rows = Vec::new();
    for queue in queues {
        let is_wanted = queue.is_of(&target)
            && partner
                .as_ref()
                .is_none_or(|partner| queue.partner().is_some_and(|it| it == partner))
            && cursor.as_ref().is_none_or(|cursor| queue.partner() >= cursor.0.as_ref());
        if is_wanted && rows.len() <= limit {
            let after = cursor
                .as_ref()
                .filter(|cursor| cursor.0.as_ref() == queue.partner())
                .map(|cursor| cursor.1);
            let add = |row| {
                rows.push((queue.clone(), row));
                if rows.len() <= limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            visit_rows(ops, &queue, after, counted_in, add).await?;
        }
    }
    let last = rows.get(limit - 1).filter(|_| rows.len() > limit);
    let next_cursor = last.map(|(queue, row)| {
        let partner = queue.partner().map_or("", SmolStr::as_str);
        let QueuePosition { ticket, message } = row.position;
        format!("{}.{message}.{partner}", ticket.map_or(0, Ticket::get))
    });
    let items = rows.into_iter().take(limit).map(|(queue, row)| show_row(ops, &queue, row));
    let mut items: Vec<_> = items.collect();
    let ids: Vec<_> = items.iter().map(|entry| entry.message_id.0).collect();
    for (entry, message) in items.iter_mut().zip(read_all(&ops.hub, &ids).await?) {
        if let Some(message) = message {
            add_delivery(entry, &ops.hub, message);
        }
    }
    Ok(List { items, next_cursor })
}
