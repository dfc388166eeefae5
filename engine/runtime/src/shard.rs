//! One shard's thread: its node, and the tasks that keep that going.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_channel::Receiver;
use consign_core::{Node, Note};
use consign_log::{Disk, LogError, Time};
use consign_uring::UringDisk;
use futures_lite::FutureExt;
use glommio::timer::sleep;

use crate::host::{ShardHost, pause};
use crate::hub::Call;
use crate::sources::Sources;
use crate::turns::Turns;
use crate::{Connectors, Hub};

/// The exit code after a failed write or sync of the log (EX_IOERR).
const EXIT_LOG_FAILED: i32 = 74;
/// Timers are looked at this often at least, in case the clock has been set.
const TICK_INTERVAL_MAX: Duration = Duration::from_secs(1);
/// An attempt that starts later than this shows that deliveries are falling behind.
const ATTEMPT_LAG_MAX: Duration = Duration::from_millis(250);
/// The reactor runs after so many notes in a row.
const BURST_MAX: usize = 256;

thread_local! {
    static CURRENT: OnceCell<Rc<Shard>> = const { OnceCell::new() };
}

pub struct Shard {
    pub(crate) node: Node<UringDisk, ShardHost>,
    pub(crate) sources: Sources,
    turns: Turns,
}

fn spawn(task: impl Future<Output = ()> + 'static) {
    glommio::spawn_local(task).detach();
}

impl Shard {
    pub fn hub(&self) -> &Hub {
        &self.node.host().hub
    }

    pub fn number(&self) -> usize {
        self.node.host().shard
    }

    /// Runs CPU-bound work of a millisecond or two. Jobs take turns, and I/O runs between them.
    pub async fn compute<T>(&self, job: impl FnOnce() -> T) -> T {
        self.turns.wait().await;
        self.turns.charge(job)
    }

    /// For the last steps of a message that has just had a turn, so that it need not queue again.
    pub fn compute_on<T>(&self, job: impl FnOnce() -> T) -> T {
        self.turns.charge(job)
    }

    /// Makes the call if this thread is that shard, and else gives it back.
    pub(crate) fn call_here(hub: &Hub, number: usize, call: Call) -> Option<Call> {
        let is_it =
            |shard: &Rc<Shard>| shard.number() == number && Arc::ptr_eq(&shard.hub().0, &hub.0);
        match CURRENT.with(|current| current.get().cloned()).filter(is_it) {
            Some(shard) => call(shard),
            None => return Some(call),
        }
        None
    }

    pub(crate) fn new(node: Node<UringDisk, ShardHost>) -> Rc<Shard> {
        let shard = Rc::new(Shard { node, sources: Sources::default(), turns: Turns::default() });
        CURRENT.with(|current| current.get_or_init(|| shard.clone()).clone())
    }

    /// Runs for as long as the process does.
    pub(crate) async fn run(
        self: Rc<Self>,
        connectors: Rc<dyn Connectors>,
        calls: Receiver<Call>,
        notes: Receiver<Vec<Note>>,
        old_blobs: Vec<String>,
    ) {
        self.sources.set_connectors(connectors.clone());
        let shard = self.clone();
        spawn(async move { shard.turns.deal().await });
        spawn(self.clone().commit());
        spawn(self.clone().receive_notes(notes));
        (0..self.hub().shards()).for_each(|peer| spawn(self.clone().send_notes(peer)));
        spawn(self.clone().start_attempts(connectors));
        spawn(self.clone().tick());
        spawn(self.clone().keep_house());
        spawn(self.clone().sweep_blobs(old_blobs));
        // Each call has a caller that waits for it, which bounds the tasks they start.
        while let Ok(call) = calls.recv().await {
            call(self.clone());
        }
    }

    async fn commit(self: Rc<Self>) {
        let shared = &self.hub().0;
        loop {
            self.node.gathered().await;
            let started = Instant::now();
            let commit = self.node.commit().await.unwrap_or_else(|error| self.die(&error));
            shared.space.note_written(commit.bytes as u64);
            shared.metrics.log_bytes.inc_by(commit.bytes as u64);
            if commit.changes > 0 {
                shared.metrics.commit_seconds.observe(started.elapsed().as_secs_f64());
                shared.metrics.batch_changes.observe(commit.changes as f64);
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

    async fn receive_notes(self: Rc<Self>, notes: Receiver<Vec<Note>>) {
        while let Ok(batch) = notes.recv().await {
            for (count, note) in (1..).zip(batch) {
                if let Err(error) = self.node.receive(note).await {
                    tracing::error!("a message that another waits for cannot be read: {error}");
                }
                if count % BURST_MAX == 0 {
                    pause().await;
                }
            }
        }
    }

    async fn send_notes(self: Rc<Self>, peer: usize) {
        let (outbox, mailbox) = (&self.node.host().outboxes[peer], &self.hub().0.mailboxes[peer]);
        while mailbox.notes.send(outbox.take().await).await.is_ok() {}
    }

    async fn start_attempts(self: Rc<Self>, connectors: Rc<dyn Connectors>) {
        loop {
            for attempt in self.node.host().attempts.take().await {
                if crate::now().since(attempt.delivery.budget_since) > ATTEMPT_LAG_MAX {
                    self.turns.hurry();
                }
                spawn(crate::worker::run(self.clone(), connectors.clone(), attempt));
            }
        }
    }

    async fn tick(self: Rc<Self>) {
        let host = self.node.host();
        loop {
            host.wake_at.set(Time(u64::MAX));
            self.node.tick().await;
            let latest = Instant::now() + TICK_INTERVAL_MAX;
            loop {
                let wait = host.wake_at.get().since(crate::now()).min(latest - Instant::now());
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
            if let Err(error) = self.node.sweep_blob(&name).await {
                tracing::error!(
                    "cannot tell whether {} is in use: {error}",
                    self.node.blobs().path(&name)
                );
            }
            pause().await;
        }
    }
}
