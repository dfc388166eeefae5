//! One seed's machine, configuration and surroundings.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use consign_core::{ClaimedDelivery, QueuePolicy, ResendPolicy, RetryPolicy};
use consign_log::{Follower, LogError, Spool, Watermark};
use consign_model::{Content, MessageId, QueueKey};
use futures_lite::future::block_on;

use super::Tally;
use super::applications::MAILBOX;
use super::model::Model;
use super::targets::Remote;
use crate::harness::{
    Cluster, Config, Crash, Executor, Layout, Outside, Signal, is_injected, secs,
};

pub const TARGETS: [&str; 6] = ["as2", "as2-b", "files", MAILBOX, "post", "spare"];

pub struct World {
    pub cluster: Rc<Cluster>,
    pub executor: Rc<Executor>,
    pub model: RefCell<Model>,
    pub remote: RefCell<Remote>,
    /// In a hundred, how often a target or the partner misbehaves.
    pub trouble: Cell<u64>,
    /// They feed the model, and see only what is really durable.
    auditors: Vec<RefCell<Follower>>,
    /// Where each shard's slow reader is.
    pub cursors: Vec<Cell<u64>>,
    /// The mailbox has something to claim.
    pub announced: Signal,
    is_verbose: bool,
}

fn random_policy(target: &str, executor: &Executor) -> QueuePolicy {
    let some = |chance, range| executor.percent(chance).then(|| executor.number(range));
    let retry = RetryPolicy {
        attempts: executor.number(1..6) as u32,
        interval: secs(executor.number(1..20)),
        backoff: 2.0,
        interval_max: secs(60),
        expiry: some(20, 30..600).map(secs),
    };
    QueuePolicy {
        is_running: true,
        is_paused: false,
        is_sequential: executor.percent(50),
        is_mailbox: target == MAILBOX,
        concurrency: executor.pick(&[Some(1), Some(2), None]),
        spacing: some(20, 1..3000).map(Duration::from_millis),
        awaiting_max: some(50, 1..4).map(|most| most as u32),
        high_threshold: some(20, 2..8).map(|high| high as u32),
        retry,
    }
}

impl World {
    pub fn new(seed: u64, is_verbose: bool) -> Rc<World> {
        let executor = Rc::new(Executor::new(seed));
        executor.lag_max.set(executor.pick(&[0, 5, 100, 1000]));
        let layout = Layout {
            shards: executor.number(1..4) as usize,
            segment_bytes: executor.pick(&[8 << 10, 24 << 10, 64 << 10]),
            checkpoint_bytes: executor.pick(&[16 << 10, 64 << 10, 1 << 20]),
            housekeeping_interval: secs(executor.number(2..20)),
        };
        let config = Config {
            pauses: Default::default(),
            targets: TARGETS.map(|name| (name, random_policy(name, &executor))).into(),
            profile: 0,
            receipt_timeout: (secs(90), "90s".into()),
            resend: executor
                .percent(50)
                .then(|| ResendPolicy { after: secs(executor.number(1..60)), times: 2 }),
            reminders: executor.number(1..4) as u32,
            retention: secs(executor.pick(&[30, 120, 600])),
            repeat_window: secs(executor.pick(&[60, 300, 3600])),
        };
        Rc::new(World {
            model: RefCell::new(Model::new(config.clone(), layout.shards)),
            cluster: Cluster::new(executor.clone(), layout, config),
            remote: RefCell::default(),
            trouble: Cell::new(executor.pick(&[0, 10, 30])),
            auditors: vec![RefCell::new(Follower::from_sequence(0)); layout.shards],
            cursors: vec![Cell::new(0); layout.shards],
            announced: Signal::default(),
            executor,
            is_verbose,
        })
    }

    pub fn close(&self) -> Tally {
        self.cluster.crash(Crash::Kill);
        (0..self.cluster.torn_tails.get()).for_each(|_| self.count("torn tail"));
        std::mem::take(&mut self.model.borrow_mut().tally)
    }

    pub fn count(&self, what: &'static str) {
        self.tell(format_args!("{what}"));
        self.model.borrow_mut().count(what);
    }

    pub fn tell(&self, story: std::fmt::Arguments) {
        if self.is_verbose {
            println!("{} {story}", self.executor.now());
        }
    }

    pub fn misbehaves(&self) -> bool {
        self.executor.percent(self.trouble.get())
    }

    /// Mostly a moment, and sometimes up to `longest`.
    pub fn some_time(&self, longest: Duration) -> Duration {
        let longest = longest.as_millis() as u64 / self.executor.pick(&[1, 10, 100, 10_000]);
        Duration::from_millis(self.executor.number(0..longest + 1))
    }

    /// `None` if the disk has failed.
    pub async fn spool(&self, id: MessageId, bytes: &[u8]) -> Option<Content> {
        let number = self.executor.number(0..u64::MAX);
        let mut spool = Spool::new(self.cluster.blobs.clone(), id, number);
        let spooled = async {
            spool.write(bytes).await?;
            spool.finish().await
        };
        spooled.await.inspect_err(|error: &LogError| assert!(is_injected(error), "{error}")).ok()
    }
}

impl Outside for World {
    fn start(self: Rc<Self>, attempt: ClaimedDelivery) {
        self.model.borrow_mut().start(&attempt);
        self.executor.spawn(self.clone().work(attempt));
    }

    fn announce_claimable(&self, _queue: QueueKey) {
        self.announced.raise();
    }

    fn advance(&self, shard: usize, durable: &Watermark) {
        let segments = Cluster::segments(self.cluster.logs[shard].durable_view(), shard);
        let mut auditor = self.auditors[shard].borrow_mut();
        assert!(auditor.sequence() <= durable.sequence(), "shard {shard} lost durable changes");
        while auditor.sequence() < durable.sequence() {
            let changes = block_on(auditor.read(&segments, durable, usize::MAX));
            for logged in changes.unwrap_or_else(|error| panic!("called durable, but {error}")) {
                let change = &logged.change;
                let lines = change.lines.iter().map(|line| line.text());
                if self.is_verbose {
                    let lines: Vec<_> = lines.collect();
                    self.tell(format_args!("{} {} {lines:?}", change.id, change.kind));
                }
                let remote = self.remote.borrow();
                self.model.borrow_mut().record(shard, logged, &remote, self.executor.now());
            }
        }
    }
}
