//! The thread that reads the logs and writes the database.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use consign_log::Follower;
use futures_lite::future::block_on;
use rusqlite::Connection;

use crate::batch::Batch;
use crate::shared::{FollowerState, Shared};
use crate::{CatalogError, database};

/// While nobody asks, changes gather for this long, so that most of a message's make one write.
const GATHER: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(1);
/// Over all shards; bounds a batch's memory.
const BATCH_CHANGES: usize = 8192;
const READ_CHANGES: usize = 512;
const READERS: usize = 3;

pub(crate) fn run(shared: &Shared, directory: &Path) {
    let mut is_unusable = false;
    while !shared.progress().is_stopping {
        let cleared = if is_unusable { database::remove(directory) } else { Ok(()) };
        let ended = cleared.and_then(|()| follow(shared, directory));
        shared.update(|progress| progress.is_open = false);
        shared.readers.write().unwrap_or_else(PoisonError::into_inner).clear();
        let was_unusable = is_unusable;
        is_unusable = matches!(ended, Err(CatalogError::Unusable(_)));
        match ended.and_then(|()| database::mark_whole(directory)) {
            Ok(()) => {}
            Err(CatalogError::Unusable(why)) => {
                tracing::warn!("the catalog is built again from the log, because {why}");
                if was_unusable {
                    pause(shared, RETRY, |_| false);
                }
            }
            Err(error) => {
                let trouble = Some(error.to_string());
                if shared.progress().trouble != trouble {
                    tracing::error!("lists and search are out of date: {error}");
                }
                shared.update(|progress| progress.trouble = trouble);
                pause(shared, RETRY, |_| false);
            }
        }
    }
}

fn pause(shared: &Shared, time: Duration, should_end: impl Fn(&FollowerState) -> bool) {
    let should_go_on =
        |progress: &mut FollowerState| !progress.is_stopping && !should_end(progress);
    drop(shared.changed.wait_timeout_while(shared.progress(), time, should_go_on));
}

/// Returns `Ok` when the catalog is stopped.
fn follow(shared: &Shared, directory: &Path) -> Result<(), CatalogError> {
    let (mut connection, sequences) = database::open(directory, &*shared.logs)?;
    let mut followers: Vec<_> = sequences.iter().copied().map(Follower::from_sequence).collect();
    let readers = (0..READERS).map(|_| database::reader(directory).map(Mutex::new));
    let readers = readers.collect::<Result<_, _>>()?;
    *shared.readers.write().unwrap_or_else(PoisonError::into_inner) = readers;
    shared.update(|it| (it.sequences, it.is_open, it.damage) = (sequences, true, None));
    loop {
        {
            let mut progress = shared.progress();
            progress.is_wanted = false;
            match progress.damage.clone() {
                Some(damage) => return Err(CatalogError::Unusable(damage)),
                None if progress.is_stopping => return Ok(()),
                None => {}
            }
        }
        let watermarks = shared.watermarks();
        round(shared, &mut connection, &mut followers, &watermarks)?;
        let sequences: Vec<_> = followers.iter().map(Follower::sequence).collect();
        let has_caught_up = sequences.iter().zip(&watermarks).all(|(at, end)| at >= end);
        shared.update(|progress| (progress.sequences, progress.trouble) = (sequences, None));
        if has_caught_up {
            pause(shared, GATHER, |progress| progress.is_wanted || progress.damage.is_some());
        }
    }
}

/// Reads the shards in turn, so that a rebuild adds rows roughly in the order of their keys.
fn round(
    shared: &Shared,
    connection: &mut Connection,
    followers: &mut [Follower],
    watermarks: &[u64],
) -> Result<(), CatalogError> {
    let (mut batch, mut changes, mut has_moved) = (Batch::default(), 0, false);
    while changes < BATCH_CHANGES {
        let behind = followers.iter_mut().zip(watermarks).enumerate();
        let mut behind = behind.filter(|(_, (it, end))| it.sequence() < **end).peekable();
        if behind.peek().is_none() {
            break;
        }
        for (shard, (follower, _)) in behind {
            let (logs, expected) = (&shared.logs, follower.sequence());
            let read =
                block_on(follower.read(&logs.segments(shard), logs.durable(shard), READ_CHANGES))?;
            let first = read.first().map_or(follower.sequence(), |logged| logged.sequence);
            // The removals of messages that it shows may have gone with the dropped segments.
            if expected != 0 && first != expected {
                return Err(CatalogError::Unusable("retention has overtaken it".into()));
            }
            (changes, has_moved) = (changes + read.len(), true);
            read.into_iter().for_each(|logged| batch.add(logged.change));
        }
    }
    if has_moved {
        let transaction = connection.transaction()?;
        crate::write::apply(&transaction, batch)?;
        database::save_sequences(&transaction, followers.iter().map(Follower::sequence))?;
        transaction.commit()?;
        database::bound_write_ahead_log(connection)?;
    }
    Ok(())
}
