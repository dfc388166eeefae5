//! The poller of a folder on a server: each whole file becomes one message, exactly once.
//!
//! A file stops changing (`listing`), is claimed by a rename where the server allows that (`claim`), is
//! read (`download`), is stored by the hub (`submit`, `split`) and is then removed (`remove`). It may
//! be held instead (`held_files`). A kind supplies only a [`RemoteFolder`].
//!
//! A file that is not claimed is taken **in place**. Its repeat key is then made of its name, size, time
//! and tag, and it is left for a second after it is first seen. So a file that is sent after its
//! removal has a later time, even where times are whole seconds.

mod claim;
mod claim_name;
mod download;
mod folder;
mod held_files;
mod listing;
mod remove;
mod server;
mod split;
mod submit;
mod take;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_channel::{Receiver, Sender};
use consign_config::Polling;
use consign_connector::Shard;
use consign_connector::polling::QuietTimes;
use consign_hub::split::FullQueues;
use consign_hub::{Hub, ServiceFault, ServiceRole};
use consign_model::SmolStr;
use consign_reactor::sleep;
use futures_lite::future::or;

pub use self::folder::{Chunks, RemoteError, RemoteErrorKind, RemoteFile, RemoteFolder};
use self::held_files::HeldFiles;
pub use self::listing::Listing;
use self::remove::UnremovedFiles;
use self::server::Server;
use self::take::Declined;

/// However long the `interval`, a release is acted on and a first failure is tried again this soon.
const ATTENTION_INTERVAL: Duration = Duration::from_secs(1);
/// The wait after a failed look doubles up to this, since servers ban a client that keeps failing.
const FAILURE_WAIT_MAX: Duration = Duration::from_secs(30);
/// One failed look may be a cut connection. Failures for this long raise `source_failed`.
const FAILING_TIME_MIN: Duration = Duration::from_secs(3);

/// A running poller. A kind's `SourceConnector` holds one.
pub struct RemotePoller {
    running: Sender<()>,
    ended: Receiver<()>,
}

impl RemotePoller {
    /// Never fails: a poller reports what is wrong with its server, and keeps trying. The kind's
    /// settings must require `to`.
    pub fn start(
        shard: Rc<Shard>,
        name: SmolStr,
        settings: &Polling,
        folder: impl RemoteFolder,
    ) -> Self {
        // Nothing is ever sent on these: each signals by closing.
        let (running, stop) = async_channel::bounded(1);
        let (alive, ended) = async_channel::bounded(1);
        let poller = Poller {
            holds: HeldFiles::new(name.clone(), folder.url()),
            server: Server::new(folder, stop.clone()),
            to: settings.to.clone().unwrap_or_default(),
            settings: Arc::new(settings.clone()),
            shard,
            name,
            stop,
            quiet_times: QuietTimes::default(),
            listed_at: Instant::now(),
            newest_listed: 0,
            first_listed_at: None,
            has_judged_all: false,
            unremoved: UnremovedFiles::default(),
            full_queues: FullQueues::default(),
            failed_reads: HashMap::new(),
            failing: None,
        };
        consign_reactor::spawn(poller.run(alive));
        Self { running, ended }
    }

    pub async fn stop(self, grace: Duration) {
        self.running.close();
        or(async { _ = self.ended.recv().await }, sleep(grace)).await;
    }
}

struct Poller<F> {
    shard: Rc<Shard>,
    name: SmolStr,
    settings: Arc<Polling>,
    to: SmolStr,
    server: Server<F>,
    stop: Receiver<()>,
    quiet_times: QuietTimes<RemoteFile>,
    listed_at: Instant,
    /// The newest time of modification in that listing.
    newest_listed: i64,
    first_listed_at: Option<Instant>,
    /// Every file that was there at the start has been taken or held.
    has_judged_all: bool,
    holds: HeldFiles,
    unremoved: UnremovedFiles,
    full_queues: FullQueues,
    /// How often in a row the connection has failed while a file was read, by its original name.
    failed_reads: HashMap<String, u32>,
    /// Since when looks have failed without taking a file, and the latest wait after one.
    failing: Option<(Instant, Duration)>,
}

