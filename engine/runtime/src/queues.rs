//! Looking at the queues, from any thread.

use std::time::Duration;

use consign_core::{Hold, Place, QueueCount, QueueKey, QueueReport, SnapshotRow};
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
        self.recall_outages(&mut reports);
        Ok(reports)
    }

    /// Waits until every shard has told the gates of all its deliveries. Before that, the depths of
    /// the queues are too low.
    pub async fn wait_for_gates(&self) -> Result<(), HubError> {
        for shard in 0..self.shards() {
            self.on(shard, async |shard| {
                while !shard.node.is_open() {
                    glommio::timer::sleep(Duration::from_millis(2)).await;
                }
            })
            .await?;
        }
        Ok(())
    }

    /// A queue's deliveries in the order in which they go.
    pub async fn snapshot(
        &self,
        queue: QueueKey,
        after: Option<Place>,
        counted_in: Option<QueueCount>,
        limit: usize,
    ) -> Result<Vec<SnapshotRow>, HubError> {
        self.on(queue.home(self.shards()), async move |shard| {
            shard.node.snapshot(&queue, after, counted_in, limit)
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
