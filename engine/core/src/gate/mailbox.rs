//! A mailbox's gate, which grants nothing until an application claims.
//!
//! A credit lasts only until its claim is stored. From then on the delivery counts against the
//! concurrency by being Delivering, which every node knows, also after a restart.

use consign_model::Time;

use super::WaitReason;
use super::queue::Gate;
use crate::shard_message::FromGate;
use crate::{QueuePolicy, QueuePosition};

/// The leases that a mailbox without a `concurrency` may have out. Their states are held unpacked.
pub(super) const LEASES_MAX: u32 = 100_000;

impl Gate {
    /// Every node of a cluster takes from the front, whoever's the delivery is. Two claims at the
    /// same moment then want the same deliveries, and do not together pass the queue's limits.
    fn next_to_claim(&self) -> Option<QueuePosition> {
        let backlog = &self.backlog;
        backlog
            .eligible
            .first()
            .into_iter()
            .chain(backlog.eligible_elsewhere.first())
            .min()
            .copied()
    }

    fn can_be_claimed(&self, position: &QueuePosition) -> bool {
        self.backlog.eligible.contains(position)
            || self.backlog.eligible_elsewhere.contains(position)
    }

    pub(super) fn take(
        &mut self,
        limit: usize,
        only: Option<&[QueuePosition]>,
        policy: &QueuePolicy,
        now: Time,
    ) -> Vec<QueuePosition> {
        self.has_announced = false;
        self.backlog.set_sequential(policy.is_sequential);
        let (mut taken, mut only) = (Vec::new(), only.map(|chosen| chosen.iter().copied()));
        while taken.len() < limit
            && self.limit(policy, now) == Some(WaitReason::Claim)
            && let Some(position) = match &mut only {
                Some(chosen) => chosen.find(|position| self.can_be_claimed(position)),
                None => self.next_to_claim(),
            }
        {
            self.give_credit(position, policy, now);
            taken.push(position);
        }
        taken
    }

    /// Says so when a delivery could be claimed. If that only waits for a time, returns the time.
    pub(super) fn announce(
        &mut self,
        policy: &QueuePolicy,
        now: Time,
        mut send: impl FnMut(FromGate),
    ) -> Option<Time> {
        // A mailbox has no other side, though its target may have had one under another type.
        self.breaker = Default::default();
        self.outage.forget_failures();
        let reason = self.next_to_claim().and_then(|_| self.limit(policy, now));
        let is_claimable = reason == Some(WaitReason::Claim);
        if !std::mem::replace(&mut self.has_announced, is_claimable) && is_claimable {
            send(FromGate::Claimable);
        }
        (reason == Some(WaitReason::Rate)).then(|| Time(self.next_start_micros(policy, now) / 1000))
    }
}
