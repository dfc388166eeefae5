//! Claiming from a mailbox target, and waiting until it has something.
//!
//! A claim that waits holds nothing in the engine. The mailbox's gate announces a delivery, which
//! wakes one of them to ask again. [`Engine::settle`](crate::Engine::settle) ends the leases.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use consign_core::{ClaimRequest, LeasedDelivery, QueuePosition, Rejection};
use consign_model::{QueueKey, SmolStr, Stage};
use event_listener::Event;
use futures_lite::FutureExt;

use crate::error::HubError;
use crate::hub::Hub;

/// Nobody can move or discard a delivery while its lease runs.
const LEASE: RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_hours(12);
/// Over all mailboxes. Each keeps one of the API's connections.
const WAITING_CLAIMS_MAX: usize = 256;

/// The error follows the setting's or the parameter's name in a sentence.
pub fn check_lease(lease: Duration) -> Result<(), String> {
    let [least, most] = [LEASE.start(), LEASE.end()].map(|it| humantime::format_duration(*it));
    LEASE.contains(&lease).then_some(()).ok_or_else(|| format!("must be from {least} to {most}"))
}

#[derive(Clone)]
pub struct MailboxClaim {
    pub target: SmolStr,
    /// The user or token that claims.
    pub holder: SmolStr,
    /// The most deliveries to claim.
    pub limit: usize,
    /// See [`ClaimRequest::only`]. Such a claim must not wait here: it would use up an announcement
    /// that is meant for another.
    pub only: Option<Arc<[QueuePosition]>>,
    /// In place of the mailbox's own. It must pass [`check_lease`].
    pub lease: Option<Duration>,
}

pub struct Claimed {
    /// The one that the mailbox delivers.
    pub stage: Stage,
    pub deliveries: Vec<LeasedDelivery>,
}

#[derive(Default)]
pub(crate) struct WaitingClaims {
    /// One for each target that has been a mailbox since the start.
    mailboxes: Mutex<BTreeMap<SmolStr, Arc<Announcements>>>,
    count: AtomicUsize,
}

#[derive(Default)]
struct Announcements {
    event: Event,
    /// Those with a delivery to claim, which the target has left from when it was an AS2 sender.
    partner_queues: Mutex<BTreeSet<QueueKey>>,
}

/// Counts a claim as waiting until it is dropped.
pub struct WaitingClaim<'a>(&'a AtomicUsize);

impl Drop for WaitingClaim<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl WaitingClaims {
    fn of(&self, target: &SmolStr) -> Arc<Announcements> {
        lock(&self.mailboxes).entry(target.clone()).or_default().clone()
    }

    fn enter(&self) -> Result<WaitingClaim<'_>, HubError> {
        let has_room = self.count.fetch_add(1, Relaxed) < WAITING_CLAIMS_MAX;
        has_room.then_some(WaitingClaim(&self.count)).ok_or_else(|| {
            HubError::Unavailable(format!(
                "{WAITING_CLAIMS_MAX} claims are waiting already; use fewer clients, each with a \
                 higher limit"
            ))
        })
    }

    /// For after a change of the configuration in force, which may end their wait.
    pub fn wake_all(&self) {
        lock(&self.mailboxes).values().for_each(|mailbox| _ = mailbox.event.notify(usize::MAX));
    }
}

impl Hub {
    /// For an engine, when a mailbox's gate has a delivery for the next claim.
    pub fn announce_claimable(&self, queue: QueueKey) {
        let Some(target) = queue.target() else { return };
        let mailbox = self.0.claims.of(target);
        if queue.partner().is_some() {
            lock(&mailbox.partner_queues).insert(queue);
        }
        mailbox.event.notify(1);
    }

    /// The claims that wait for a delivery now.
    pub fn waiting_claims(&self) -> usize {
        self.0.claims.count.load(Relaxed)
    }

