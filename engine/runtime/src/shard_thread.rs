//! One shard's thread: its engine, and the tasks that keep that going.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::disk::ShardDisk;
use async_channel::Receiver;
use consign_connector::{AttemptError, Registry, Shard, Sources, Targets};
use consign_core::{Admission, ClaimedDelivery, ShardMessage, Submission};
use consign_hub::{Hub, HubError};
use consign_log::{Disk, LogError};
use consign_model::{Facts, Fault, MessageId, SmolStr, Time};
use consign_reactor::{pause, sleep, spawn};
use consign_shard::ShardEngine;
use futures_lite::FutureExt;
use tracing::Instrument;

use crate::content::LogStorage;
use crate::error::{hub_error, storage_error};
use crate::host::ShardHost;
use crate::housekeeping;
use crate::shared::Shared;

pub(crate) type Call = Box<dyn FnOnce(Rc<ShardThread>) + Send>;

/// The exit code after a failed write or sync of the log (EX_IOERR).
const EXIT_LOG_FAILED: i32 = 74;
/// Timers are looked at this often at least, in case the clock has been set.
const TICK_INTERVAL_MAX: Duration = Duration::from_secs(1);
/// Attempts that have been cancelled get this long to end.
const CANCEL_GRACE: Duration = Duration::from_millis(250);
/// A record that nobody waits for, such as a delivery's end, waits this long for others to join it.
const COMMIT_DELAY_MAX: Duration = Duration::from_millis(5);
/// The reactor runs after so many messages in a row.
const BURST_MAX: usize = 256;
/// After a commit, the admission's task wakes the connection's, and that writes the answer.
const TASKS_BEFORE_AN_ANSWER: usize = 2;

thread_local! {
    static CURRENT: OnceCell<Rc<ShardThread>> = const { OnceCell::new() };
}

pub(crate) struct ShardThread {
    pub engine: Rc<ShardEngine<ShardDisk, ShardHost>>,
    sources: Sources,
    targets: Targets,
    /// The attempts that their connectors have not ended yet.
    workers: Cell<usize>,
}

async fn wait_until(timeout: Duration, is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + timeout;
    while !is_done() && Instant::now() < deadline {
        sleep(Duration::from_millis(10)).await;
    }
}

impl ShardThread {
    /// Makes it the shard of this thread.
    pub fn new(engine: ShardEngine<ShardDisk, ShardHost>, registry: Registry) -> Rc<ShardThread> {
        let engine = Rc::new(engine);
        let host = engine.host();
        let shard = Shard::new(host.hub.clone(), host.shard, Box::new(LogStorage(engine.clone())));
        let sources = Sources::new(shard.clone(), registry.clone());
        let targets = Targets::new(shard, registry);
        let thread = Rc::new(ShardThread { engine, sources, targets, workers: Cell::new(0) });
        CURRENT.with(|current| current.get_or_init(|| thread).clone())
    }

    fn hub(&self) -> &Hub {
        &self.engine.host().hub
    }

    fn number(&self) -> usize {
        self.engine.host().shard
    }

    pub fn storage(&self) -> LogStorage {
        LogStorage(self.engine.clone())
    }

    /// Makes the call if this thread is that shard, and else gives it back.
    pub fn call_if_current(shared: &Arc<Shared>, number: usize, call: Call) -> Option<Call> {
        let is_it = |shard: &Rc<ShardThread>| {
            shard.number() == number && Arc::ptr_eq(&shard.engine.host().shared, shared)
        };
        match CURRENT.with(|current| current.get().cloned()).filter(is_it) {
            Some(shard) => call(shard),
            None => return Some(call),
        }
        None
    }

    /// Runs for as long as the process does.
    pub async fn run(
        self: Rc<Self>,
        calls: Receiver<Call>,
        messages: Receiver<Vec<ShardMessage>>,
        old_blobs: Vec<String>,
    ) {
        spawn(self.clone().commit());
        spawn(self.clone().receive_messages(messages));
        (0..self.hub().shards()).for_each(|peer| drop(spawn(self.clone().send_messages(peer))));
        spawn(self.clone().start_attempts());
        spawn(self.clone().tick());
        spawn(housekeeping::run(self.engine.clone()));
        spawn(self.clone().sweep_blobs(old_blobs));
        // Each call has a caller that waits for it, which bounds the tasks they start.
        while let Ok(call) = calls.recv().await {
            call(self.clone());
        }
    }

    pub async fn admit(&self, submission: Box<Submission>) -> Result<Admission, HubError> {
        let direction = submission.facts.direction;
        let intake = submission.intake;
        let admission = self.engine.admit(submission).await.map_err(hub_error)?;
        self.hub().metrics().count_intake(direction, intake, &admission, self.number());
        Ok(admission)
    }

    pub async fn wait_for_gates(&self) {
        while !self.engine.is_open() {
            sleep(Duration::from_millis(2)).await;
        }
    }

