//! This node's attempts: the claim, what they store on the way, and their end.
//!
//! A claim names its session. Only once that session has ended can another node queue the delivery
//! again, and from then on nothing that the old attempt says is stored.

use std::sync::Arc;
use std::time::{Duration, Instant};

use consign_core::{
    AttemptReport, ClaimedDelivery, Lease, Preparation, QueuePosition, Reachability, Rejection,
    Rules, ToGate,
};
use consign_hub::{HubError, Session};
use consign_model::QueueKey;

use crate::edit::{Decision, Edit, Edited, KnownFacts};
use crate::node::{Node, lock};
use crate::placement::needs_lease;
use crate::view::{Grant, delivery_at};
use crate::writes::UNWATCHED_DELAY;

const RETRY: Duration = Duration::from_millis(250);
/// A delivery that cannot be read would otherwise be granted again at once.
pub(crate) const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(30);
/// See [`Node::delay_in`].
const DELAY_PER_ATTEMPT: Duration = Duration::from_micros(400);
const BUSY_DELAY_MAX: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub(crate) struct Credit {
    queue: QueueKey,
    position: QueuePosition,
    is_probe: bool,
    /// No delivery waited for it, and no setting makes it scarce.
    is_plentiful: bool,
}

impl Credit {
    pub fn spare(claim: &ClaimedDelivery, is_plentiful: bool) -> Credit {
        let position =
            QueuePosition { ticket: claim.delivery.ticket, message: claim.lease.delivery.message };
        Credit { queue: claim.delivery.queue.clone(), position, is_probe: false, is_plentiful }
    }
}

pub(crate) struct RunningAttempt {
    credit: Credit,
    session: Session,
    known: KnownFacts,
    started_at: Instant,
}

impl Decision<'_> {
    /// Whether the message still knows of this attempt.
    fn has_attempt(&self, lease: Lease, session: Session) -> bool {
        let delivery = self.draft.state.deliveries.get(usize::from(lease.delivery.index));
        self.attempts.contains(&(lease.delivery.index, session))
            && delivery.is_some_and(|delivery| delivery.lease == lease.number)
    }
}

impl Node {
    /// How long the changes of a queue's attempts may wait to share a commit. The more are under way,
    /// the less that costs, since an automatic concurrency makes up for it.
    fn delay_in(&self, queue: &QueueKey) -> Duration {
        let view = self.view();
        let load = view.gates.load(queue).filter(|_| !needs_lease(&view.placement.queue(queue)));
        (DELAY_PER_ATTEMPT * load.map_or(0, |it| it.running.saturating_sub(1))).min(BUSY_DELAY_MAX)
    }

    fn delay_for(&self, credit: &Credit, is_unwatched: bool) -> Duration {
        let least =
            if is_unwatched && credit.is_plentiful { UNWATCHED_DELAY } else { Duration::ZERO };
        self.delay_in(&credit.queue).max(least)
    }

