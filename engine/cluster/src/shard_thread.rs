//! A node's shards. They run the connectors, and keep no messages of their own.

use std::rc::Rc;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use async_channel::{Receiver, Sender};
use consign_connector::{Registry, Shard, Sources, Targets};
use consign_core::{AttemptReport, ClaimedDelivery};
use consign_hub::HubError;
use consign_model::Facts;
use consign_reactor::cpu::Backlog;
use tokio::sync::oneshot;
use tracing::Instrument;

use crate::content::NodeStorage;
use crate::error::StartError;
use crate::node::Node;

const CALLS_QUEUED_MAX: usize = 1024;

type Call = Box<dyn FnOnce(Rc<Connectors>) + Send>;

pub(crate) struct Connectors {
    pub sources: Sources,
    pub targets: Targets,
}

struct Channel {
    sender: Sender<Call>,
    receiver: Receiver<Call>,
    backlog: OnceLock<Backlog>,
}

pub(crate) struct Shards(Vec<Channel>);

impl Shards {
    pub fn new(count: usize) -> Shards {
        let channels = (0..count).map(|_| async_channel::bounded(CALLS_QUEUED_MAX));
        let channel = |(sender, receiver)| Channel { sender, receiver, backlog: OnceLock::new() };
        Shards(channels.map(channel).collect())
    }

    /// For about how long every shard has work, even if no commit is made.
    pub fn busy_for(&self) -> Duration {
        let backlogs = self.0.iter().filter_map(|it| it.backlog.get());
        backlogs.map(Backlog::time).min().unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    async fn on<T: Send + 'static, F: Future<Output = T> + 'static>(
        &self,
        shard: usize,
        work: impl FnOnce(Rc<Connectors>) -> F + Send + 'static,
    ) -> Result<T, HubError> {
        let (sender, receiver) = oneshot::channel();
        let call: Call = Box::new(move |connectors| {
            consign_reactor::spawn(async move { drop(sender.send(work(connectors).await)) });
        });
        self.0[shard].sender.send(call).await.map_err(|_| HubError::Stopping)?;
        receiver.await.map_err(|_| HubError::Stopping)
    }

    /// Runs `work` on all shards at once.
    pub async fn on_each<T: Send + 'static, F: Future<Output = T> + 'static>(
        &self,
        work: impl FnOnce(Rc<Connectors>) -> F + Clone + Send + 'static,
    ) -> Result<Vec<T>, HubError> {
        let calls: Vec<_> = (0..self.count()).map(|shard| self.on(shard, work.clone())).collect();
        futures_util::future::try_join_all(calls).await
    }

    /// `None` if it was cancelled.
    pub async fn attempt(
        &self,
        claim: ClaimedDelivery,
        facts: Arc<Facts>,
    ) -> Option<AttemptReport> {
        let id = claim.lease.delivery.message;
        let attempt = async move |shard: Rc<Connectors>| {
            let span = tracing::debug_span!("attempt", message_id = %id);
            shard.targets.attempt(claim, Ok(Box::new((*facts).clone()))).instrument(span).await
        };
        self.on(id.shard(self.count()), attempt).await.ok()?
    }
}

/// Returns once they all run. The threads end with the process.
pub(crate) fn start(node: &Arc<Node>, registry: &Registry) -> Result<(), StartError> {
    let (report, reports) = mpsc::channel();
    for number in 0..node.shards.count() {
        let (node, registry, report) = (node.clone(), registry.clone(), report.clone());
        let run = move || {
            let ended = consign_reactor::run(node.backend, serve(&node, number, registry, &report));
            let _ = report.send(ended);
        };
        std::thread::Builder::new()
            .name(format!("shard-{number}"))
            .spawn(run)
            .map_err(StartError::Thread)?;
    }
    drop(report);
    reports.iter().take(node.shards.count()).try_for_each(|it| it.map_err(StartError::Thread))
}

async fn serve(
    node: &Arc<Node>,
    number: usize,
    registry: Registry,
    report: &mpsc::Sender<std::io::Result<()>>,
) {
    let shard = Shard::new(node.hub().clone(), number, Box::new(NodeStorage(node.clone())));
    let sources = Sources::new(shard.clone(), registry.clone());
    let connectors = Rc::new(Connectors { sources, targets: Targets::new(shard, registry) });
    consign_reactor::pin(number, node.shards.count());
    let channel = &node.shards.0[number];
    channel.backlog.get_or_init(Backlog::of_this_shard);
    let _ = report.send(Ok(()));
    // Each call has a caller that waits for it, which bounds the tasks they start.
    while let Ok(call) = channel.receiver.recv().await {
        call(connectors.clone());
    }
}
