//! Starts a hub: one pinned thread per shard, recovery, then the sources.

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, mpsc};

use arc_swap::ArcSwap;
use async_channel::Receiver;
use consign_config::Config;
use consign_core::{Node, NodeOptions, Note};
use consign_log::{Blob, LogEnd, LogError, Segments};
use consign_uring::UringDisk;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use crate::alerts::{ALERTS_FILE, SystemAlerts};
use crate::data_dir::create_directory;
use crate::holds::HOLDS_FILE;
use crate::host::ShardHost;
use crate::hub::{Call, Mailbox, Shared};
use crate::log_ends::read_log_ends;
use crate::nudge::Nudger;
use crate::small_file::read_json;
use crate::switches::SWITCHES_FILE;
use crate::view::View;
use crate::{ConnectorsFactory, DataDir, Hub, HubError, Metrics, Shard, ballast};

const CALLS_QUEUED_MAX: usize = 1024;
const NOTE_BATCHES_QUEUED_MAX: usize = 256;
const IO_MEMORY_BYTES: usize = 1 << 20;
const SEGMENT_BYTES: std::ops::RangeInclusive<u64> = 1 << 20..=64 << 20;
const CHECKPOINT_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "Consign needs io_uring, which this machine refuses ({0}); use Linux 5.8 or later with \
         kernel.io_uring_disabled=0, and in a container a seccomp profile that allows io_uring"
    )]
    NoIoUring(io::Error),

    #[error(
        "io_uring needs 512 KiB of locked memory and this process may have {kib}; raise it with \
         `ulimit -l`, LimitMEMLOCK= or --ulimit memlock"
    )]
    LockedMemory { kib: u64 },

    #[error("cannot start a shard: {0}; raise the limits on locked memory and open files")]
    Thread(String),

    #[error("cannot read {file} in the data directory: {cause}")]
    Read { file: &'static str, cause: io::Error },

    #[error("source {name} cannot start: {cause}")]
    Source { name: String, cause: String },

    #[error(
        "the data directory's disk is full ({0}); nothing is lost: free some space, and start again"
    )]
    DiskFull(LogError),

    #[error(transparent)]
    Recovery(#[from] LogError),

    #[error(transparent)]
    Hub(#[from] HubError),
}

/// What a shard's thread is given.
struct Post {
    number: usize,
    calls: Receiver<Call>,
    notes: Receiver<Vec<Note>>,
    /// The blob files from before this start whose messages are this shard's, in order.
    old_blobs: Vec<String>,
    /// How far its log had come before this start.
    known_end: LogEnd,
}

impl Hub {
    /// Blocks until every shard has recovered, the sources run and the queues know their depths.
    /// The threads end with the process.
    pub fn start(
        data: DataDir,
        config: Arc<Config>,
        connectors: ConnectorsFactory,
    ) -> Result<Hub, StartError> {
        crate::probe::prepare_process()?;
        ballast::make_room_to_start(data.path());
        keep_certificates(&data, &config)?;
        let (hub, posts) = assemble(data, config)?;
        hub.measure_disk();
        let (report, reports) = mpsc::channel();
        let nudger = Nudger::start().map_err(|error| StartError::Thread(error.to_string()))?;
        for post in posts {
            let (hub, report, nudger) = (hub.clone(), report.clone(), nudger.clone());
            let thread = std::thread::Builder::new().name(format!("shard-{}", post.number));
            let spawned = thread.spawn(move || run_shard(hub, post, connectors, nudger, &report));
            spawned.map_err(|error| StartError::Thread(error.to_string()))?;
        }
        drop(report);
        reports.iter().take(hub.shards()).try_for_each(|recovered| recovered)?;
        hub.record_log_ends(true);
        hub.change_view_blocking(|_, _| Ok(()))?;
        if let Some((name, cause)) = hub.health().failed_sources.first_key_value() {
            return Err(StartError::Source { name: name.to_string(), cause: cause.clone() });
        }
        futures_lite::future::block_on(hub.wait_for_gates())?;
        let (keeper, thread) = (hub.clone(), std::thread::Builder::new().name("keeper".into()));
        thread
            .spawn(move || crate::keeper::run(&keeper))
            .map_err(|error| StartError::Thread(error.to_string()))?;
        Ok(hub)
    }
}

fn assemble(data: DataDir, config: Arc<Config>) -> Result<(Hub, Vec<Post>), StartError> {
    let unreadable = |file| move |cause| StartError::Read { file, cause };
    let switches =
        read_json(&data.path().join(SWITCHES_FILE)).map_err(unreadable(SWITCHES_FILE))?;
    let alerts = read_json(&data.path().join(ALERTS_FILE)).map_err(unreadable(ALERTS_FILE))?;
    let holds = read_json(&data.path().join(HOLDS_FILE)).map_err(unreadable(HOLDS_FILE))?;
    let known_ends = read_log_ends(data.path(), data.manifest())
        .map_err(unreadable("the logs' `.ends` file"))?
        .unwrap_or_default();
    let shards = data.manifest().shards;
    let (mailboxes, mut posts): (Vec<_>, Vec<_>) = (0..shards)
        .map(|number| {
            let (calls, notes) = (
                async_channel::bounded(CALLS_QUEUED_MAX),
                async_channel::bounded(NOTE_BATCHES_QUEUED_MAX),
            );
            let mailbox = Mailbox { calls: calls.0, notes: notes.0, durable: Default::default() };
            let known_end = known_ends.get(number).copied().unwrap_or_default();
            (
                mailbox,
                Post { number, calls: calls.1, notes: notes.1, old_blobs: Vec::new(), known_end },
            )
        })
        .unzip();
    for entry in std::fs::read_dir(data.blobs_path()).map_err(unreadable("blobs"))?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        Blob::owner(&name)
            .into_iter()
            .for_each(|id| posts[id.shard(shards)].old_blobs.push(name.clone()));
    }
    posts.iter_mut().for_each(|post| post.old_blobs.sort_unstable());
    let shared = Shared {
        ids: data.manifest().id_generator(),
        data,
        mailboxes,
        view: ArcSwap::from_pointee(View {
            config,
            switches: switches.unwrap_or_default(),
            holds,
            is_draining: false,
        }),
        changing: Default::default(),
        health: Default::default(),
        alerts: SystemAlerts::new(alerts.unwrap_or_default()),
        log_ends: Default::default(),
        space: Default::default(),
        metrics: Metrics::new(),
        removal_pauses: Default::default(),
        started_at: crate::now(),
    };
    Ok((Hub(Arc::new(shared)), posts))
}

