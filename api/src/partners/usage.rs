//! How much of the store each partner takes, and what a shorter retention would free.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use consign_catalog::{Entry, Filter};
use consign_log::{Content, Direction};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::app::Shared;
use crate::arguments::{Arguments, List, Paging};
use crate::problem::Problem;
use crate::values::Time;

/// One answer covers `limit` times so many messages, so that none holds the catalog for long.
const PAGES_PER_ANSWER: usize = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Cutoff {
    /// Finished messages that last changed before this time count as expiring.
    before: Option<Time>,
}

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Usage {
    /// Null for all names that are no partner's.
    partner: Option<String>,
    messages: u64,
    /// Of their stages. Histories, and the requests that we packed, come on top.
    bytes: u64,
    expiring_messages: u64,
    expiring_bytes: u64,
}

impl Usage {
    fn add(&mut self, Entry { facts, standing, .. }: &Entry, before: Option<Time>) {
        // The small body of a plain message is also its document, and is stored once.
        let mut contents: Vec<_> = facts.contents().collect();
        contents.dedup();
        let bytes: u64 = contents.into_iter().map(Content::len).sum();
        self.messages += 1;
        self.bytes += bytes;
        if standing.is_finished && before.is_some_and(|before| standing.modified_at < before.0) {
            self.expiring_messages += 1;
            self.expiring_bytes += bytes;
        }
    }
}

/// Stored messages by partner. Each answer sums up the next 100 times `limit` messages, so add the
/// answers until `next_cursor` is null.
#[utoipa::path(get, path = "/usage", params(Cutoff, Paging),
    responses((status = 200, description = "One share of the sums", body = List<Usage>)))]
pub(crate) async fn list_usage(
    State(app): Shared,
    mut arguments: Arguments,
) -> Result<Json<List<Usage>>, Problem> {
    let Cutoff { before } = arguments.take()?;
    let paging: Paging = arguments.finish()?;
    let (first, limit, config) = (paging.cursor()?, paging.limit()?, app.hub.config());
    app.query(move |catalog| {
        let (mut sums, mut cursor) = (BTreeMap::<_, Usage>::new(), first);
        for _ in 0..PAGES_PER_ANSWER {
            let page = catalog.list(&Filter::default(), cursor, limit)?;
            for entry in &page.entries {
                let name = match entry.facts.direction {
                    Direction::Inbound => &entry.facts.from,
                    Direction::Outbound => &entry.facts.to,
                };
                let partner = config.partners.contains_key(name).then(|| name.clone());
                sums.entry(partner).or_default().add(entry, before);
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        let items =
            sums.into_iter().map(|(name, sum)| Usage { partner: name.map(Into::into), ..sum });
        Ok(Json(List { items: items.collect(), next_cursor: cursor.map(|it| it.to_string()) }))
    })
    .await
}
