//! The thread that keeps the database up to date with the logs.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use consign_log::Follower;
use rusqlite::Connection;

use crate::batch::Batch;
use crate::shared::{FollowerState, Shared};
use crate::{CatalogError, database, read, write};

/// While nobody asks, changes gather for this long, so that most of a message's make one write.
const GATHER: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(1);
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
        let batch = read::next_batch(&*shared.logs, &mut followers, &watermarks)?;
        let sequences: Vec<_> = followers.iter().map(Follower::sequence).collect();
        if sequences != shared.progress().sequences {
            store(&mut connection, batch, &sequences)?;
        }
        let has_caught_up = sequences.iter().zip(&watermarks).all(|(at, end)| at >= end);
        shared.update(|progress| (progress.sequences, progress.trouble) = (sequences, None));
        if has_caught_up {
            pause(shared, GATHER, |progress| progress.is_wanted || progress.damage.is_some());
        }
    }
}

fn store(connection: &mut Connection, batch: Batch, sequences: &[u64]) -> Result<(), CatalogError> {
    let transaction = connection.transaction()?;
    write::apply(&transaction, batch)?;
    database::save_sequences(&transaction, sequences.iter().copied())?;
    transaction.commit()?;
    database::bound_write_ahead_log(connection)?;
    Ok(())
}