/// Evidence names certificates by fingerprint, and must outlive their place in the configuration.
pub(crate) fn keep_certificates(data: &DataDir, config: &Config) -> Result<(), HubError> {
    let own = config
        .stations
        .values()
        .flat_map(|station| station.decryption_keys())
        .map(|key| key.certificate());
    let theirs = config.partners.values().flat_map(|partner| partner.verification_certificates());
    for certificate in own.chain(theirs) {
        let path = data.certificate_path(&certificate.fingerprint_hex());
        if !path.exists() {
            let directory =
                path.parent().map_or(Ok(()), create_directory).map_err(io::Error::other);
            let kept = directory.and_then(|()| crate::replace_file(&path, certificate.der()));
            kept.map_err(|cause| HubError::Save { file: "a certificate", cause })?;
        }
    }
    Ok(())
}

/// A shard that has panicked must not leave the others answering for half a hub.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}

fn run_shard(
    hub: Hub,
    post: Post,
    connectors: ConnectorsFactory,
    nudger: Nudger,
    report: &mpsc::Sender<Result<(), StartError>>,
) {
    let _guard = AbortOnPanic;
    let executor = match glommio::LocalExecutorBuilder::default().io_memory(IO_MEMORY_BYTES).make()
    {
        Ok(executor) => executor,
        Err(error) => return drop(report.send(Err(StartError::Thread(error.to_string())))),
    };
    executor.run(async move {
        nudger.join().await;
        match recover(&hub, post.number, post.known_end).await {
            Err(error) if error.is_disk_full() => {
                drop(report.send(Err(StartError::DiskFull(error))))
            }
            Err(error) => drop(report.send(Err(error.into()))),
            Ok(node) => {
                let shard = Shard::new(node);
                // Threads that the connectors start must not inherit the pinning.
                let connectors = connectors(shard.clone());
                pin(post.number);
                let _ = report.send(Ok(()));
                shard.run(connectors, post.calls, post.notes, post.old_blobs).await;
            }
        }
    });
}

async fn recover(
    hub: &Hub,
    shard: usize,
    known_end: LogEnd,
) -> Result<Node<UringDisk, ShardHost>, LogError> {
    let (data, shards) = (hub.data(), hub.shards());
    let has_started = Rc::new(Cell::new(false));
    let when_full = ballast::when_full(hub.clone(), shard, has_started.clone());
    let disk = UringDisk::new(data.shard_path(shard)).when_full(when_full);
    let segments = Segments::new(disk, data.manifest().shard_salt(shard)).known_to_reach(known_end);
    // All shards' next segments must fit well into the space that is kept free.
    let share = hub.disk_space().reserve / (4 * shards as u64);
    let segment_bytes = share.clamp(*SEGMENT_BYTES.start(), *SEGMENT_BYTES.end()) as u32;
    let options = NodeOptions { shard, shards, segment_bytes, checkpoint_bytes: CHECKPOINT_BYTES };
    let (blobs, host) = (UringDisk::new(data.blobs_path()), ShardHost::new(hub.clone(), shard));
    let (node, torn) = Node::open(segments, blobs, host, options).await?;
    has_started.set(true);
    for tail in torn {
        tracing::warn!(
            shard,
            "cut off {} bytes of a write that was never acknowledged, and kept them in {}",
            tail.bytes,
            tail.kept_in
        );
    }
    Ok(node)
}

/// Gives the shard one of the cores that the process may use. Failing that, it runs unpinned.
fn pin(shard: usize) {
    let Ok(allowed) = sched_getaffinity(None) else { return };
    let cores: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
    if let Some(&core) = cores.iter().cycle().nth(shard) {
        let mut only = CpuSet::new();
        only.set(core);
        let _ = sched_setaffinity(None, &only);
    }
}
