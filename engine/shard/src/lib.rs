//! One shard of the embedded engine: the rules of `engine/core` over a log.
//!
//! It reaches the world only through [`Host`] and the disk trait, so a simulation runs the same code
//! as the hub.
//!
//! A change is applied as soon as it is appended, so the next decision sees it. All that leaves the
//! shard because of it (answers, messages to other shards, attempts) waits until it is durable.
//!
//! Call order: [`ShardEngine::open`], then keep [`ShardEngine::commit`] running, hand in shard messages and ticks, and
//! call [`ShardEngine::run_housekeeping`] now and then. All other methods may run at any time, interleaved.

mod claim;
mod commit;
mod edit;
mod host;
mod housekeeping;
mod intake;
mod mailbox;
mod open;
mod query;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use consign_log::{Disk, Index, Journal, Location, LogError};
use consign_model::{MessageId, QueueKey, Time};

use consign_core::{Gates, Lease, MessageTable, QueuePosition, Rejection, SpareCredits};
pub use host::Host;

#[derive(Debug, thiserror::Error)]
pub enum ShardError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Store(#[from] LogError),
}

#[derive(Debug, Clone, Copy)]
pub struct ShardOptions {
    pub shard: usize,
    pub shards: usize,
    pub segment_bytes: u32,
    /// A checkpoint is due after this much log, or more where checkpoints are large.
    pub checkpoint_bytes: u64,
}

/// The credit that an attempt under way holds.
struct Credit {
    queue: QueueKey,
    position: QueuePosition,
    is_probe: bool,
    claimed_at: Time,
    /// No delivery waited for it, and no setting makes it scarce.
    is_plentiful: bool,
}

pub struct ShardEngine<D: Disk, H: Host> {
    options: ShardOptions,
    host: H,
    journal: Journal<D>,
    index: Index<D>,
    blobs: D,
    table: RefCell<MessageTable<Location>>,
    gates: RefCell<Gates>,
    pending: RefCell<commit::Pending>,
    reservations: RefCell<edit::Reservations>,
    running: RefCell<BTreeMap<Lease, Credit>>,
    spare_credits: RefCell<BTreeMap<QueueKey, SpareCredits>>,
    /// Messages with no verdict whose source is still at work on them.
    receiving: RefCell<BTreeSet<MessageId>>,
    housekeeping: RefCell<housekeeping::Housekeeping>,
    last_tick: Cell<Time>,
}

impl<D: Disk, H: Host> ShardEngine<D, H> {
    pub fn host(&self) -> &H {
        &self.host
    }

    pub fn journal(&self) -> &Journal<D> {
        &self.journal
    }

    pub fn blobs(&self) -> &D {
        &self.blobs
    }
}

fn no_message(id: MessageId) -> Rejection {
    Rejection::NotFound(format!("there is no message {id}"))
}
