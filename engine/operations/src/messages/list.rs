//! The list of messages, and the counts.

use std::sync::Arc;

use consign_answers::{List, Message, Summary};

use super::filter::MessageFilter;
use super::view::show_listed_message;
use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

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

/// How many messages there are in each status.
pub async fn get_summary(ops: &Arc<Operations>) -> Result<Summary, Error> {
    let mut summary = Summary::default();
    for count in ops.search.query(|index| index.counts()).await? {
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
