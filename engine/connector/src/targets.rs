//! Keeps one shard's targets open as they are configured, and runs attempts through them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_channel::{Receiver, Sender};
use async_lock::Semaphore;
use consign_config::{Config, Target};
use consign_core::{AUTOMATIC_CONCURRENCY_MIN, AttemptReport, ClaimedDelivery, Outcome, Rules};
use consign_model::{Facts, Fault, INLINE_BYTES_MAX, QueueKey, SmolStr, Time};
use consign_reactor::cpu;

use crate::attempt::Attempt;
use crate::attempt_error::AttemptError;
use crate::registry::{OpenTarget, Registry, unknown_kind};
use crate::shard::Shard;

/// An attempt that starts later than this shows that deliveries are falling behind.
const ATTEMPT_LAG_MAX: Duration = Duration::from_millis(250);

type Open = (Arc<Target>, Rc<dyn OpenTarget>);

pub struct Targets {
    shard: Rc<Shard>,
    registry: Registry,
    open: RefCell<BTreeMap<SmolStr, Open>>,
    /// For each queue that has had a large message.
    large_attempts: RefCell<BTreeMap<QueueKey, Rc<Semaphore>>>,
    /// Closing it cancels every attempt.
    cancellation: (Sender<()>, Receiver<()>),
}

impl Targets {
    pub fn new(shard: Rc<Shard>, registry: Registry) -> Targets {
        let cancellation = async_channel::bounded(1);
        Targets {
            shard,
            registry,
            open: RefCell::default(),
            large_attempts: RefCell::default(),
            cancellation,
        }
    }

    /// Opens the targets that are new or changed, and closes those that are gone.
    pub fn follow(&self, config: &Config) {
        self.open.borrow_mut().retain(|name, _| config.targets.contains_key(name));
        for target in config.targets.values() {
            self.connector(target);
        }
    }

    /// An attempt may see a new configuration before [`Targets::follow`] does.
    fn connector(&self, target: &Arc<Target>) -> Option<Rc<dyn OpenTarget>> {
        let mut open = self.open.borrow_mut();
        if let Some((known, connector)) = open.get_mut(&target.name)
            && (Arc::ptr_eq(known, target) || known == target)
        {
            known.clone_from(target);
            return Some(connector.clone());
        }
        let connector = self.registry.targets.get(target.settings.kind())?(&self.shard, target)?;
        open.insert(target.name.clone(), (target.clone(), connector.clone()));
        Some(connector)
    }

    /// For when the hub stops. See [`Attempt::cancelled`].
    pub fn cancel_attempts(&self) {
        self.cancellation.0.close();
    }

    /// `facts` is what the engine has read of the message. Returns `None` for an attempt that was
    /// cancelled before it could deliver: the next start treats it as interrupted.
    pub async fn attempt(
        &self,
        claimed: ClaimedDelivery,
        facts: Result<Box<Facts>, AttemptError>,
    ) -> Option<AttemptReport> {
        let queue = claimed.delivery.queue.clone();
        if Time::now().since(claimed.delivery.budget_since) > ATTEMPT_LAG_MAX {
            cpu::shorten_slices();
        }
        let report = match facts {
            Ok(facts) => self.run(claimed, facts).await.unwrap_or_else(Into::into),
            Err(error) => error.into(),
        };
        let trouble = match &report.outcome {
            Outcome::Transient { .. } if self.cancellation.0.is_closed() => return None,
            Outcome::Transient { fault, .. } => Some(fault.to_string()),
            _ => None,
        };
        self.shard.hub().report_queue_health(queue, trouble);
        Some(report)
    }

    /// Small messages can raise a queue's concurrency far, and a large one holds buffers and files.
    fn large_attempts_of(&self, queue: &QueueKey) -> Rc<Semaphore> {
        let new = || Rc::new(Semaphore::new(AUTOMATIC_CONCURRENCY_MIN as usize));
        self.large_attempts.borrow_mut().entry(queue.clone()).or_insert_with(new).clone()
    }

    async fn run(
        &self,
        claimed: ClaimedDelivery,
        facts: Box<Facts>,
    ) -> Result<AttemptReport, AttemptError> {
        let ClaimedDelivery { lease, delivery, group } = claimed;
        let rules = self.shard.hub().rules();
        let unavailable =
            |text| AttemptError::temporary(Fault::new("target_gone", text)).own_fault(true);
        let configured = |name| {
            let target = rules.config.targets.get(name);
            target.ok_or_else(|| unavailable(format!("target {name} is no longer configured")))
        };
        let target = delivery.target().map(configured).transpose()?;
        let is_large = facts.size() > INLINE_BYTES_MAX as u64;
        let limit = (is_large && target.is_some_and(|target| target.concurrency.is_none()))
            .then(|| self.large_attempts_of(&delivery.queue));
        let _permit = match &limit {
            Some(limit) => Some(limit.acquire().await),
            None => None,
        };
        let attempt = Attempt {
            shard: self.shard.clone(),
            config: rules.config.clone(),
            profile: target.map_or(0, |target| rules.profile(&target.name, &facts)),
            kind: target.map_or("receipt", |target| target.settings.kind()),
            cancellation: self.cancellation.1.clone(),
            lease,
            delivery,
            facts,
            group,
        };
        let unknown = || unavailable(unknown_kind(attempt.kind));
        match target {
            Some(target) => self.connector(target).ok_or_else(unknown)?.attempt(&attempt).await,
            None => self.registry.receipt_poster.ok_or_else(unknown)?(&attempt).await,
        }
    }
}
