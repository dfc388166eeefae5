//! All that one finding, or one count of what waits, has counted.

use std::sync::Arc;

use consign_answers::{DeliveryId, List, MessageId, ReconciliationMember, Time};
use consign_hub::{Hub, HubError, UnfinishedCursor};
use consign_model as model;

use super::cause::id_of;
use super::report::{FINDINGS_MAX, duplicates_id};
use super::scan::{Scan, WaitingKind};
use crate::Operations;
use crate::error::Error;
use crate::messages::allowed::read_all;
use crate::messages::view::show_state;
use crate::paging::Paging;

/// A message, and one of its deliveries unless it is counted as a whole.
type MemberKey = (model::MessageId, Option<u16>);

/// At least the first `limit` after a message, and all that belong to the last of those.
async fn waiting(
    hub: &Hub,
    wait: WaitingKind,
    after: Option<model::MessageId>,
    limit: usize,
) -> Result<Vec<MemberKey>, HubError> {
    let mut keys = Vec::new();
    for partition in 0..hub.feed_end().sequences.len() {
        let mut cursor = Some(UnfinishedCursor { partition, after });
        let end = keys.len() + limit;
        while let Some(from) = cursor.filter(|it| it.partition == partition && keys.len() <= end) {
            let (found, next) = hub.unfinished(from).await?;
            for message in found {
                keys.extend(wait.members(&message.state).map(|index| (message.id, index)));
            }
            cursor = next;
        }
    }
    Ok(keys)
}

async fn of_finding(ops: &Arc<Operations>, id: String) -> Result<Vec<MemberKey>, Error> {
    let findings = Scan::take(&ops.hub).await?.findings;
    if let Some((_, members)) = findings.into_iter().find(|(cause, _)| id_of(cause) == id) {
        return Ok(members.messages.into_iter().map(|it| (it.id, it.delivery)).collect());
    }
    ops.search
        .query(move |index| {
            let (_, sets) = index.duplicates(FINDINGS_MAX, 1)?;
            match sets.iter().find(|set| duplicates_id(set) == id) {
                Some(set) => Ok(index.all_of(set)?.into_iter().map(|id| (id, None)).collect()),
                None => Ok(Vec::new()),
            }
        })
        .await
}

/// The members of a finding, oldest first; none once it is repaired. In place of a finding's `id`,
/// give `messages_waiting`, `receipts_expected`, `receipts_unmatched` or `receipts_owed` for what
/// that has counted.
pub async fn list_members(
    ops: &Arc<Operations>,
    id: String,
    paging: Paging,
) -> Result<List<ReconciliationMember>, Error> {
    let after = paging.cursor::<model::MessageId>()?;
    let limit = paging.limit()?;
    let mut keys = match WaitingKind::from_name(&id) {
        Some(wait) => waiting(&ops.hub, wait, after, limit).await?,
        None => of_finding(ops, id).await?,
    };
    keys.retain(|(id, _)| after.is_none_or(|after| *id > after));
    keys.sort();
    // A page ends between two messages.
    let last = keys.get(limit - 1).map(|(id, _)| *id);
    let end = keys.partition_point(|(id, _)| last.is_none_or(|last| *id <= last));
    let next_cursor = last.filter(|_| end < keys.len()).map(|id| id.to_string());
    keys.truncate(end);

    let ids: Vec<_> = keys.iter().map(|(id, _)| *id).collect();
    let found = keys.into_iter().zip(read_all(&ops.hub, &ids).await?);
    let items = found.filter_map(|((id, index), stored)| {
        let (state, facts) = stored?;
        Some(ReconciliationMember {
            id: MessageId(id),
            delivery_id: index.map(|index| DeliveryId(model::DeliveryId { message: id, index })),
            created_at: Time(id.time()),
            message: show_state(id, &state, &facts),
        })
    });
    Ok(List { items: items.collect(), next_cursor })
}
