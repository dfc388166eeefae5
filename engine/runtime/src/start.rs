//! Starts a hub: one thread per shard, recovery, then the sources.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, OnceLock, mpsc};

use crate::disk::ShardDisk;
use async_channel::Receiver;
use consign_catalog::Catalog;
use consign_config::Config;
use consign_connector::Registry;
use consign_control::{Control, ControlError, SqliteStore, import_format_1};
use consign_core::{IdGenerator, ShardMessage};
use consign_hub::Hub;
use consign_log::{DataDir, LogEnd, LogError, Segments, read_log_ends};
use consign_model::Blob;
use consign_reactor::{Backend, IoChoice, pin};
use consign_shard::{ShardEngine, ShardOptions};

use crate::ballast;
use crate::channels::Channels;
use crate::embedded::Embedded;
use crate::error::StartError;
use crate::feed::ShardLogs;
use crate::host::ShardHost;
use crate::shard_thread::{Call, ShardThread};
use crate::shared::Shared;

const CALLS_QUEUED_MAX: usize = 1024;
const MESSAGE_BATCHES_QUEUED_MAX: usize = 256;

const SEGMENT_BYTES: std::ops::RangeInclusive<u64> = 1 << 20..=64 << 20;
const CHECKPOINT_BYTES: u64 = 64 << 20;

/// What a shard's thread is given.
struct ShardSetup {
    number: usize,
    calls: Receiver<Call>,
    messages: Receiver<Vec<ShardMessage>>,
    /// The blob files from before this start whose messages are this shard's, in order.
    old_blobs: Vec<String>,
    /// How far its log had come before this start.
    known_end: LogEnd,
}

/// Opens the control records of a data directory, and moves those of format 1 into them.
pub fn open_control(data: &DataDir) -> Result<Arc<SqliteStore>, ControlError> {
    let store = SqliteStore::open(data.path())?;
    import_format_1(&store, data.path())?;
    Ok(Arc::new(store))
}

/// Blocks until every shard has recovered, the sources run and the queues know their depths. The
/// threads end with the process.
pub fn start(
    data: DataDir,
    config: Arc<Config>,
    registry: &Registry,
    io: IoChoice,
) -> Result<Hub, StartError> {
    let thread_error = |error: std::io::Error| StartError::Thread(error.to_string());
    consign_reactor::raise_limits();
    let backend = io.resolve(Some(&data.manifest_path()))?;
    ballast::make_room_to_start(data.path());
    let (engine, setups) = assemble(data, backend)?;
    let shared = &engine.shared;
    let hub = Hub::new(engine.clone(), Control::new(engine.control.clone()), config.clone())?;
    hub.keep_certificates(&config)?;
    shared.space.measure(shared.data.path(), config.settings.min_free_space);

    let (report, reports) = mpsc::channel();

    for setup in setups {
        let thread = std::thread::Builder::new().name(format!("shard-{}", setup.number));
        let (hub, shared, registry) = (hub.clone(), shared.clone(), registry.clone());
        let report = report.clone();
        thread
            .spawn(move || run_shard(hub, shared, setup, registry, &report))
            .map_err(thread_error)?;
    }
    drop(report);
    reports.iter().take(shared.shards()).try_for_each(|recovered| recovered)?;
    engine.log_ends.record(shared, true);

    hub.start()?;
    let catalog = Catalog::start(shared.data.path().join("catalog"), ShardLogs(shared.clone()));
    let _ = engine.catalog.set(catalog.map_err(thread_error)?);
    Ok(hub)
}

fn assemble(
    data: DataDir,
    backend: Backend,
) -> Result<(Arc<Embedded>, Vec<ShardSetup>), StartError> {
    let unreadable = |file| move |cause| StartError::Read { file, cause };
    let control = open_control(&data)?;
    let known_ends = read_log_ends(data.path(), data.manifest())
        .map_err(unreadable("the logs' `.ends` file"))?
        .unwrap_or_default();
    let shards = data.manifest().shards;
    let (mut call_senders, mut peers, mut setups) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..shards {
        let (call_sender, calls) = async_channel::bounded(CALLS_QUEUED_MAX);
        let (peer, messages) = async_channel::bounded(MESSAGE_BATCHES_QUEUED_MAX);
        let known_end = known_ends.get(number).copied().unwrap_or_default();
        call_senders.push(call_sender);
        peers.push(peer);
        setups.push(ShardSetup { number, calls, messages, old_blobs: Vec::new(), known_end });
    }
    for entry in std::fs::read_dir(data.blobs_path()).map_err(unreadable("blobs"))?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(id) = Blob::owner(&name) {
            setups[id.shard(shards)].old_blobs.push(name);
        }
    }
    setups.iter_mut().for_each(|setup| setup.old_blobs.sort_unstable());
    let shared = Arc::new(Shared {
        ids: IdGenerator::new(data.manifest().id_hash_key(), fastrand::u64(..)),
        data: Arc::new(data),
        durable: (0..shards).map(|_| Default::default()).collect(),
        peers,
        backend,
        space: Default::default(),
        backups_running: Default::default(),
    });
    let channels = Channels { shared: shared.clone(), calls: call_senders.into() };
    let engine = Embedded {
        shared,
        channels,
        control,
        catalog: OnceLock::new(),
        log_ends: Default::default(),
    };
    Ok((Arc::new(engine), setups))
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
    shared: Arc<Shared>,
    setup: ShardSetup,
    registry: Registry,

    report: &mpsc::Sender<Result<(), StartError>>,
) {
    let _guard = AbortOnPanic;
    let shards = shared.shards();
    let ended = consign_reactor::run(shared.backend, async move {
        match recover(hub, shared, setup.number, setup.known_end).await {
            Err(error) if error.is_disk_full() => {
                drop(report.send(Err(StartError::DiskFull(error))))
            }
            Err(error) => drop(report.send(Err(error.into()))),
            Ok(engine) => {
                let shard = ShardThread::new(engine, registry);

                pin(setup.number, shards);
                let _ = report.send(Ok(()));
                shard.run(setup.calls, setup.messages, setup.old_blobs).await;
            }
        }
    });
    if let Err(error) = ended {
        let _ = report.send(Err(StartError::Thread(error.to_string())));
    }
}

async fn recover(
    hub: Hub,
    shared: Arc<Shared>,
    shard: usize,
    known_end: LogEnd,
) -> Result<ShardEngine<ShardDisk, ShardHost>, LogError> {
    let data = &shared.data;
    let shards = shared.shards();
    let has_started = Rc::new(Cell::new(false));
    let when_full = ballast::when_full(hub.clone(), shared.clone(), shard, has_started.clone());
    let disk = ShardDisk::new(data.shard_path(shard)).when_full(when_full);
    let segments = Segments::new(disk, data.manifest().shard_salt(shard)).known_to_reach(known_end);
    // All shards' next segments must fit well into the space that is kept free.
    let share = hub.disk_space().reserve / (4 * shards as u64);
    let segment_bytes = share.clamp(*SEGMENT_BYTES.start(), *SEGMENT_BYTES.end()) as u32;
    let options = ShardOptions { shard, shards, segment_bytes, checkpoint_bytes: CHECKPOINT_BYTES };
    let blobs = ShardDisk::new(data.blobs_path());
    let host = ShardHost::new(hub, shared.clone(), shard);
    let (engine, torn) = ShardEngine::open(segments, blobs, host, options).await?;
    has_started.set(true);
    for tail in torn {
        tracing::warn!(
            shard,
            "cut off {} bytes of a write that was never acknowledged, and kept them in {}",
            tail.bytes,
            tail.kept_in
        );
    }
    Ok(engine)
}