impl<F: RemoteFolder> Poller<F> {
    fn hub(&self) -> &Hub {
        self.shard.hub()
    }

    /// A node may find its lease gone before it is told to stop the poller, as after it was frozen.
    fn must_stop(&self) -> bool {
        self.stop.is_closed() || !self.hub().may_poll(&self.name)
    }

    async fn run(mut self, _alive: Sender<()>) {
        while !self.stop.is_closed() {
            if self.must_stop() {
                // The lease's next holder may add to the record.
                self.unremoved = UnremovedFiles::default();
                self.rest(ATTENTION_INTERVAL).await;
                continue;
            }
            let started = Instant::now();
            let looked = self.look().await;
            let looked = self.save_unremoved().await.and(looked);
            if !self.must_stop() {
                let wait = self.report(looked, started);
                self.rest(wait).await;
            }
        }
    }

    /// Returns the time until the next look.
    async fn look(&mut self) -> Result<Duration, Declined> {
        let started = Instant::now();
        let (listed, is_whole) = self.server.list(self.settings.clone()).await?;
        self.listed_at = Instant::now();
        self.newest_listed = listed.iter().map(|file| file.modified).max().unwrap_or(0);
        let first_listed_at = *self.first_listed_at.get_or_insert(self.listed_at);
        let (interval, min_age) = (self.settings.interval, self.settings.min_age);
        let mut files = self.quiet_times.settled(&listed, min_age, self.listed_at);
        let wait = if files.len() < listed.len() { interval.min(min_age) } else { interval };
        let hub = self.hub().clone();
        self.holds.follow(&listed, &hub);
        if listed.is_empty() {
            self.failed_reads.clear();
        }
        drop(listed);

        self.load_unremoved().await?;
        files.retain(|file| !self.unremoved.has(file) && !self.holds.must_wait(file, &hub));
        self.remove_again().await?;
        self.full_queues.refresh(&hub).await;
        if let Some(queue) = self.full_queues.any().filter(|_| !files.is_empty()) {
            return Err(Declined::QueueFull(queue.clone()));
        }
        let has_taken_all = self.take_all(&files, self.listed_at - started).await?;
        self.has_judged_all |= has_taken_all && self.listed_at - first_listed_at >= min_age;
        let has_more = !has_taken_all || !is_whole && !files.is_empty();
        Ok(if has_more { Duration::ZERO } else { wait })
    }

    /// Shows how the look that began at `started` went, and returns the time until the next.
    fn report(&mut self, looked: Result<Duration, Declined>, started: Instant) -> Duration {
        let first_wait = self.settings.interval.min(ATTENTION_INTERVAL);
        let mut fault = self.unremoved.fault();
        let wait = match &looked {
            Err(error @ (Declined::Server(_) | Declined::Record(_))) => {
                let (since, wait) = match self.failing {
                    Some((since, wait)) => (since, FAILURE_WAIT_MAX.min(2 * wait)),
                    None => (started, first_wait),
                };
                self.failing = Some((since, wait));
                if since.elapsed() >= FAILING_TIME_MIN {
                    fault = Some(error.to_string());
                }
                wait
            }
            other => {
                self.failing = None;
                *other.as_ref().unwrap_or(&self.settings.interval)
            }
        };
        let hub = self.hub();
        // An alert from before a restart stands until a look shows that its cause is mended.
        if fault.is_some() || self.failing.is_none() {
            let fault = fault.map(|text| ServiceFault { text, missing_mount: None });
            hub.report_service_fault(ServiceRole::Source, &self.name, fault);
        }
        let trouble = looked.err().map(|why| why.to_string());
        hub.report_source_health(&self.name, trouble.or_else(|| self.holds.trouble()));
        hub.report_held_files(&self.name, self.holds.list(), self.has_judged_all);
        wait
    }

    async fn rest(&self, wait: Duration) {
        let until = Instant::now() + wait;
        let released = self.hub().released_files(&self.name);
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            or(async { _ = self.stop.recv().await }, sleep(left.min(ATTENTION_INTERVAL))).await;
            if self.stop.is_closed() || self.hub().released_files(&self.name) != released {
                break;
            }
        }
    }
}
