//! A delivery in a mailbox: an application claims it under a lease, and then settles it.
//!
//! The lease is the delivery's deadline. So it is stored, and belongs to no process or node.

use std::sync::Arc;
use std::time::Duration;

use consign_model::{
    Claim, ClaimEnd, Delivery, DeliveryId, DeliveryState, Event, Facts, Fault, LeaseId, SmolStr,
    Stage, State, Text, Time,
};

use super::{Draft, Rejection, conflict};
use crate::QueuePosition;

/// The code of the fault that an expired lease counts as.
pub const LEASE_EXPIRED: &str = "lease_expired";

#[derive(Debug, Clone)]
pub struct ClaimRequest {
    /// The user or token that claims.
    pub holder: SmolStr,
    /// The most deliveries to claim.
    pub limit: usize,
    /// If there are any, it takes only from these, and still within the queue's order and limits.
    pub only: Option<Arc<[QueuePosition]>>,
    pub lease: Duration,
    /// The one that the mailbox delivers.
    pub stage: Stage,
    /// See [`Claim::nonce`].
    pub nonce: u64,
}

/// A delivery that an application has claimed, with its message as the claim has left it.
#[derive(Debug, Clone)]
pub struct LeasedDelivery {
    pub lease: LeaseId,
    pub state: State,
    /// Small documents may be in memory already, so that their download needs no read.
    pub facts: Facts,
}

impl LeasedDelivery {
    pub fn delivery(&self) -> &Delivery {
        &self.state.deliveries[usize::from(self.lease.delivery.index)]
    }
}

/// What an application says of the deliveries that it holds.
#[derive(Debug, Clone)]
pub struct Settlement {
    /// The mailbox that the leases must be of.
    pub target: SmolStr,
    pub user: SmolStr,
    pub end: ClaimEnd,
    pub reason: Option<Text>,
}

impl Draft<'_> {
    /// `None` if the delivery is no longer ready, or fails since nothing could be downloaded.
    /// `facts` are the message's, or the reason why they cannot be read.
    pub fn claim_from_mailbox(
        &mut self,
        index: u16,
        request: &ClaimRequest,
        facts: Result<&Facts, &Fault>,
    ) -> Option<LeaseId> {
        // The target may have been stopped or changed since its gate chose the delivery.
        let policy = self.rules.queue(&self.queue(index));
        if !(policy.allows_claims() && self.is_ready(index)) {
            return None;
        }
        let fault = match facts {
            Ok(facts) if facts.stage(request.stage, 0).is_some() => None,
            Ok(facts) => Some(Fault::stage_missing(request.stage, &facts.source)),
            Err(fault) => Some(fault.clone()),
        };
        if let Some(fault) = fault {
            self.fail(index, fault);
            return None;
        }
        let ClaimRequest { holder, nonce, lease, .. } = request.clone();
        let (made_at, until) = (self.now, self.now + lease);
        let delivery = self.begin_attempt(index, Some(until));
        delivery.may_have_arrived = true;
        let progress = delivery.progress.get_or_insert_default();
        progress.claim = Some(Claim { holder: holder.clone(), nonce, made_at, end: None });
        progress.posting.is_refused = false;
        let attempt = delivery.attempts;
        self.user = Some(holder.clone());
        self.record_for(index, Event::Claimed { attempt, holder, until });
        Some(LeaseId { delivery: DeliveryId { message: self.id, index }, nonce })
    }

    /// Ends a lease. Repeating that succeeds and changes nothing, until the next claim.
    pub fn settle(&mut self, lease: LeaseId, settlement: &Settlement) -> Result<(), Rejection> {
        let Settlement { target, user, end, reason } = settlement;
        let index = lease.delivery.index;
        let delivery = self.state.deliveries.get(usize::from(index));
        let Some(delivery) = delivery.filter(|delivery| delivery.queue.is_of(target)) else {
            return conflict(format!("it is not a lease of mailbox {target}"));
        };
        let claim = delivery.claim().filter(|claim| claim.nonce == lease.nonce);
        let claim = claim.cloned().ok_or(Rejection::LeaseExpired)?;
        match claim.end {
            Some(earlier) if earlier == *end => return Ok(()),
            Some(earlier) => return conflict(format!("it has been {earlier} already")),
            None if delivery.lease_expires_at().is_some_and(|until| self.now < until) => {}
            None => return Err(Rejection::LeaseExpired),
        }
        self.user = Some(user.clone());
        match end {
            ClaimEnd::Acknowledged => self.deliver(index, format!("acknowledged by {user}").into()),
            ClaimEnd::Released => self.release(index),
            ClaimEnd::Failed => self.fail_for_application(index, reason.as_deref()),
        }
        if let Some(text) = reason.clone().filter(|_| *end != ClaimEnd::Failed) {
            self.record(Event::Reason { text });
        }
        let progress = self.delivery(index).progress.get_or_insert_default();
        progress.claim = Some(Claim { end: Some(*end), ..claim });
        Ok(())
    }

    /// Nothing has gone wrong, so it costs the delivery none of its budget.
    fn release(&mut self, index: u16) {
        self.enter(index, DeliveryState::Queued, None);
        self.delivery(index).budget_attempts += 1;
        self.record_for(index, Event::Released);
    }

    fn fail_for_application(&mut self, index: u16, reason: Option<&str>) {
        // So that Redeliver makes a new idempotency key, as after a server's refusal.
        self.delivery(index).progress.get_or_insert_default().posting.is_refused = true;
        let text = format!("the application refused it: {}", reason.unwrap_or("it gave no reason"));
        self.fail(index, Fault::new("application_refused", text));
    }

    /// A first expiry points at a client that has died, so another may have the delivery at once.
    /// Further ones point at the document, and back off, though never for longer than the lease.
    pub(super) fn expire_lease(&mut self, index: u16, deadline: Time) {
        self.mark_unanswered(index);
        let policy = self.rules.queue(&self.queue(index)).retry;
        let delivery = &self.state.deliveries[usize::from(index)];
        let (holder, made_at) =
            delivery.claim().map_or(("its holder", deadline), |it| (&it.holder, it.made_at));
        let text = format!(
            "the lease expired before {holder} settled it; check that application, or have it \
             claim fewer deliveries or a longer lease"
        );
        let used = delivery.attempts.saturating_sub(delivery.budget_attempts);
        let delay = match used {
            0 | 1 => Duration::ZERO,
            _ => policy.delay(used - 1, self.jitter(used)).min(deadline.since(made_at)),
        };
        self.retry_at(index, Fault::new(LEASE_EXPIRED, text), self.now + delay, used);
    }
}
