//! Starts a node: the two servers, the configuration, its session, its view, and then the sources.

use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use consign_config::{Config, Kinds};
use consign_connector::Registry;
use consign_control::{Collection, Control};
use consign_core::IdGenerator;
use consign_hub::{Hub, SharedConfig};
use consign_objects::BlobStore;
use consign_postgres::{Database, LEASE, PostgresControl, Stage};
use consign_reactor::Backend;

use crate::control_records::{self, Following};
use crate::engine::ClusterEngine;
use crate::error::StartError;
use crate::node::Node;
use crate::scratch::Scratch;
use crate::settings::{ClusterSettings, NodeSettings};
use crate::shard_thread::{self, Shards};
use crate::sync::Sync;
use crate::view::View;
use crate::{blob_check, chores, heartbeat, retention};

/// A thread that talks to the servers keeps up with about so many shards.
const SHARDS_PER_THREAD: usize = 8;
const BLOCKING_THREADS_MAX: usize = 16;
const JOIN_RETRY: Duration = Duration::from_millis(250);

/// It runs until the process ends.
pub(crate) fn open_database(
    settings: &ClusterSettings,
    client: &str,
    threads: usize,
) -> Result<(Arc<Database>, tokio::runtime::Handle), StartError> {
    let secret = settings.secret()?;
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(threads)
        .max_blocking_threads(BLOCKING_THREADS_MAX)
        .thread_name("cluster");
    // A shard may be the one that starts a blocking thread, which must not share its core.
    builder.on_thread_start(consign_reactor::pool::unpin);
    let runtime = Box::leak(Box::new(builder.enable_all().build().map_err(StartError::Thread)?));
    let handle = runtime.handle().clone();
    Ok((Database::open(&settings.database_url, secret, client, handle.clone())?, handle))
}

/// A cluster's control records, for a command that runs beside its nodes. It blocks.
pub fn open_control(settings: &ClusterSettings) -> Result<Control, StartError> {
    let (database, _) = open_database(settings, "command", 1)?;
    if database.identity().stage != Stage::Ready {
        return Err(StartError::Refused(
            "that database holds no cluster yet; check --cluster".into(),
        ));
    }
    Ok(Control::new(Arc::new(PostgresControl::new(database, ""))))
}

/// A node that has reached its servers, and has not joined yet. All its methods block.
pub struct Opened {
    node: Arc<Node>,
    control: Control,
    woken: Receiver<()>,
}

impl Opened {
    pub fn new(cluster: &ClusterSettings, settings: &NodeSettings) -> Result<Opened, StartError> {
        consign_reactor::raise_limits();
        let (name, shards) = (settings.name()?, settings.shards()?);
        cluster.secret()?;
        let scratch = Scratch::open(&settings.directory)?;
        let blobs = BlobStore::open(&settings.blobs_url, scratch.path.clone())?;
        let (database, runtime) =
            open_database(cluster, &name, shards.div_ceil(SHARDS_PER_THREAD))?;
        if database.identity().stage == Stage::Importing {
            return Err(importing());
        }
        database.block_on(blob_check::at_start(&blobs, database.identity()))?;
        let backend: Backend = settings.io.resolve(None)?;
        let control = Control::new(Arc::new(PostgresControl::new(database.clone(), &name)));
        let certificates =
            control.store().list(Collection::Certificates)?.into_iter().map(|(key, _)| key);
        let [a, b, c, d] = database.identity().hash_key.map(u64::from);
        let (following, woken) = Following::new();
        let node = Node {
            name: name.into(),
            bind: settings.bind,
            space: Default::default(),
            scratch,
            backend,
            runtime,
            shards: Shards::new(shards),
            ids: IdGenerator::new((a << 32 | b, c << 32 | d), fastrand::u64(..)),
            database,
            content_numbers: Default::default(),
            blobs,
            blob_trouble: Default::default(),
            content_missed_at: Default::default(),
            certificates: Mutex::new(certificates.collect()),
            hub: Default::default(),
            view: Default::default(),
            feed_end: Default::default(),
            writes: Default::default(),
            locks: Default::default(),
            membership: Default::default(),
            following,
            recent: Default::default(),
            running: Default::default(),
            receiving: Default::default(),
            wake_chores: Default::default(),
            wake_heartbeat: Default::default(),
        };
        Ok(Opened { node: Arc::new(node), control, woken })
    }

    /// Where the node keeps its copy of the configuration.
    pub fn config_path(&self) -> PathBuf {
        self.node.scratch.path.join(consign_config::FILE_NAME)
    }

    /// `None` if the cluster has none yet.
    pub fn config(&self, kinds: &Kinds) -> Result<Option<Config>, StartError> {
        Ok(SharedConfig::load(&self.control, kinds, &self.config_path())?)
    }

    /// Says whether it is the cluster's now. Another node may have stored one first.
    pub fn offer_config(&self, config: &Config) -> Result<bool, StartError> {
        self.mark_ready()?;
        Ok(SharedConfig::seed(&self.control, config)?)
    }

    fn mark_ready(&self) -> Result<(), StartError> {
        let database = &self.node.database;
        if database.block_on(database.mark_ready())? { Ok(()) } else { Err(importing()) }
    }

    /// Returns once the node has joined, has all unfinished messages in view, and runs its sources.
    pub fn start(self, config: Arc<Config>, registry: &Registry) -> Result<Hub, StartError> {
        self.mark_ready()?;
        let Opened { node, control, woken } = self;
        let hub = Hub::new(Arc::new(ClusterEngine(node.clone())), control, config.clone())?;
        let _ = node.view.set(Mutex::new(View::new(hub.rules())));
        let _ = node.hub.set(hub.clone());
        hub.maintain(&config);
        hub.keep_certificates(&config)?;
        shard_thread::start(&node, registry)?;
        node.database.block_on(join(&node))?;
        if let Err(error) = run(&node, woken) {
            node.leave();
            return Err(error);
        }
        Ok(hub)
    }
}

fn importing() -> StartError {
    let text = "an import into this cluster has begun; wait until it ends, or run it again if it broke off";
    StartError::Refused(text.into())
}

/// A node with this name may have been lost a moment ago, so this waits for its lease to run out.
async fn join(node: &Arc<Node>) -> Result<(), StartError> {
    let (mut sync, mut connection) = (Sync::new(node.clone()), node.database.connect().await?);
    let started = Instant::now();
    while !sync.join(&mut connection, true).await? {
        if started.elapsed() > LEASE + JOIN_RETRY {
            return Err(StartError::Refused(format!(
                "another node that is running has the name {}; give each its own with --node",
                node.name
            )));
        }
        tokio::time::sleep(JOIN_RETRY).await;
    }
    node.spawn(heartbeat::run(node.clone()));
    sync.exchange(&mut connection).await?;
    node.spawn(sync.run(connection));
    Ok(())
}

fn run(node: &Arc<Node>, woken: Receiver<()>) -> Result<(), StartError> {
    node.hub().start()?;
    let follower = node.clone();
    let thread = std::thread::Builder::new().name("cluster-control".into());
    thread.spawn(move || control_records::run(&follower, &woken)).map_err(StartError::Thread)?;
    node.spawn(chores::run(node.clone()));
    node.spawn(blob_check::keep_checking(node.clone()));
    node.spawn(retention::remove_old_messages(node.clone()));
    node.spawn(retention::sweep_blobs(node.clone()));
    Ok(())
}
