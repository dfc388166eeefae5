//! Removes finished messages, and repeat keys whose window has ended.

use consign_model::{Attributes, Blob, Content, Facts, MessageId, Time};
use consign_search::StateSummary;
use tokio_postgres::types::ToSql;

use crate::database::Database;
use crate::error::DatabaseError;
use crate::id::{Id, millis};
use crate::index_rows::{IndexChange, Listing, word_rows};
use crate::messages::{Stored, select_stored};
use crate::record::encode_facts;

/// Every node's commits wait while so many are removed.
const PAGE_MESSAGES: i64 = 64;
const PAGE_KEYS: i64 = 2000;

impl Database {
    /// The next finished messages that last changed before a time and before a sequence number.
    pub async fn expired(
        &self,
        after: MessageId,
        before: Time,
        before_sequence: u64,
    ) -> Result<Vec<Stored>, DatabaseError> {
        let sql = select_stored!(
            "messages m WHERE id > $1 AND id < $2 AND is_finished AND modified_at < $3 AND head < $4
             ORDER BY id LIMIT $5"
        );
        let (newest, sequence) = (Id::first_at(before), before_sequence.cast_signed());
        let parameters: [&(dyn ToSql + Sync); 5] =
            [&Id(after), &newest, &millis(before), &sequence, &PAGE_MESSAGES];
        self.search(sql, &parameters).await?.iter().map(Stored::of).collect()
    }

    /// Removes all of them, or none if one has changed. Those that took a repeat key from
    /// `window_start` on leave what answers a repeat. Returns the blobs that are freed.
    pub async fn remove(
        &self,
        messages: &[Stored],
        window_start: Time,
    ) -> Result<Vec<Blob>, DatabaseError> {
        let (mut index, mut remains, mut blobs) = (IndexChange::default(), Vec::new(), Vec::new());
        for Stored { record, facts } in messages {
            let (id, state) = (record.change.id, &record.change.state);
            let summary = StateSummary::of(state).filter(|_| !record.is_gone());
            let listing = summary.as_ref().map(|summary| Listing { facts, summary });
            index.removed.extend(id, &word_rows(listing, record.bucket));
            index.count(listing.map(Listing::counted), -1);
            blobs.extend(facts.contents().chain(state.contents()).filter_map(Content::blob));
            remains.push(match state.holds_key && id.time() >= window_start {
                true => self.with_receipt(remains_of(facts)).await?.map(|it| encode_facts(&it)),
                false => None,
            });
        }
        let changes = || messages.iter().map(|it| &it.record.change);
        let ids = Vec::from_iter(changes().map(|change| Id(change.id)));
        let revisions = Vec::from_iter(changes().map(|it| it.state.revision.cast_signed()));
        let (own, index): ([&(dyn ToSql + Sync); 3], _) =
            ([&ids, &revisions, &remains], index.into_columns());
        let sql =
            "SELECT FROM remove($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
                   done WHERE done";
        let is_done =
            !self.search(sql, &[&own[..], &index.parameters()].concat()).await?.is_empty();
        blobs.dedup();
        Ok(if is_done { blobs } else { Vec::new() })
    }

    /// Says whether there may be more.
    pub async fn remove_repeat_keys(&self, window_start: Time) -> Result<bool, DatabaseError> {
        let sql = "DELETE FROM repeat_keys WHERE message < $1 AND key = ANY (ARRAY(
                       SELECT key FROM repeat_keys WHERE message < $1 ORDER BY message LIMIT $2
                       FOR UPDATE SKIP LOCKED)) RETURNING true";
        let removed = self.search(sql, &[&Id::first_at(window_start), &PAGE_KEYS]).await?;
        Ok(removed.len() as i64 == PAGE_KEYS)
    }
}

/// The key, the digests and the receipt.
fn remains_of(facts: &Facts) -> Facts {
    let mut remains = Facts {
        received: None,
        headers: None,
        trace: Vec::new(),
        identifiers: Attributes::default(),
        reference: None,
        ..facts.clone()
    };
    remains.parts.iter_mut().for_each(|part| part.content = Content::InMemory(Vec::new()));
    remains
}
