//! What every handler has.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use consign_catalog::{Catalog, CatalogError, Logs, Reader};
use consign_log::{FsDisk, Message, MessageId, Segments, Watermark};
use consign_runtime::Hub;
use tokio::sync::{Semaphore, watch};

use crate::LogStream;
use crate::activity::Activity;
use crate::audit::Audit;
use crate::auth::Authenticator;
use crate::jobs::{Jobs, Selections};
use crate::problem::Problem;

/// How long a request waits for the catalog to show what was answered before it.
const CATALOG_PATIENCE: Duration = Duration::from_secs(20);
/// Keeps most blocking threads free for other work while the catalog is behind.
const CATALOG_QUERIES_MAX: usize = 8;

pub(crate) struct App {
    pub hub: Hub,
    pub catalog: Catalog,
    pub authenticator: Authenticator,
    pub audit: Audit,
    pub activity: Activity,
    pub logs: LogStream,
    pub config_path: PathBuf,
    /// Held from reading the configuration file until it is in force, so the last one read wins.
    pub configuring: Mutex<()>,
    pub stopping: watch::Sender<bool>,
    pub live_clients: Arc<Semaphore>,
    pub jobs: Jobs,
    pub selections: Selections,
    queries: Semaphore,
}

pub(crate) type Shared = axum::extract::State<Arc<App>>;

struct HubLogs(Hub);

impl Logs for HubLogs {
    fn epoch(&self) -> u32 {
        self.0.data().manifest().epoch
    }

    fn shards(&self) -> usize {
        self.0.shards()
    }

    fn segments(&self, shard: usize) -> Segments<FsDisk> {
        self.0.data().segments(shard)
    }

    fn durable(&self, shard: usize) -> &Watermark {
        self.0.durable(shard)
    }
}

impl App {
    pub fn new(hub: Hub, options: crate::Options) -> std::io::Result<App> {
        Ok(App {
            catalog: Catalog::start(hub.data().path().join("catalog"), HubLogs(hub.clone()))?,
            authenticator: Authenticator::new(&hub, options.admin_token),
            audit: Audit::new(hub.data().path()),
            activity: Activity::default(),
            jobs: Jobs::open(hub.data().path()),
            selections: Selections::default(),
            hub,
            logs: options.logs,
            config_path: options.config_path,
            configuring: Mutex::new(()),
            stopping: watch::Sender::new(false),
            live_clients: Arc::new(Semaphore::new(crate::live::CLIENTS_MAX)),
            queries: Semaphore::new(CATALOG_QUERIES_MAX),
        })
    }

    /// Runs blocking work off the API's thread, and to its end.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<App>,
        work: impl FnOnce(&App) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let app = self.clone();
        tokio::task::spawn_blocking(move || work(&app)).await?
    }

    /// Asks the catalog, once that shows every change that has been answered.
    pub async fn query<T: Send + 'static>(
        self: &Arc<App>,
        ask: impl Fn(&Reader) -> Result<T, CatalogError> + Send + 'static,
    ) -> Result<T, Problem> {
        self.query_within(CATALOG_PATIENCE, ask).await
    }

    pub async fn query_within<T: Send + 'static>(
        self: &Arc<App>,
        patience: Duration,
        ask: impl Fn(&Reader) -> Result<T, CatalogError> + Send + 'static,
    ) -> Result<T, Problem> {
        let _turn = self.queries.acquire().await;
        let attempt =
            move |catalog: &Catalog| catalog.catch_up(patience).and_then(|()| catalog.read(&ask));
        self.blocking(move |app| match attempt(&app.catalog) {
            Err(CatalogError::Unusable(_)) => Ok(attempt(&app.catalog)?),
            answer => Ok(answer?),
        })
        .await
    }

    /// From the log, not the catalog. An unmatched receipt is not a message.
    pub async fn message(&self, id: MessageId) -> Result<Message, Problem> {
        let message = self.hub.message(id).await?.filter(|it| it.state.status().is_some());
        message.ok_or_else(|| Problem::no_message(id))
    }

    pub async fn stopped(&self) {
        let _ = self.stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }
}
