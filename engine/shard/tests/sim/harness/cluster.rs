//! One machine: its disk, and a hub of several shards that can crash and start again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use consign_core::IdGenerator;
use consign_log::Segments;
use consign_model::{Blob, MessageId, Time};
use consign_shard::{ShardEngine, ShardOptions};

use super::host::{self, Channel, SimHost};
use super::{Config, Drive, Executor, Outside, Process, SimDisk};

/// Longer than any call to a node takes.
const CALL_TIME_MAX: Duration = Duration::from_mins(10);

pub type SimNode = ShardEngine<SimDisk, SimHost>;

#[derive(Debug, Clone, Copy)]
pub struct Layout {
    pub shards: usize,
    pub segment_bytes: u32,
    pub checkpoint_bytes: u64,
    pub housekeeping_interval: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crash {
    /// What was written stays, synced or not.
    Kill,
    PowerLoss,
}

pub struct Cluster {
    pub executor: Rc<Executor>,
    pub drive: Rc<Drive>,
    pub layout: Layout,
    pub logs: Vec<SimDisk>,
    pub blobs: SimDisk,
    /// The hub stops, for the caller to crash it, after so many more steps.
    pub fuse: Cell<u64>,
    pub torn_tails: Cell<usize>,
    config: Rc<RefCell<Rc<Config>>>,
    process: RefCell<Option<Rc<Process>>>,
    nodes: RefCell<Vec<Option<Rc<SimNode>>>>,
}

impl Cluster {
    pub fn new(executor: Rc<Executor>, layout: Layout, config: Config) -> Rc<Cluster> {
        let drive = Rc::new(Drive::new(executor.clone()));
        let log = |shard| SimDisk::new(&drive, &format!("shard-{shard}"));
        Rc::new(Cluster {
            logs: (0..layout.shards).map(log).collect(),
            blobs: SimDisk::new(&drive, "blobs"),
            fuse: Cell::new(u64::MAX),
            torn_tails: Cell::default(),
            config: Rc::new(RefCell::new(Rc::new(config))),
            process: RefCell::default(),
            nodes: RefCell::new(vec![None; layout.shards]),
            executor,
            drive,
            layout,
        })
    }

    pub fn segments(disk: SimDisk, shard: usize) -> Segments<SimDisk> {
        Segments::new(disk, 0x5a17 + shard as u64)
    }

    /// Begins the recovery of every shard.
    pub fn start(self: &Rc<Self>, outside: Rc<dyn Outside>) {
        let shards = self.layout.shards;
        self.process.replace(Some(Rc::new(Process {
            executor: self.executor.clone(),
            config: self.config.clone(),
            outside,
            ids: IdGenerator::new((1, 2), self.executor.number(0..u64::MAX)),
            channels: (0..shards).map(|_| Channel::new(shards)).collect(),
            exit: Default::default(),
            is_backing_up: Cell::default(),
        })));
        for shard in 0..shards {
            let mut old_blobs = self.blobs.names();
            old_blobs.retain(|name| Blob::owner(name).unwrap().shard(shards) == shard);
            self.executor.spawn(self.clone().run_shard(shard, old_blobs));
        }
    }

    async fn run_shard(self: Rc<Self>, shard: usize, old_blobs: Vec<String>) {
        let Layout { shards, segment_bytes, checkpoint_bytes, housekeeping_interval } = self.layout;
        let options = ShardOptions { shard, shards, segment_bytes, checkpoint_bytes };
        let segments = Cluster::segments(self.logs[shard].clone(), shard);
        let host = SimHost { process: self.process(), shard };
        let (node, torn) =
            match ShardEngine::open(segments, self.blobs.clone(), host, options).await {
                Ok((node, torn)) => (Rc::new(node), torn),
                Err(error) => return drop(self.process().exit.set(error)),
            };
        self.torn_tails.set(self.torn_tails.get() + torn.len());
        self.nodes.borrow_mut()[shard] = Some(node.clone());
        self.executor.spawn(host::commit(node.clone()));
        self.executor.spawn(host::receive_notes(node.clone()));
        self.executor.spawn(host::tick(node.clone()));
        self.executor.spawn(host::run_housekeeping(node.clone(), housekeeping_interval));
        for name in old_blobs {
            node.sweep_blob(&name).await.unwrap();
        }
    }

    /// Also needed at the end, to free what the tasks hold.
    pub fn crash(&self, crash: Crash) {
        self.drive.is_detached.set(true);
        self.executor.clear();
        self.nodes.borrow_mut().fill(None);
        self.process.take();
        self.drive.is_detached.set(false);
        if crash == Crash::PowerLoss {
            self.logs.iter().chain([&self.blobs]).for_each(SimDisk::lose_power);
        }
    }

    pub fn process(&self) -> Rc<Process> {
        self.process.borrow().clone().unwrap()
    }

    pub fn has_recovered(&self) -> bool {
        self.nodes.borrow().iter().all(Option::is_some)
    }

    pub fn is_dead(&self) -> bool {
        let has_exited = |process: &Rc<Process>| process.exit.get().is_some();
        self.fuse.get() == 0 || self.process.borrow().as_ref().is_some_and(has_exited)
    }

    pub fn shard(&self, shard: usize) -> Rc<SimNode> {
        self.nodes.borrow()[shard].clone().unwrap()
    }

    pub fn node(&self, id: MessageId) -> Rc<SimNode> {
        self.shard(id.shard(self.layout.shards))
    }

    pub fn config(&self) -> Rc<Config> {
        self.config.borrow().clone()
    }

    pub fn configure(&self, change: impl FnOnce(&mut Config)) {
        change(Rc::make_mut(&mut self.config.borrow_mut()));
        self.nodes.borrow().iter().flatten().for_each(|node| node.rules_changed());
    }

    /// The hub looks at the clock every second, and so notices.
    pub fn shift_clock(&self, millis: i64) {
        self.executor.shift_clock(millis);
        self.process().channels.iter().for_each(|channel| channel.wake_by(Time(0)));
    }

    /// Messages with the same key have the same hash.
    pub fn new_id(&self, key: Option<u64>) -> MessageId {
        let key = key.map(|key| key.to_string());
        self.process().ids.next(self.executor.now().0 * 1000, key.as_deref())
    }

    pub fn new_id_beside(&self, original: MessageId) -> MessageId {
        self.process().ids.next_beside(self.executor.now().0 * 1000, original)
    }

    /// Runs until the condition holds, the time is over or the hub is dead. Says whether it holds.
    pub fn run_until(&self, duration: Duration, is_done: impl Fn() -> bool) -> bool {
        let until = self.executor.elapsed() + duration;
        while !is_done() {
            if self.is_dead() || !self.executor.step(until) {
                return false;
            }
            self.fuse.set(self.fuse.get() - 1);
        }
        true
    }

    pub fn run(&self, duration: Duration) {
        self.run_until(duration, || false);
    }

    pub fn block_on<T: 'static>(&self, call: impl Future<Output = T> + 'static) -> T {
        let result = Rc::new(RefCell::new(None));
        let slot = result.clone();
        self.executor.spawn(async move { drop(slot.replace(Some(call.await))) });
        self.run_until(CALL_TIME_MAX, || result.borrow().is_some());
        let exit = || self.process().exit.get().map(ToString::to_string);
        result.take().unwrap_or_else(|| panic!("a call was never answered; exit: {:?}", exit()))
    }
}