    pub async fn stop_outdated_services(&self) {
        self.engine.rules_changed();
        self.sources.stop_outdated().await;
    }

    pub async fn start_services(&self) -> Vec<(SmolStr, String)> {
        self.targets.follow(&self.hub().config());
        self.sources.start_missing().await
    }

    pub async fn end_attempts(&self, grace: Duration) {
        wait_until(grace, || self.engine.attempts_running() == 0).await;
        self.engine.cancel_attempts();
        self.targets.cancel_attempts();
        wait_until(CANCEL_GRACE, || self.workers.get() == 0).await;
    }

    async fn commit(self: Rc<Self>) {
        let metrics = self.hub().metrics();
        loop {
            self.engine.gathered().await;
            self.engine.commit_is_urgent().or(sleep(COMMIT_DELAY_MAX)).await;
            let started = Instant::now();
            let commit = self.engine.commit().await.unwrap_or_else(|error| self.die(&error));
            self.engine.host().shared.space.note_written(commit.bytes as u64);
            metrics.log_bytes.inc_by(commit.bytes as u64);
            if commit.changes > 0 {
                metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
                metrics.batch_changes.observe(commit.changes as f64);
            }
            // What the commit has released appends first, and so shares the next one.
            futures_lite::future::yield_now().await;
        }
    }

    /// After a failed sync, memory and disk no longer agree; only recovery can say what is stored.
    fn die(&self, error: &LogError) -> ! {
        eprintln!(
            "consign: shard {} must stop: {error}. All that was acknowledged is on disk; mend the \
             cause and start the hub again",
            self.number()
        );
        std::process::exit(EXIT_LOG_FAILED)
    }

    async fn receive_messages(self: Rc<Self>, messages: Receiver<Vec<ShardMessage>>) {
        while let Ok(batch) = messages.recv().await {
            for (count, message) in (1..).zip(batch) {
                if let Err(error) = self.engine.receive(message).await {
                    tracing::error!("a message that another waits for cannot be read: {error}");
                }
                if count % BURST_MAX == 0 {
                    pause().await;
                }
            }
        }
    }

    async fn send_messages(self: Rc<Self>, peer: usize) {
        let host = self.engine.host();
        while host.shared.peers[peer].send(host.outboxes[peer].take().await).await.is_ok() {}
    }

    async fn start_attempts(self: Rc<Self>) {
        loop {
            let attempts = self.engine.host().attempts.take().await;
            // The commit that released these has also released answers, for which senders wait.
            for _ in 0..TASKS_BEFORE_AN_ANSWER {
                futures_lite::future::yield_now().await;
            }
            for (claimed, facts) in attempts {
                let span =
                    tracing::debug_span!("attempt", message_id = %claimed.lease.delivery.message);
                spawn(self.clone().attempt(claimed, facts).instrument(span));
            }
        }
    }

    async fn attempt(self: Rc<Self>, claimed: ClaimedDelivery, facts: Option<Box<Facts>>) {
        let lease = claimed.lease;
        self.workers.update(|count| count + 1);
        let facts = match facts {
            Some(facts) => Ok(facts),
            None => Box::pin(self.read_facts(lease.delivery.message)).await.map(Box::new),
        };
        if let Some(report) = self.targets.attempt(claimed, facts).await {
            self.engine.finish(lease, report);
        }
        self.workers.update(|count| count - 1);
    }

    async fn read_facts(&self, id: MessageId) -> Result<Facts, AttemptError> {
        let gone = || AttemptError::temporary(Fault::new("storage_failed", "the message is gone"));
        let facts = self.engine.facts(id).await.map_err(storage_error);
        let facts = facts.map_err(AttemptError::from).and_then(|facts| facts.ok_or_else(gone));
        facts.map_err(|error| error.own_fault(true))
    }

    async fn tick(self: Rc<Self>) {
        let host = self.engine.host();
        loop {
            host.wake_at.set(Time(u64::MAX));
            self.engine.tick().await;
            let latest = Instant::now() + TICK_INTERVAL_MAX;
            loop {
                let wait = host.wake_at.get().since(Time::now()).min(latest - Instant::now());
                let is_due = async {
                    sleep(wait.max(Duration::from_micros(1))).await;
                    true
                };
                let is_earlier = async {
                    host.wake_changed.wait().await;
                    false
                };
                if is_due.or(is_earlier).await {
                    break;
                }
            }
        }
    }

    /// A crash can leave blobs that no record names.
    async fn sweep_blobs(self: Rc<Self>, names: Vec<String>) {
        for name in names {
            if let Err(error) = self.engine.sweep_blob(&name).await {
                tracing::error!(
                    "cannot tell whether {} is in use: {error}",
                    self.engine.blobs().path(&name)
                );
            }
            pause().await;
        }
    }
}
