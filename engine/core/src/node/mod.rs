//! One shard: the machine and the gates over a log.
//!
//! A change is applied as soon as it is appended, so the next decision sees it. All that leaves the
//! shard because of it (answers, notes, attempts, events) waits until it is durable.
//!
//! Call order: [`Node::open`], then keep [`Node::commit`] running, hand in notes and ticks, and
//! call [`Node::keep_house`] now and then. All other methods may run at any time, interleaved.

mod commit;
mod edit;
mod host;
mod housekeeping;
mod intake;
mod open;
mod query;
mod work;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use consign_log::{Disk, Index, Journal, LogError, MessageId, Time};

use crate::gate::Gates;
use crate::machine::Machine;
use crate::{Place, QueueKey, Rejection};
pub use host::{Attempt, Event, Host, Lease};
pub use intake::Admission;
pub use query::UnfinishedMessage;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error(transparent)]
    Store(#[from] LogError),
}

#[derive(Debug, Clone, Copy)]
pub struct NodeOptions {
    pub shard: usize,
    pub shards: usize,
    pub segment_bytes: u32,
    /// A checkpoint is due after this much log, or more where checkpoints are large.
    pub checkpoint_bytes: u64,
}

/// The credit that an attempt under way holds.
struct Credit {
    queue: QueueKey,
    place: Place,
    is_probe: bool,
}

pub struct Node<D: Disk, H: Host> {
    options: NodeOptions,
    host: H,
    journal: Journal<D>,
    index: Index<D>,
    blobs: D,
    machine: RefCell<Machine>,
    gates: RefCell<Gates>,
    pending: RefCell<commit::Pending>,
    reservations: RefCell<edit::Reservations>,
    running: RefCell<BTreeMap<Lease, Credit>>,
    /// Messages with no verdict whose source is still at work on them.
    receiving: RefCell<BTreeSet<MessageId>>,
    house: RefCell<housekeeping::House>,
    last_tick: Cell<Time>,
}

impl<D: Disk, H: Host> Node<D, H> {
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
