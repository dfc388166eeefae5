//! Looking at the queues, from any thread.

use consign_core::{Hold, Place, QueueKey, QueueReport, SnapshotRow};
use consign_log::{Delivery, MessageId};

use crate::{Hub, HubError};

impl Hub {
    /// Each queue that has had a delivery since the start, by name. Those with an empty target hold
    /// the receipts that we owe.
    pub async fn queues(&self) -> Result<Vec<QueueReport>, HubError> {
        let mut reports = Vec::new();
        for shard in 0..self.shards() {
            reports.extend(self.on(shard, async |shard| shard.node.queues()).await?);
        }
        reports.sort_by(|a, b| a.queue.cmp(&b.queue));
        Ok(reports)
    }

    /// A queue's deliveries in the order in which they go.
    pub async fn snapshot(
        &self,
        queue: QueueKey,
        after: Option<Place>,
        limit: usize,
    ) -> Result<Vec<SnapshotRow>, HubError> {
        self.on(queue.home(self.shards()), async move |shard| {
            shard.node.snapshot(&queue, after, limit)
        })
        .await
    }

    /// What a delivery waits for, if anything.
    pub async fn hold(
        &self,
        message: MessageId,
        delivery: &Delivery,
    ) -> Result<Option<Hold>, HubError> {
        if delivery.is_finished() {
            return Ok(None);
        }
        let (queue, place) = (QueueKey::of(delivery), Place { ticket: delivery.ticket, message });
        self.on(queue.home(self.shards()), async move |shard| shard.node.hold(&queue, place)).await
    }
}
