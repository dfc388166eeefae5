//! The list of messages, and the counts.

use std::sync::Arc;

use consign_answers::{AckCounts, List, Message, Summary};
use consign_model::{AlertKind, Time};
use consign_search::{AckCheck, Search, SearchError};

use super::filter::MessageFilter;
use super::view::show_listed_message;
use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

/// The console asks every second, and each one that is counted is read.
const PENDING_COUNTED_MAX: usize = 10_000;

/// Messages, newest first.
pub async fn list_messages(
    ops: &Arc<Operations>,
    filter: MessageFilter,
    paging: Paging,
) -> Result<List<Message>, Error> {
    let filter = filter.checked()?;
    let cursor = paging.cursor()?;
    let limit = paging.limit()?;
    ops.search
        .query(move |index| {
            let page = index.list(&filter, cursor, limit)?;
            let items = page.entries.iter().map(show_listed_message).collect();
            Ok(List { items, next_cursor: page.next.map(|cursor| cursor.to_string()) })
        })
        .await
}

fn count_acks(index: &dyn Search) -> Result<AckCounts, SearchError> {
    // The checks at time zero are those of acknowledgements themselves.
    let first_wait = AckCheck { at: Time(1), ..AckCheck::default() };
    Ok(AckCounts {
        pending: index.ack_checks(first_wait, PENDING_COUNTED_MAX)?.len() as u64,
        overdue: index.open_alerts(AlertKind::AckOverdue)?,
        rejected: index.open_alerts(AlertKind::AckRejected)?,
    })
}

/// How many messages there are in each status.
pub async fn get_summary(ops: &Arc<Operations>) -> Result<Summary, Error> {
    let (counts, acks) =
        ops.search.query(|index| Ok((index.counts()?, count_acks(index)?))).await?;
    let mut summary = Summary { acks, ..Summary::default() };
    for count in counts {
        let of_direction = summary.directions.entry(count.direction.to_string()).or_default();
        of_direction.insert(count.status.to_string(), count.messages);
        *summary.statuses.entry(count.status.to_string()).or_default() += count.messages;
        *summary.needs_attention_by_status.entry(count.status.to_string()).or_default() +=
            count.needing_attention;
        summary.needs_attention += count.needing_attention;
        summary.total += count.messages;
    }
    Ok(summary)
}
