//! Claims and settles the deliveries of a mailbox. Any node does, since a lease names no session.

use std::sync::Arc;
use std::time::Duration;

use consign_core::{
    ClaimRequest, LeasedDelivery, QueuePosition, Reachability, Rejection, Settlement, ToGate,
};
use consign_hub::HubError;
use consign_model::{LeaseId, QueueKey};
use futures_util::future::join_all;

use crate::attempts::PAUSE_AFTER_ERROR;
use crate::edit::{Decision, Edit};
use crate::node::{Node, lock};
use crate::view::delivery_at;

/// How often one claim takes the next deliveries, after other nodes' claims got all it had taken.
const TRIES_MAX: usize = 8;
/// Lets the changes of one request, whose messages are read one by one, share a commit.
const GATHERING: Duration = Duration::from_millis(2);

impl Node {
    pub async fn claim(
        self: Arc<Self>,
        queue: QueueKey,
        request: ClaimRequest,
    ) -> Result<Vec<LeasedDelivery>, HubError> {
        for _ in 0..TRIES_MAX {
            let positions = self.change_view(|view| view.take(&queue, &request));
            if positions.is_empty() {
                break;
            }
            let claims = positions.iter().map(|&it| self.claim_one(&queue, it, &request));
            let (mut claimed, mut failure) = (Vec::new(), None);
            for result in join_all(claims).await {
                match result {
                    Ok(leased) => claimed.extend(leased),
                    Err(error) => failure = Some(error),
                }
            }
            // What has been claimed is handed over, whatever has become of the rest.
            if !claimed.is_empty() {
                return Ok(claimed);
            }
            failure.map_or(Ok(()), Err)?;
            self.catch_up_with_feed().await?;
        }
        Ok(Vec::new())
    }

    /// Also gives the credit back.
    async fn claim_one(
        self: &Arc<Self>,
        queue: &QueueKey,
        position: QueuePosition,
        request: &ClaimRequest,
    ) -> Result<Option<LeasedDelivery>, HubError> {
        let id = position.message;
        let edit = Edit { id, known: lock(&self.recent).take(id), delay: GATHERING };
        let edited = self.edit(edit, |it| Ok(claim(it, queue, position, request))).await;
        let (node, queue) = (self.clone(), queue.clone());
        let release = ToGate::Release(position, Reachability::Unknown, Duration::ZERO);
        let return_credit = move || node.change_view(|view| view.tell_gate(queue, release));
        if let Err(HubError::Storage(error)) = &edited {
            tracing::error!(message_id = %id, "it cannot be claimed: {error}");
            self.spawn(async move {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                return_credit();
            });
            return Ok(None);
        }
        return_credit();
        match edited {
            Ok(edited) if edited.value.is_some() => {
                // Settling it on this node then needs no read.
                lock(&self.recent).add(id, edited.known);
                Ok(edited.value)
            }
            Ok(_) | Err(HubError::Rejected(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn settle(
        self: Arc<Self>,
        leases: Vec<LeaseId>,
        settlement: Settlement,
    ) -> Result<Vec<(LeaseId, Result<(), Rejection>)>, HubError> {
        let results = join_all(leases.iter().map(|&it| self.settle_one(it, &settlement))).await;
        let with_lease = |(lease, result)| match result {
            Ok(()) => Ok((lease, Ok(()))),
            Err(HubError::Rejected(rejection)) => Ok((lease, Err(rejection))),
            Err(error) => Err(error),
        };
        leases.into_iter().zip(results).map(with_lease).collect()
    }

    async fn settle_one(&self, lease: LeaseId, settlement: &Settlement) -> Result<(), HubError> {
        let id = lease.delivery.message;
        let settle = |known| {
            self.edit(Edit { id, known, delay: GATHERING }, |it| it.draft.settle(lease, settlement))
        };
        let known = lock(&self.recent).take(id);
        let is_from_view = known.is_some();
        match settle(known).await {
            // The view may be behind, so only the stored message can refuse a caller.
            Err(HubError::Rejected(_)) if is_from_view => settle(None).await.map(drop),
            result => result.map(drop),
        }
    }
}

fn claim(
    decision: &mut Decision,
    queue: &QueueKey,
    position: QueuePosition,
    request: &ClaimRequest,
) -> Option<LeasedDelivery> {
    let draft = &mut decision.draft;
    let (index, facts) = (delivery_at(&draft.state, queue, position)?, draft.facts?);
    let lease = draft.claim_from_mailbox(index, request, Ok(facts))?;
    Some(LeasedDelivery { lease, state: draft.state_once_stored(), facts: facts.clone() })
}
