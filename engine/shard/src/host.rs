//! The world as a shard sees it.

use std::rc::Rc;

use consign_log::Mark;
use consign_model::{Facts, MessageId, QueueKey, Time};

use consign_core::{ChangeSummary, ClaimedDelivery, Rules, ShardMessage};

/// The methods that are not `async` only queue work: they never call back into the shard.
#[expect(async_fn_in_trait, reason = "a shard's futures never leave its thread")]
pub trait Host {
    fn now(&self) -> Time;
    fn rules(&self) -> Rc<dyn Rules>;
    /// Has [`ShardEngine::receive`](crate::ShardEngine::receive) called on that shard, which may be this one.
    fn send(&self, shard: usize, shard_message: ShardMessage);
    /// `facts` are at hand if the claim came with the message.
    fn start(&self, attempt: ClaimedDelivery, facts: Option<Box<Facts>>);
    /// A mailbox whose gate is on this shard has a delivery for the next claim.
    fn announce_claimable(&self, queue: QueueKey);
    /// Has [`ShardEngine::tick`](crate::ShardEngine::tick) called at this time, or sooner.
    fn wake_by(&self, time: Time);
    /// The log is durable up to here. Told before any answer that depends on it leaves.
    fn advance(&self, durable: Mark);
    /// Recovery has found no message with a higher ID.
    fn recovered_up_to(&self, newest: MessageId);
    fn observe(&self, event: ChangeSummary);
    /// Lets other work run between the pieces of a long job.
    async fn pause(&self);
}
