//! Claims and settles the deliveries of a mailbox, many in one commit.
//!
//! A claim calls [`ShardEngine::take`] on the shard of the mailbox's gate, and then must call
//! [`ShardEngine::claim`] on the shard of each message, which gives the credits back.

use std::collections::BTreeMap;

use consign_core::{ClaimRequest, LeasedDelivery, QueuePosition, Rejection, Settlement};
use consign_log::{Disk, Location, LogError, ReadAhead};
use consign_model::{Content, Facts, Fault, LeaseId, MessageId, QueueKey, Stage};

use crate::{Host, ShardEngine, ShardError};

/// Other work runs after so many messages in a row.
const BURST_MAX: usize = 128;
/// One claim brings along at most so much of this shard's content.
const CONTENT_BYTES_MAX: u64 = 4 << 20;

/// Puts the documents that have been read anyway into the facts, for as long as there is `room`.
fn add_documents(facts: &mut Facts, stage: Stage, ahead: &ReadAhead, room: &mut u64) {
    let parts = facts.parts.iter_mut().filter(|_| stage == Stage::Unpacked);
    for content in parts.map(|part| &mut part.content) {
        if let Content::Inline { key, len } = *content
            && let Some(left) = room.checked_sub(len.into())
            && let Some(bytes) = ahead.content(key)
        {
            *content = Content::InMemory(bytes);
            *room = left;
        }
    }
}

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// The next deliveries of a mailbox whose gate is on this shard.
    pub fn take(&self, queue: &QueueKey, request: &ClaimRequest) -> Vec<QueuePosition> {
        self.with_gates(|gates, rules, now, replies| {
            gates.take(queue, request, rules, now, replies)
        })
    }

    /// Returns those that were still ready, once their claims are durable.
    pub async fn claim(
        &self,
        queue: &QueueKey,
        positions: &[QueuePosition],
        request: &ClaimRequest,
    ) -> Vec<LeasedDelivery> {
        let mut facts = self.read_facts_of(positions, request.stage).await;
        let mut claimed = Vec::new();
        for (number, burst) in positions.chunks(BURST_MAX).enumerate() {
            if number > 0 {
                self.host.pause().await;
            }
            self.wait_for_room().await;
            for &position in burst {
                let facts = facts.remove(&position.message);
                claimed.extend(facts.and_then(|it| self.claim_one(queue, position, request, it)));
                self.return_credit(queue.clone(), position);
            }
        }
        self.durable().await;
        claimed
    }

    fn claim_one(
        &self,
        queue: &QueueKey,
        position: QueuePosition,
        request: &ClaimRequest,
        facts: Result<Facts, Fault>,
    ) -> Option<LeasedDelivery> {
        let lease = self.edit_queued(queue, position, |draft, index| {
            draft.claim_from_mailbox(index, request, facts.as_ref())
        })??;
        let state = self.find_live(position.message)?.state;
        Some(LeasedDelivery { lease, state, facts: facts.ok()? })
    }

    /// Neighbours in a queue are mostly neighbours in the log, so one read serves many of them.
    async fn read_facts_of(
        &self,
        positions: &[QueuePosition],
        stage: Stage,
    ) -> BTreeMap<MessageId, Result<Facts, Fault>> {
        let locate = |it: &QueuePosition| {
            Some((it.message, self.table.borrow().live.get(&it.message)?.location))
        };
        let mut located: Vec<(MessageId, Location)> = positions.iter().filter_map(locate).collect();
        located.sort_unstable_by_key(|(_, location)| location.facts_at);
        let records: Vec<_> = located.iter().map(|(_, location)| location.facts_at).collect();
        let (mut found, mut room, mut next) = (BTreeMap::new(), CONTENT_BYTES_MAX, 0);
        while next < located.len() {
            let (ahead, count) =
                ReadAhead::of_first(self.journal.segments(), &records[next..]).await;
            for &(id, location) in &located[next..next + count] {
                let mut facts = match ahead.facts(location) {
                    Some(facts) => Some(Ok(facts)),
                    None => self.facts(id).await.map_err(unreadable).transpose(),
                };
                if let Some(Ok(facts)) = &mut facts {
                    add_documents(facts, stage, &ahead, &mut room);
                }
                found.extend(facts.map(|facts| (id, facts)));
            }
            next += count;
        }
        found
    }

    /// Returns what has become of each lease, once that is durable.
    pub async fn settle(
        &self,
        leases: &[LeaseId],
        settlement: &Settlement,
    ) -> Result<Vec<Result<(), Rejection>>, LogError> {
        let mut results = Vec::new();
        for (count, &lease) in (1..).zip(leases) {
            let id = lease.delivery.message;
            let settled = self
                .edit_with(id, id, false, &mut Vec::new(), |draft| draft.settle(lease, settlement))
                .await;
            results.push(match settled {
                Ok(()) => Ok(()),
                Err(ShardError::Rejected(rejection)) => Err(rejection),
                Err(ShardError::Store(error)) => return Err(error),
            });
            if count % BURST_MAX == 0 {
                self.host.pause().await;
            }
        }
        self.durable().await;
        Ok(results)
    }
}

fn unreadable(error: LogError) -> Fault {
    let is_damaged = matches!(error, LogError::Damaged { .. });
    Fault::new(if is_damaged { "storage_damaged" } else { "storage_failed" }, error)
}
