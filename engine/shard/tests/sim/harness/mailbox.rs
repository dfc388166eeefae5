//! An application's calls to a mailbox, spread over the shards as the runtime does.

use std::time::Duration;

use consign_core::{ClaimRequest, LeasedDelivery, Rejection, Settlement, gate_shard};
use consign_model::{ClaimEnd, LeaseId, Stage};

use super::{Cluster, Config};

impl Cluster {
    pub async fn claim(&self, target: &str, limit: usize, lease: Duration) -> Vec<LeasedDelivery> {
        let (queue, shards) = (Config::queue_of(target), self.layout.shards);
        let nonce = self.executor.number(0..u64::MAX);
        let request = ClaimRequest {
            holder: "app".into(),
            limit,
            only: None,
            lease,
            stage: Stage::Unpacked,
            nonce,
        };
        let positions = self.shard(gate_shard(&queue, shards)).take(&queue, &request);
        let mut claimed = Vec::new();
        for shard in 0..shards {
            let mut own = positions.clone();
            own.retain(|position| position.message.shard(shards) == shard);
            if !own.is_empty() {
                self.executor.lag().await;
                claimed.extend(self.shard(shard).claim(&queue, &own, &request).await);
            }
        }
        claimed.sort_by_key(|it| (it.delivery().ticket, it.lease.delivery));
        claimed
    }

    pub async fn settle(
        &self,
        target: &str,
        lease: LeaseId,
        end: ClaimEnd,
    ) -> Result<(), Rejection> {
        let settlement =
            Settlement { target: target.into(), user: "app".into(), end, reason: None };
        self.node(lease.delivery.message).settle(&[lease], &settlement).await.unwrap().remove(0)
    }
}
