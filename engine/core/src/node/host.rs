//! The world as a shard sees it.

use std::rc::Rc;

use consign_log::{Delivery, DeliveryId, Line, Mark, MessageId, SmolStr, Status, Time};

use crate::{Note, Rules};

/// One worker's sole right to a delivery. It lasts until the attempt ends or the process does: a
/// lease that ran out by the clock would let a second attempt start beside the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lease {
    pub delivery: DeliveryId,
    /// Counts the delivery's claims from 1.
    pub number: u32,
}

/// A claimed delivery. Its worker must finish the lease.
#[derive(Debug, Clone)]
pub struct Attempt {
    pub lease: Lease,
    pub delivery: Delivery,
    pub group: SmolStr,
}

/// A change that has become durable, for the log and the metrics.
#[derive(Debug, Clone)]
pub struct Event {
    pub id: MessageId,
    pub status: Option<Status>,
    pub lines: Vec<Line>,
    /// The deliveries whose state it changed: target, and new state.
    pub transitions: Vec<(SmolStr, consign_log::DeliveryState)>,
}

/// The methods that are not `async` only queue work: they never call back into the node.
#[expect(async_fn_in_trait, reason = "a shard's futures never leave its thread")]
pub trait Host {
    fn now(&self) -> Time;
    fn rules(&self) -> Rc<dyn Rules>;
    /// Has [`Node::receive`](crate::Node::receive) called on that shard, which may be this one.
    fn send(&self, shard: usize, note: Note);
    fn start(&self, attempt: Attempt);
    /// Has [`Node::tick`](crate::Node::tick) called at this time, or sooner.
    fn wake_by(&self, time: Time);
    /// The log is durable up to here. Told before any answer that depends on it leaves.
    fn advance(&self, durable: Mark);
    /// Recovery has found no message with a higher ID.
    fn recovered_up_to(&self, newest: MessageId);
    fn observe(&self, event: Event);
    /// Lets other work run between the pieces of a long job.
    async fn pause(&self);
}
