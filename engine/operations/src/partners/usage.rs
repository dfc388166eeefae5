//! How much of the store each partner takes, and what a shorter retention would free.

use std::collections::BTreeMap;
use std::sync::Arc;

use consign_answers::{List, Time, Usage};
use consign_model::{Content, Direction};
use consign_search::{Filter, ListedMessage, Names};

use crate::Operations;
use crate::error::Error;
use crate::paging::Paging;

/// One answer covers `limit` times so many messages, so that none holds the catalog for long.
const PAGES_PER_ANSWER: usize = 100;

fn add_message(
    usage: &mut Usage,
    ListedMessage { facts, summary, .. }: &ListedMessage,
    before: Option<Time>,
) {
    // The small body of a plain message is also its document, and is stored once.
    let mut contents: Vec<_> = facts.contents().collect();
    contents.dedup();
    let bytes: u64 = contents.into_iter().map(Content::len).sum();
    usage.messages += 1;
    usage.bytes += bytes;
    if summary.may_expire && before.is_some_and(|before| summary.modified_at < before.0) {
        usage.expiring_messages += 1;
        usage.expiring_bytes += bytes;
    }
}

/// Stored messages by partner. Each answer sums up the next 100 times `limit` messages, so add the
/// answers until `next_cursor` is null.
pub async fn list_usage(
    ops: &Arc<Operations>,
    before: Option<Time>,
    paging: Paging,
) -> Result<List<Usage>, Error> {
    let first = paging.cursor()?;
    let limit = paging.limit()?;
    let config = ops.hub.config();
    let partners = Names::from_iter(ops.scope.partners(&config).map(|it| it.name.clone()));
    ops.search
        .query(move |index| {
            let (mut sums, mut cursor) = (BTreeMap::<_, Usage>::new(), first);
            for _ in 0..PAGES_PER_ANSWER {
                let page = index.list(&Filter::default(), cursor, limit)?;
                for entry in &page.entries {
                    let name = match entry.facts.direction {
                        Direction::Inbound => &entry.facts.from,
                        Direction::Outbound => &entry.facts.to,
                    };
                    let partner = partners.contains(name).then(|| name.clone());
                    add_message(sums.entry(partner).or_default(), entry, before);
                }
                cursor = page.next;
                if cursor.is_none() {
                    break;
                }
            }
            let items =
                sums.into_iter().map(|(name, sum)| Usage { partner: name.map(Into::into), ..sum });
            Ok(List { items: items.collect(), next_cursor: cursor.map(|it| it.to_string()) })
        })
        .await
}
