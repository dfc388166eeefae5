//! What the connections of one server share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use consign_connector_remote::lock;
use consign_hub::{Hub, ServiceRole, Throttle, TransferMetrics};
use consign_model::SmolStr;
use consign_net::ConnectionShares;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::connection_table::ConnectionTable;
use super::settings::SftpServer;
use super::temporary_files::TemporaryFiles;

/// Uploads and downloads under way. Each holds buffers, and a large one a file descriptor.
const OPEN_FILES_MAX: usize = 1024;
/// For all clients that write or read a file's pieces out of order.
const REORDER_BYTES_MAX: usize = 128 << 20;

/// Counts as an open file of a partner and of the server, until it is dropped.
pub(super) type FilePermit = [OwnedSemaphorePermit; 2];

pub(super) struct ServerState {
    pub hub: Hub,
    pub name: SmolStr,
    pub metrics: TransferMetrics,
    /// The most connections that the limit on file descriptors allows, and the most open files.
    pub descriptor_share: usize,
    settings: Mutex<Arc<SftpServer>>,
    throttle: Mutex<Throttle>,
    connections: Mutex<ConnectionTable>,
    temporary_files: Mutex<TemporaryFiles>,
    open_files: Arc<Semaphore>,
    /// A part of that limit for each partner, so that one cannot use it all up.
    partner_files: Mutex<HashMap<SmolStr, Arc<Semaphore>>>,
    reorder_bytes: Arc<Semaphore>,
    /// Once it stops: how long the transfers under way may go on.
    grace: watch::Sender<Option<Duration>>,
}

impl ServerState {
    pub fn new(hub: Hub, name: SmolStr, settings: SftpServer) -> ServerState {
        let descriptor_share = ConnectionShares::of_process(hub.shards()).file_server;
        ServerState {
            metrics: hub.metrics().transfers(ServiceRole::Source, &name),
            hub,
            name,
            descriptor_share,
            settings: Mutex::new(Arc::new(settings)),
            throttle: Mutex::default(),
            connections: Mutex::default(),
            temporary_files: Mutex::default(),
            open_files: Arc::new(Semaphore::new(OPEN_FILES_MAX.min(descriptor_share))),
            partner_files: Mutex::default(),
            reorder_bytes: Arc::new(Semaphore::new(REORDER_BYTES_MAX)),
            grace: watch::Sender::new(None),
        }
    }

    pub fn settings(&self) -> Arc<SftpServer> {
        lock(&self.settings).clone()
    }

    /// Most settings can change under open connections.
    pub fn reconfigure(&self, name: &SmolStr, new: &SftpServer) -> bool {
        let mut settings = lock(&self.settings);
        let can_go_on = *name == self.name
            && new.listen == settings.listen
            && new.host_keys == settings.host_keys;
        if can_go_on {
            *settings = Arc::new(new.clone());
        }
        can_go_on
    }

    pub fn throttle(&self) -> MutexGuard<'_, Throttle> {
        lock(&self.throttle)
    }

    pub fn connections(&self) -> MutexGuard<'_, ConnectionTable> {
        lock(&self.connections)
    }

    pub fn temporary_files(&self) -> MutexGuard<'_, TemporaryFiles> {
        lock(&self.temporary_files)
    }

    pub fn reserve_file(&self, partner: &SmolStr) -> Option<FilePermit> {
        let quarter = || Arc::new(Semaphore::new(OPEN_FILES_MAX.min(self.descriptor_share) / 4));
        let own = lock(&self.partner_files).entry(partner.clone()).or_insert_with(quarter).clone();
        Some([own.try_acquire_owned().ok()?, self.open_files.clone().try_acquire_owned().ok()?])
    }

    pub fn reserve_for_reordering(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.reorder_bytes.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }

    pub fn begin_stop(&self, grace: Duration) {
        self.grace.send_replace(Some(grace));
    }

    pub fn is_stopping(&self) -> bool {
        self.grace.borrow().is_some()
    }

    /// Completes once the server stops, with the time that transfers have left.
    pub async fn stopping(&self) -> Duration {
        let mut grace = self.grace.subscribe();
        grace.wait_for(Option::is_some).await.ok().and_then(|grace| *grace).unwrap_or_default()
    }
}
