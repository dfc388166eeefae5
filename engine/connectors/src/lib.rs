//! Sources and targets: the AS2 receiver and sender, the file poller and writer, the HTTP poster.
//!
//! A source hands the hub a verdict on each message, and answers or removes nothing before that is
//! durable. A target makes one attempt at a time, and reports it with one line for the history.

mod answer;
mod attempt;
mod coding;
mod folder;
mod mask;
mod owed_receipt;
mod poller;
mod poster;
mod receipt;
mod receiver;
mod sender;
mod token;
mod trace;
mod web;
mod writer;

use std::rc::Rc;
use std::sync::Arc;

use consign_config::{Source, SourceKind, TargetKind};
use consign_runtime::{Connectors, Job, Report, RunningSource, Shard};
use futures_lite::future::BoxedLocal;

pub use attempt::UNKNOWN_TYPE;
pub use owed_receipt::URL as RECEIPT_URL;
pub use poller::envelope::{polled_content_type, polled_submission};
pub use receipt::apply_stored_receipt;
pub use sender::TEST_TIMEOUT;

/// The name, among a message's details, of the HTTP compression that its `received` stage has.
pub const CONTENT_ENCODING: &str = "content_encoding";

/// The [`ConnectorsFactory`](consign_runtime::ConnectorsFactory) of all built-in kinds.
pub fn connectors(shard: Rc<Shard>) -> Rc<dyn Connectors> {
    writer::start_monitor(&shard);
    let web = web::Web::new(shard.hub().shards());
    Rc::new(BuiltIn {
        shard,
        web,
        request_memory: Rc::default(),
        writers: writer::Writers::default(),
    })
}

struct BuiltIn {
    shard: Rc<Shard>,
    web: web::Web,
    request_memory: Rc<receiver::MemoryBudget>,
    writers: writer::Writers,
}

impl Connectors for BuiltIn {
    fn start_source(
        self: Rc<Self>,
        source: Arc<Source>,
    ) -> BoxedLocal<Result<Box<dyn RunningSource>, String>> {
        Box::pin(async move {
            let (shard, name) = (Rc::clone(&self.shard), source.name.clone());
            match source.kind.clone() {
                SourceKind::As2Receiver(settings) => {
                    receiver::start(shard, Rc::clone(&self.request_memory), name, settings).await
                }
                SourceKind::FilePoller(settings) => Ok(poller::start(shard, name, settings).await),
            }
        })
    }

    fn attempt(self: Rc<Self>, job: Job) -> BoxedLocal<Report> {
        // Each kind is boxed apart, so that a file's attempt does not carry an HTTP client's state.
        Box::pin(async move {
            let (job, web) = (&job, &self.web);
            let ended = match job.target.as_ref().map(|target| &target.kind) {
                Some(TargetKind::FileWriter(it)) => Box::pin(self.writers.attempt(job, it)).await,
                Some(TargetKind::HttpPoster(it)) => Box::pin(poster::attempt(job, it, web)).await,
                Some(TargetKind::As2Sender(it)) => Box::pin(sender::attempt(job, it, web)).await,
                None => Box::pin(owed_receipt::attempt(job, web)).await,
            };
            ended.unwrap_or_else(Report::from)
        })
    }
}
