//! What the hub asks of its sources and targets. Each shard has its own set.

use std::rc::Rc;
use std::sync::Arc;

use consign_config::{Config, Source, Target};
use consign_core::{EngineError, Lease, Preparation, Report};
use consign_log::{Delivery, Facts, SmolStr};
use futures_lite::future::BoxedLocal;

use crate::Shard;

/// Called once on each shard's thread.
pub type ConnectorsFactory = fn(Rc<Shard>) -> Rc<dyn Connectors>;

/// Every future is run to its end.
pub trait Connectors {
    /// A receiver is started on every shard, a poller on one. The error names cause and remedy.
    /// When its settings change, a source that cannot be reconfigured is stopped on all shards and
    /// then started again.
    fn start_source(
        self: Rc<Self>,
        source: Arc<Source>,
    ) -> BoxedLocal<Result<Box<dyn RunningSource>, String>>;

    /// Makes one attempt, on the message's shard. No other is made until it ends.
    fn attempt(self: Rc<Self>, job: Job) -> BoxedLocal<Report>;
}

pub trait RunningSource {
    /// Goes on as `source`, with its name and settings, if it can do that without a stop.
    fn reconfigure(&self, _source: &Source) -> bool {
        false
    }

    /// Takes no new work, and finishes what is in flight within `grace`.
    fn stop(self: Box<Self>, grace: std::time::Duration) -> BoxedLocal<()>;
}

/// One attempt at a delivery.
pub struct Job {
    pub shard: Rc<Shard>,
    pub config: Arc<Config>,
    /// `None` for an asynchronous receipt that we owe: `facts.receipt`, to `delivery.partner`.
    pub target: Option<Arc<Target>>,
    /// Its number tells the attempts of one delivery apart.
    pub lease: Lease,
    /// As it was claimed, with what earlier attempts have stored.
    pub delivery: Delivery,
    pub facts: Facts,
    pub group: SmolStr,
    /// For the `profile` of a request that is packed now.
    pub profile: u64,
}

impl Job {
    /// Stores what the next attempt must know. Act on it only if this succeeds.
    pub async fn prepare(&self, preparation: Preparation) -> Result<(), EngineError> {
        self.shard.node.prepare(self.lease, preparation).await
    }
}
