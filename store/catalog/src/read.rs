//! Reads the next batch from the shards' logs. That is more than half of the catalog's work and,
//! unlike writing, can be spread over cores.

use std::panic::resume_unwind;
use std::thread;

use consign_log::Follower;
use futures_lite::future::block_on;

use crate::batch::Batch;
use crate::{CatalogError, Logs};

/// Over all shards; bounds a batch's memory.
const BATCH_CHANGES: u64 = 8192;
const READ_CHANGES: u64 = 512;
/// Fewer changes are read sooner than a thread is started for them.
const THREAD_CHANGES_MIN: u64 = 128;

/// Each shard that is behind its watermark gets an equal share of the batch, so that a rebuild adds
/// rows roughly in the order of their keys.
pub(crate) fn next_batch(
    logs: &dyn Logs,
    followers: &mut [Follower],
    watermarks: &[u64],
) -> Result<Batch, CatalogError> {
    let shards = followers.iter_mut().zip(watermarks).enumerate();
    let behind: Vec<_> = shards.filter(|(_, (it, end))| it.sequence() < **end).collect();
    let share = (BATCH_CHANGES / behind.len().max(1) as u64).max(THREAD_CHANGES_MIN);
    thread::scope(|scope| {
        let (mut batch, mut threads) = (Batch::default(), Vec::new());
        for (shard, (follower, end)) in behind {
            let count = (end - follower.sequence()).min(share);
            let mut read = move || read_shard(logs, shard, follower, count);
            if count < THREAD_CHANGES_MIN {
                batch.join(read()?);
            } else {
                let thread = thread::Builder::new().name("catalog-read".into());
                threads.push(thread.spawn_scoped(scope, read).map_err(CatalogError::Thread)?);
            }
        }
        for thread in threads {
            batch.join(thread.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Ok(batch)
    })
}

/// At least `count` changes, which must be durable.
fn read_shard(
    logs: &dyn Logs,
    shard: usize,
    follower: &mut Follower,
    count: u64,
) -> Result<Batch, CatalogError> {
    let (mut batch, segments) = (Batch::default(), logs.segments(shard));
    let end = follower.sequence() + count;
    while follower.sequence() < end {
        let expected = follower.sequence();
        let enough = (end - expected).min(READ_CHANGES) as usize;
        let read = block_on(follower.read(&segments, logs.durable(shard), enough))?;
        let first = read.first().map_or(follower.sequence(), |logged| logged.sequence);
        // The removals of messages that it shows may have gone with the dropped segments.
        if expected != 0 && first != expected {
            return Err(CatalogError::Unusable("retention has overtaken it".into()));
        }
        read.into_iter().for_each(|logged| batch.add(logged.change));
    }
    Ok(batch)
}