    pub async fn claim_granted(self: Arc<Self>, Grant { queue, position, is_probe }: Grant) {
        let claim = |it: &mut Decision| {
            // The target may have been stopped, or the lease given up, since the grant.
            let index = delivery_at(&it.draft.state, &queue, position)
                .filter(|_| it.placement.may_attempt(&queue));
            let claim = index.and_then(|index| it.draft.claim(index, is_probe));
            if let Some(index) = index.filter(|_| claim.is_some()) {
                it.attempts.retain(|&(own, _)| own != index);
                it.attempts.push((index, it.session));
            }
            Ok(claim)
        };
        let known = lock(&self.recent).take(position.message);
        let edit = Edit { id: position.message, known, delay: self.delay_in(&queue) };
        let claimed = self.edit(edit, claim).await;
        let credit = Credit { queue, position, is_probe, is_plentiful: false };
        match claimed {
            Ok(Edited { value: Some(claim), session, known, .. }) => {
                return self.start_attempt(claim, credit, session, known);
            }
            // The gate would grant it again if it did not know what the database knows.
            Ok(_) | Err(HubError::Rejected(_)) if self.catch_up_with_feed().await.is_ok() => {}
            Ok(_) | Err(HubError::Rejected(_) | HubError::Unavailable(_)) => {
                tokio::time::sleep(RETRY).await
            }
            Err(error) => {
                tracing::error!(message_id = %position.message, "it cannot be claimed: {error}");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
        self.return_unused(credit);
    }

    pub fn return_unused(self: &Arc<Self>, credit: Credit) {
        self.release(credit, Reachability::Unknown, Duration::ZERO);
    }

    fn release(self: &Arc<Self>, credit: Credit, reach: Reachability, took: Duration) {
        self.change_view(|view| {
            view.tell_gate(credit.queue, ToGate::Release(credit.position, reach, took))
        });
        if reach == Reachability::Down {
            self.wake_heartbeat.notify_one();
        }
    }

    /// The claim is stored.
    pub fn start_attempt(
        self: &Arc<Self>,
        claim: ClaimedDelivery,
        credit: Credit,
        session: Session,
        known: KnownFacts,
    ) {
        let (node, lease, facts) = (self.clone(), claim.lease, known.facts.clone());
        lock(&self.running)
            .insert(lease, RunningAttempt { credit, session, known, started_at: Instant::now() });
        self.spawn(async move {
            let report = match node.wait_until_valid(session).await {
                true => node.shards.attempt(claim, facts).await,
                false => None,
            };
            node.finish(lease, report).await;
        });
    }

    /// Says whether the session lasts for a while yet. If not, it has ended.
    async fn wait_until_valid(&self, session: Session) -> bool {
        loop {
            {
                let membership = self.membership();
                if membership.session != session || membership.is_session_over {
                    return false;
                } else if membership.is_valid() {
                    return true;
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// Decides for an attempt until the database has answered.
    async fn edit_attempt(
        &self,
        lease: Lease,
        delay: impl FnOnce(&Credit) -> Duration,
        decide: impl Fn(&mut Decision, Session) -> Result<(), Rejection>,
    ) -> Result<(), HubError> {
        let of_attempt = |it: &RunningAttempt| (it.session, it.known.clone(), it.credit.clone());
        let found = lock(&self.running).get(&lease).map(of_attempt);
        let (session, known, credit) = found.ok_or(Rejection::LeaseExpired)?;
        let delay = delay(&credit);
        loop {
            let edit = Edit { id: lease.delivery.message, known: Some(known.clone()), delay };
            let edited = self.edit(edit, |it| {
                match it.has_attempt(lease, session) && it.session == session {
                    true => decide(it, session),
                    false => Err(Rejection::LeaseExpired),
                }
            });
            match edited.await {
                Err(HubError::Unavailable(_)) if self.wait_until_valid(session).await => {
                    tokio::time::sleep(RETRY).await;
                }
                Err(HubError::Unavailable(_)) => return Err(Rejection::LeaseExpired.into()),
                result => return result.map(drop),
            }
        }
    }

    /// With an error nothing is stored, so the worker may remove what it has prepared.
    pub async fn prepare(
        self: Arc<Self>,
        lease: Lease,
        preparation: Preparation,
    ) -> Result<(), HubError> {
        // A request is left out, since a person or a program may be waiting for the partner's answer.
        let is_unwatched = matches!(preparation, Preparation::Resume { .. });
        let delay = |credit: &Credit| self.delay_for(credit, is_unwatched);
        self.edit_attempt(lease, delay, |it, _| it.draft.prepare(lease, preparation.clone())).await
    }

    /// Without a report, the delivery is queued again when the session has ended.
    async fn finish(self: &Arc<Self>, lease: Lease, report: Option<AttemptReport>) {
        let of_attempt = |it: &RunningAttempt| (it.credit.is_probe, it.started_at);
        let Some((is_probe, started_at)) = lock(&self.running).get(&lease).map(of_attempt) else {
            return;
        };
        let took = started_at.elapsed();
        let reach = report.as_ref().map_or(Reachability::Unknown, AttemptReport::reachability);
        if let Some(report) = report {
            // However long a server of ours is away, no delivery may run out of attempts by it.
            let is_refunded = report.is_own_fault
                && !is_probe
                && *lock(&self.content_missed_at) >= Some(started_at);
            let delay = |credit: &Credit| self.delay_for(credit, reach == Reachability::Up);
            let finished = self.edit_attempt(lease, delay, |it, session| {
                if is_refunded {
                    it.draft.refund(lease);
                }
                it.draft.finish(lease, report.clone(), is_probe);
                it.attempts.retain(|&own| own != (lease.delivery.index, session));
                it.other_side = (reach != Reachability::Unknown)
                    .then_some((lease.delivery.index, reach == Reachability::Up));
                Ok(())
            });
            if let Err(error @ HubError::Storage(_)) = finished.await {
                let message_id = tracing::field::display(lease.delivery.message);
                tracing::error!(message_id, "an attempt's end is lost; restart this node: {error}");
            }
        }
        let ended = lock(&self.running).remove(&lease);
        ended.into_iter().for_each(|it| self.release(it.credit, reach, took));
    }

    /// Records that the node is about to stop with these attempts under way, so that they are not
    /// taken for the cause of a crash.
    pub async fn cancel_attempts(&self) {
        let leases = Vec::from_iter(lock(&self.running).keys().copied());
        let cancel = |lease| {
            self.edit_attempt(
                lease,
                |_| Duration::ZERO,
                move |it, _| {
                    it.draft.cancel(lease);
                    Ok(())
                },
            )
        };
        futures_util::future::join_all(leases.into_iter().map(cancel)).await;
    }
}
