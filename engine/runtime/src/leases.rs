//! Spreads a claim on a mailbox target, or the settling of its leases, over the shards concerned.

use std::collections::BTreeMap;

use consign_core::{
    ClaimRequest, LeasedDelivery, QueuePosition, Rejection, Settlement, gate_shard,
};
use consign_hub::HubError;
use consign_model::{LeaseId, MessageId, QueueKey};
use futures_util::future::{join_all, try_join_all};

use crate::channels::Channels;
use crate::error::hub_error;

impl Channels {
    fn by_shard<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        message: impl Fn(&T) -> MessageId,
    ) -> BTreeMap<usize, Vec<T>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for item in items {
            groups.entry(message(&item).shard(self.calls.len())).or_default().push(item);
        }
        groups
    }

    /// It runs on the gate's shard, so that the credits come back even if the caller leaves.
    pub async fn claim(
        &self,
        queue: QueueKey,
        request: ClaimRequest,
    ) -> Result<Vec<LeasedDelivery>, HubError> {
        let shards = self.clone();
        let claimed = self.on(gate_shard(&queue, self.calls.len()), async move |gate| {
            gate.wait_for_gates().await;
            let positions = gate.engine.take(&queue, &request);
            let claims =
                shards.by_shard(positions, |it| it.message).into_iter().map(|(at, own)| {
                    let (queue, request) = (queue.clone(), request.clone());
                    shards
                        .on(at, async move |shard| shard.engine.claim(&queue, &own, &request).await)
                });
            join_all(claims).await.into_iter().collect::<Result<Vec<_>, _>>()
        });
        let mut claimed: Vec<_> = claimed.await??.into_iter().flatten().collect();
        claimed.sort_by_cached_key(|it| QueuePosition {
            ticket: it.delivery().ticket,
            message: it.lease.delivery.message,
        });
        Ok(claimed)
    }

    pub async fn settle(
        &self,
        leases: Vec<LeaseId>,
        settlement: Settlement,
    ) -> Result<Vec<(LeaseId, Result<(), Rejection>)>, HubError> {
        let groups = self.by_shard(leases, |lease| lease.delivery.message);
        let calls = groups.into_iter().map(async |(at, own)| {
            let settlement = settlement.clone();
            let settled = self.on(at, async move |shard| {
                let results = shard.engine.settle(&own, &settlement).await;
                results.map(|results| own.into_iter().zip(results).collect::<Vec<_>>())
            });
            settled.await?.map_err(hub_error)
        });
        Ok(try_join_all(calls.collect::<Vec<_>>()).await?.into_iter().flatten().collect())
    }
}