    /// For a claim that waits elsewhere. It fails if too many wait already.
    pub fn begin_waiting_claim(&self) -> Result<WaitingClaim<'_>, HubError> {
        self.0.claims.enter()
    }

    /// Fails unless the target is a mailbox.
    pub fn check_mailbox(&self, target: &str) -> Result<(), HubError> {
        let config = self.config();
        let mailboxes =
            || config.targets.values().filter(|it| it.settings.mailbox_lease().is_some());
        if mailboxes().any(|mailbox| mailbox.name == target) {
            return Ok(());
        }
        let remedy = match Vec::from_iter(mailboxes().map(|it| it.name.as_str())).join(", ") {
            names if names.is_empty() => "add a target with type = \"mailbox\"".to_owned(),
            names => format!("there are: {names}"),
        };
        Err(Rejection::NotFound(format!("there is no mailbox {target:.100}; {remedy}")).into())
    }

    /// Claims the next deliveries of a mailbox, durably. While there are none it waits, until `wait`
    /// completes. That is polled only meanwhile, and never cuts a claim short.
    pub async fn claim_from_mailbox(
        &self,
        claim: &MailboxClaim,
        wait: Option<impl Future<Output = ()>>,
    ) -> Result<Claimed, HubError> {
        self.check_mailbox(&claim.target)?;
        let mailbox = self.0.claims.of(&claim.target);
        let (mut wait, mut waiting) = (pin!(wait), None);
        loop {
            // It listens first, so that nothing is missed between the claim and the wait.
            let announcement = mailbox.event.listen();
            let request = self.request_for(claim)?;
            let stage = request.stage;
            let deliveries = self.claim_now(&claim.target, &mailbox, request).await?;
            let Some(wait) = wait.as_mut().as_pin_mut().filter(|_| deliveries.is_empty()) else {
                return Ok(Claimed { stage, deliveries });
            };
            if waiting.is_none() {
                waiting = Some(self.0.claims.enter()?);
            }
            let is_over = async {
                wait.await;
                true
            };
            let is_announced = async {
                announcement.await;
                false
            };
            if is_over.or(is_announced).await {
                return Ok(Claimed { stage, deliveries });
            }
        }
    }

    fn request_for(&self, claim: &MailboxClaim) -> Result<ClaimRequest, HubError> {
        let (rules, name) = (self.rules(), &claim.target);
        let target = rules.config.targets.get(name);
        let Some((target, lease)) = target.and_then(|it| Some((it, it.settings.mailbox_lease()?)))
        else {
            return Err(Rejection::NotFound(format!("{name} is no longer a mailbox")).into());
        };
        if rules.is_draining {
            return Err(HubError::Stopping);
        }
        if !rules.should_target_run(target) {
            return Err(HubError::Unavailable(match rules.is_target_held(name) {
                true => format!("mailbox {name} is held since a restore; release it"),
                false => format!("mailbox {name} is stopped; start it"),
            }));
        }
        Ok(ClaimRequest {
            holder: claim.holder.clone(),
            limit: claim.limit,
            only: claim.only.clone(),
            lease: claim.lease.unwrap_or(lease),
            stage: target.settings.stage().into(),
            nonce: fastrand::u64(..),
        })
    }

    async fn claim_now(
        &self,
        target: &SmolStr,
        mailbox: &Announcements,
        request: ClaimRequest,
    ) -> Result<Vec<LeasedDelivery>, HubError> {
        // They are older than the mailbox's own. A gate that has more announces itself again.
        let announced = lock(&mailbox.partner_queues).clone();
        for queue in announced {
            lock(&mailbox.partner_queues).remove(&queue);
            let claimed = self.claim(queue.clone(), request.clone()).await;
            let claimed = claimed.inspect_err(|_| self.announce_claimable(queue))?;
            if !claimed.is_empty() {
                return Ok(claimed);
            }
        }
        self.claim(QueueKey::Target { target: target.clone(), partner: None }, request).await
    }
}
