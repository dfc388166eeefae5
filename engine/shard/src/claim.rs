//! Claims deliveries with credits, starts their attempts, and gives the credits back.

use std::time::Duration;

use consign_core::{
    ClaimedDelivery, Draft, Lease, QueuePosition, Reachability, ShardMessage, ToGate,
};
use consign_log::Disk;
use consign_model::{Facts, QueueKey};

use crate::commit::Output;
use crate::{Credit, Host, ShardEngine};

impl<D: Disk, H: Host> ShardEngine<D, H> {
    /// Claims those deliveries of a new message for which there is a spare credit. The draft must
    /// then be stored, and the claims started.
    pub(crate) fn claim_with_spare_credits(&self, draft: &mut Draft) -> Vec<ClaimedDelivery> {
        let mut claims = Vec::new();
        for index in 0..draft.state.deliveries.len() as u16 {
            let queue = &draft.state.deliveries[usize::from(index)].queue;
            // The gate may not have heard yet that the target is stopped.
            let policy = draft.rules.queue(queue);
            let has_credit = policy.allows_spare_credits()
                && draft.is_ready(index)
                && self.spare_credits.borrow().get(queue).is_some_and(|spare| spare.take());
            if let Some(claim) = has_credit.then(|| draft.claim(index, false)).flatten() {
                self.hold_credit(&claim, false, policy.concurrency.is_none());
                claims.push(claim);
            }
        }
        claims
    }

    pub(crate) fn start_all(&self, claims: Vec<ClaimedDelivery>, facts: Option<Box<Facts>>) {
        let facts = std::iter::repeat_n(facts, claims.len());
        for (claim, facts) in claims.into_iter().zip(facts) {
            self.emit(Output::Start(Box::new(claim), facts));
        }
    }

    pub(crate) fn claim_granted(&self, queue: QueueKey, position: QueuePosition, is_probe: bool) {
        let claim = self.edit_queued(&queue, position, |draft, index| {
            // The target may have been stopped or changed, or the partner paused, while the grant was on its way.
            draft.rules.queue(&queue).allows_attempts().then(|| draft.claim(index, is_probe))?
        });
        let Some(claim) = claim.flatten() else {
            return self.return_credit(queue, position);
        };
        self.hold_credit(&claim, is_probe, false);
        self.emit(Output::Start(Box::new(claim), None));
    }

    /// For a credit on which no attempt has started.
    pub(crate) fn return_credit(&self, queue: QueueKey, position: QueuePosition) {
        let release = ToGate::Release(position, Reachability::Unknown, Duration::ZERO);
        self.emit(Output::Send(ShardMessage::ToGate(queue, release)));
    }

    fn hold_credit(&self, claim: &ClaimedDelivery, is_probe: bool, is_plentiful: bool) {
        let ClaimedDelivery { lease, delivery, .. } = claim;
        let credit = Credit {
            queue: delivery.queue.clone(),
            position: QueuePosition { ticket: delivery.ticket, message: lease.delivery.message },
            is_probe,
            claimed_at: self.host.now(),
            is_plentiful,
        };
        self.running.borrow_mut().insert(*lease, credit);
    }

    /// The gate hears of it once the attempt's end is durable.
    pub(crate) fn release_credit(&self, lease: Lease, reach: Reachability) {
        if let Some(Credit { queue, position, claimed_at, .. }) =
            self.running.borrow_mut().remove(&lease)
        {
            let release = ToGate::Release(position, reach, self.host.now().since(claimed_at));
            self.emit(Output::Send(ShardMessage::ToGate(queue, release)));
        }
    }
}
