//! The memory of one run of the hub, and the tasks that drive a node as the runtime does.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use consign_core::ChangeSummary;
use consign_core::{ClaimedDelivery, IdGenerator, Rules, ShardMessage};
use consign_log::{Mark, Watermark};
use consign_model::{Facts, MessageId, QueueKey, Time};
use consign_shard::Host;
use futures_lite::FutureExt;
use futures_lite::future::yield_now;

use super::executor::Signal;
use super::{Config, Executor, SimNode};

/// Stands in for the workers and the log's readers. It must not call a node.
pub trait Outside {
    fn start(self: Rc<Self>, attempt: ClaimedDelivery);
    fn announce_claimable(&self, _queue: QueueKey) {}
    fn advance(&self, _shard: usize, _durable: &Watermark) {}
}

#[derive(Default)]
pub struct Channel {
    /// One queue for each sender.
    notes: Vec<RefCell<VecDeque<ShardMessage>>>,
    has_notes: Signal,
    wake_at: Cell<Time>,
    wake_changed: Signal,
    pub durable: Watermark,
    pub is_keeping_house: Cell<bool>,
}

impl Channel {
    pub(super) fn new(shards: usize) -> Channel {
        Channel { notes: vec![RefCell::default(); shards], ..Channel::default() }
    }

    pub(super) fn wake_by(&self, time: Time) {
        if time < self.wake_at.get() {
            self.wake_at.set(time);
            self.wake_changed.raise();
        }
    }
}

pub struct Process {
    pub(super) executor: Rc<Executor>,
    pub(super) config: Rc<RefCell<Rc<Config>>>,
    pub(super) outside: Rc<dyn Outside>,
    pub(super) ids: IdGenerator,
    pub channels: Vec<Channel>,
    /// Why it has ended itself.
    pub exit: OnceCell<consign_log::LogError>,
    /// A backup holds retention back.
    pub is_backing_up: Cell<bool>,
}

pub struct SimHost {
    pub(super) process: Rc<Process>,
    pub(super) shard: usize,
}

impl SimHost {
    fn channel(&self) -> &Channel {
        &self.process.channels[self.shard]
    }
}

impl Host for SimHost {
    fn now(&self) -> Time {
        self.process.executor.now()
    }

    fn rules(&self) -> Rc<dyn Rules> {
        self.process.config.borrow().clone()
    }

    fn send(&self, shard: usize, note: ShardMessage) {
        let channel = &self.process.channels[shard];
        channel.notes[self.shard].borrow_mut().push_back(note);
        channel.has_notes.raise();
    }

    fn start(&self, attempt: ClaimedDelivery, _: Option<Box<Facts>>) {
        self.process.outside.clone().start(attempt);
    }

    fn announce_claimable(&self, queue: QueueKey) {
        self.process.outside.announce_claimable(queue);
    }

    fn wake_by(&self, time: Time) {
        self.channel().wake_by(time);
    }

    fn advance(&self, durable: Mark) {
        self.channel().durable.advance(durable);
        self.process.outside.advance(self.shard, &self.channel().durable);
    }

    fn recovered_up_to(&self, newest: MessageId) {
        self.process.ids.continue_after(newest);
    }

    fn observe(&self, _: ChangeSummary) {}

    async fn pause(&self) {
        self.process.executor.lag().await;
    }
}

pub(super) async fn commit(node: Rc<SimNode>) {
    loop {
        node.gathered().await;
        node.commit_is_urgent().or(node.host().process.executor.lag()).await;
        if let Err(error) = node.commit().await {
            return drop(node.host().process.exit.set(error));
        }
        yield_now().await;
    }
}

/// Each sender's notes keep their order; the seed picks among the senders.
pub(super) async fn receive_notes(node: Rc<SimNode>) {
    let (channel, executor) = (node.host().channel(), &node.host().process.executor);
    loop {
        let first = executor.number(0..channel.notes.len() as u64) as usize;
        let mut senders = channel.notes[first..].iter().chain(&channel.notes[..first]);
        match senders.find_map(|notes| notes.borrow_mut().pop_front()) {
            Some(note) => {
                executor.lag().await;
                node.receive(note).await.unwrap();
            }
            None => channel.has_notes.wait().await,
        }
    }
}

pub(super) async fn tick(node: Rc<SimNode>) {
    const NEVER: Time = Time(u64::MAX);
    let (channel, executor) = (node.host().channel(), &node.host().process.executor);
    loop {
        channel.wake_at.set(NEVER);
        node.tick().await;
        yield_now().await;
        while channel.wake_at.get() > executor.now() {
            let changed = channel.wake_changed.wait();
            match channel.wake_at.get() {
                NEVER => changed.await,
                time => changed.or(executor.sleep(time.since(executor.now()))).await,
            }
        }
    }
}

/// Only a fault that was put in may make it fail.
pub(super) async fn run_housekeeping(node: Rc<SimNode>, interval: Duration) {
    let (channel, process) = (node.host().channel(), &node.host().process);
    loop {
        process.executor.sleep(interval).await;
        channel.is_keeping_house.set(true);
        if let Err(error) = node.run_housekeeping(|| !process.is_backing_up.get()).await {
            assert!(super::is_injected(&error), "housekeeping failed: {error}");
        }
        channel.is_keeping_house.set(false);
    }
}
