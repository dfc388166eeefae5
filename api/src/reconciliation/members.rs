//! All that one finding, or one count of what waits, has counted.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use consign_log as log;
use consign_runtime::{Hub, HubError};
use serde::Serialize;
use utoipa::ToSchema;

use super::finding::id_of;
use super::report::{FINDINGS_MAX, duplicates_id};
use super::survey::{Survey, Wait};
use crate::app::{App, Shared};
use crate::arguments::{Arguments, List, Paging};
use crate::messages::allowed::read_all;
use crate::messages::view::Message;
use crate::problem::Problem;
use crate::values::{DeliveryId, MessageId, Time};

#[derive(Serialize, ToSchema)]
pub(crate) struct Member {
    id: MessageId,
    /// Null if it is counted as a whole.
    delivery_id: Option<DeliveryId>,
    created_at: Time,
    /// Null for a stored receipt, whose ID is good only for its payload.
    message: Option<Message>,
}

type Place = (log::MessageId, Option<u16>);

/// At least the first `limit` after a message, and all that belong to the last of those.
async fn waiting(
    hub: &Hub,
    wait: Wait,
    after: Option<log::MessageId>,
    limit: usize,
) -> Result<Vec<Place>, HubError> {
    let mut places = Vec::new();
    for shard in 0..hub.shards() {
        let (mut cursor, end) = (after, places.len() + limit);
        loop {
            let is_counted = move |state: &log::State| wait.members(state).next().is_some();
            let (found, next) = hub.unfinished(shard, cursor, is_counted).await?;
            for message in found {
                places.extend(wait.members(&message.state).map(|index| (message.id, index)));
            }
            cursor = next;
            if cursor.is_none() || places.len() > end {
                break;
            }
        }
    }
    Ok(places)
}

async fn of_finding(app: &Arc<App>, id: String) -> Result<Vec<Place>, Problem> {
    let findings = Survey::take(&app.hub).await?.findings;
    if let Some((_, members)) = findings.into_iter().find(|(cause, _)| id_of(cause) == id) {
        return Ok(members.messages.into_iter().map(|it| (it.id, it.delivery)).collect());
    }
    app.query(move |catalog| {
        let (_, sets) = catalog.duplicates(FINDINGS_MAX, 1)?;
        match sets.iter().find(|set| duplicates_id(set) == id) {
            Some(set) => Ok(catalog.all_of(set)?.into_iter().map(|id| (id, None)).collect()),
            None => Ok(Vec::new()),
        }
    })
    .await
}

/// The members of a finding, oldest first; none once it is repaired. In place of a finding's `id`,
/// give `messages_waiting`, `receipts_expected`, `receipts_unmatched` or `receipts_owed` for what
/// that has counted.
#[utoipa::path(get, path = "/reconciliation/{id}/members", params(("id" = String, Path), Paging),
    responses((status = 200, description = "One page", body = List<Member>)))]
pub(crate) async fn list_members(
    State(app): Shared,
    Path(id): Path<String>,
    arguments: Arguments,
) -> Result<Json<List<Member>>, Problem> {
    let paging: Paging = arguments.finish()?;
    let (after, limit) = (paging.cursor::<log::MessageId>()?, paging.limit()?);
    let mut places = match Wait::from_name(&id) {
        Some(wait) => waiting(&app.hub, wait, after, limit).await?,
        None => of_finding(&app, id).await?,
    };
    places.retain(|(id, _)| after.is_none_or(|after| *id > after));
    places.sort();
    // A page ends between two messages.
    let last = places.get(limit - 1).map(|(id, _)| *id);
    let end = places.partition_point(|(id, _)| last.is_none_or(|last| *id <= last));
    let next_cursor = last.filter(|_| end < places.len()).map(|id| id.to_string());
    places.truncate(end);

    let ids: Vec<_> = places.iter().map(|(id, _)| *id).collect();
    let found = places.into_iter().zip(read_all(&app.hub, &ids).await?);
    let items = found.filter_map(|((id, index), stored)| {
        let (state, facts) = stored?;
        Some(Member {
            id: MessageId(id),
            delivery_id: index.map(|index| DeliveryId(log::DeliveryId { message: id, index })),
            created_at: Time(id.time()),
            message: Message::of_state(id, &state, &facts),
        })
    });
    Ok(Json(List { items: items.collect(), next_cursor }))
}
