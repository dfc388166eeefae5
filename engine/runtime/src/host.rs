//! The real world for a shard's engine: the clock, the other shards and the workers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use consign_core::{ChangeSummary, ClaimedDelivery, Rules, ShardMessage};
use consign_hub::{ActiveConfig, Hub};
use consign_log::Mark;
use consign_model::{Facts, MessageId, QueueKey, Time};
use consign_reactor::{Signal, pause};
use consign_shard::Host;

use crate::shared::Shared;

/// Hands items to another task on the same shard.
pub(crate) struct LocalQueue<T> {
    items: RefCell<Vec<T>>,
    signal: Signal,
}

impl<T> LocalQueue<T> {
    fn new() -> LocalQueue<T> {
        LocalQueue { items: RefCell::default(), signal: Signal::default() }
    }

    fn put(&self, item: T) {
        self.items.borrow_mut().push(item);
        self.signal.raise();
    }

    pub async fn take(&self) -> Vec<T> {
        self.signal.wait().await;
        self.items.take()
    }
}

pub(crate) struct ShardHost {
    pub hub: Hub,
    pub shared: Arc<Shared>,
    pub shard: usize,
    /// Messages for each shard. They are bounded by the deliveries, each of which has a few at most.
    pub outboxes: Vec<LocalQueue<ShardMessage>>,
    /// Bounded by the gates' credits.
    pub attempts: LocalQueue<(ClaimedDelivery, Option<Box<Facts>>)>,
    pub wake_at: Cell<Time>,
    pub wake_changed: Signal,
    /// A copy for this thread, so that no decision touches a count that other cores share.
    rules: RefCell<(Arc<ActiveConfig>, Rc<ActiveConfig>)>,
}

impl ShardHost {
    pub fn new(hub: Hub, shared: Arc<Shared>, shard: usize) -> ShardHost {
        let rules = hub.rules();
        ShardHost {
            outboxes: (0..hub.shards()).map(|_| LocalQueue::new()).collect(),
            attempts: LocalQueue::new(),
            wake_at: Cell::default(),
            wake_changed: Signal::default(),
            rules: RefCell::new((rules.clone(), Rc::new((*rules).clone()))),
            hub,
            shared,
            shard,
        }
    }
}

impl Host for ShardHost {
    fn now(&self) -> Time {
        Time::now()
    }

    fn rules(&self) -> Rc<dyn Rules> {
        let mut own = self.rules.borrow_mut();
        if !self.hub.has_rules(&own.0) {
            let current = self.hub.rules();
            *own = (current.clone(), Rc::new((*current).clone()));
        }
        own.1.clone()
    }

    fn send(&self, shard: usize, message: ShardMessage) {
        self.outboxes[shard].put(message);
    }

    fn start(&self, attempt: ClaimedDelivery, facts: Option<Box<Facts>>) {
        self.attempts.put((attempt, facts));
    }

    fn announce_claimable(&self, queue: QueueKey) {
        self.hub.announce_claimable(queue);
    }

    fn wake_by(&self, time: Time) {
        if time < self.wake_at.get() {
            self.wake_at.set(time);
            self.wake_changed.raise();
        }
    }

    fn advance(&self, durable: Mark) {
        self.shared.durable[self.shard].advance(durable);
    }

    fn recovered_up_to(&self, newest: MessageId) {
        self.shared.ids.continue_after(newest);
    }

    fn observe(&self, change: ChangeSummary) {
        self.hub.observe(&change);
    }

    async fn pause(&self) {
        pause().await;
    }
}
