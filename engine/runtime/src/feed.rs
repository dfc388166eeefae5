//! The shards' logs as the feed of changes: one partition for each shard. The catalog follows them too.

use std::sync::Arc;

use consign_catalog::Logs;
use consign_hub::{Feed, StorageError};
use consign_log::{Follower, FsDisk, LogError, Segments, Watermark};
use consign_model::{Change, Time};
use futures_lite::future::block_on;

use crate::error::storage_error;
use crate::shared::Shared;

pub(crate) struct LogFeed {
    shared: Arc<Shared>,
    shard: usize,
    follower: Follower,
}

impl LogFeed {
    pub fn new(shared: Arc<Shared>, shard: usize, from: Option<u64>) -> LogFeed {
        let follower = from
            .map_or_else(|| Follower::from_now(&shared.durable[shard]), Follower::from_sequence);
        LogFeed { shared, shard, follower }
    }
}

impl Feed for LogFeed {
    fn sequence(&self) -> u64 {
        self.follower.sequence()
    }

    fn is_behind(&self) -> bool {
        self.sequence() < self.shared.durable[self.shard].sequence()
    }

    fn read(&mut self, enough: usize) -> Result<Vec<(u64, Change)>, StorageError> {
        let segments = self.shared.data.segments(self.shard);
        let read =
            block_on(self.follower.read(&segments, &self.shared.durable[self.shard], enough));
        Ok(read.map_err(storage_error)?.into_iter().map(|one| (one.sequence, one.change)).collect())
    }
}

/// The start of the last segment that was begun before that time.
pub(crate) async fn sequence_before(
    segments: &Segments<FsDisk>,
    time: Time,
) -> Result<u64, LogError> {
    for number in segments.list().await?.into_iter().rev() {
        if let Some(segment) = segments.describe(number).await?.filter(|it| it.started_at < time) {
            return Ok(segment.first_sequence);
        }
    }
    Ok(0)
}

pub(crate) struct ShardLogs(pub Arc<Shared>);

impl Logs for ShardLogs {
    fn epoch(&self) -> u32 {
        self.0.data.manifest().epoch
    }

    fn shards(&self) -> usize {
        self.0.shards()
    }

    fn segments(&self, shard: usize) -> Segments<FsDisk> {
        self.0.data.segments(shard)
    }

    fn durable(&self, shard: usize) -> &Watermark {
        &self.0.durable[shard]
    }
}
