//! What the shards' threads and the callers' threads all use.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use async_channel::Sender;
use consign_core::{IdGenerator, ShardMessage};
use consign_log::{DataDir, Watermark};

use crate::disk_space::Space;

pub(crate) struct Shared {
    pub data: Arc<DataDir>,
    /// For each shard, how far its log is durable. That is past every change that has been answered.
    pub durable: Vec<Watermark>,
    /// For each shard, where the others send it their messages.
    pub peers: Vec<Sender<Vec<ShardMessage>>>,
    pub space: Space,
    pub backend: consign_reactor::Backend,
    pub ids: IdGenerator,
    /// While a backup runs, retention removes no segment and no blob.
    pub backups_running: AtomicUsize,
}

impl Shared {
    pub fn shards(&self) -> usize {
        self.durable.len()
    }
}
