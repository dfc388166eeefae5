//! Runs a call on a shard's thread, from any thread.

use std::rc::Rc;
use std::sync::Arc;

use async_channel::Sender;
use consign_hub::HubError;
use consign_model::MessageId;

use crate::shard_thread::{Call, ShardThread};
use crate::shared::Shared;

/// Chunks of content on their way between a shard and another thread.
pub(crate) const CHUNKS_IN_FLIGHT_MAX: usize = 2;

#[derive(Clone)]
pub(crate) struct Channels {
    pub shared: Arc<Shared>,
    /// One for each shard.
    pub calls: Arc<[Sender<Call>]>,
}

impl Channels {
    /// Runs `work` on a shard, to its end, even if the caller stops waiting.
    pub async fn on<T, F>(
        &self,
        shard: usize,
        work: impl FnOnce(Rc<ShardThread>) -> F + Send + 'static,
    ) -> Result<T, HubError>
    where
        T: Send + 'static,
        F: Future<Output = T> + 'static,
    {
        let (sender, receiver) = oneshot::async_channel();
        let call: Call = Box::new(move |shard| {
            consign_reactor::spawn(async move { drop(sender.send(work(shard).await)) });
        });
        if let Some(call) = ShardThread::call_if_current(&self.shared, shard, call) {
            self.calls[shard].send(call).await.map_err(|_| HubError::Stopping)?;
        }
        receiver.await.map_err(|_| HubError::Stopping)
    }

    /// As [`Channels::on`], on the shard that has the message.
    pub fn with<T, F>(
        &self,
        id: MessageId,
        work: impl FnOnce(Rc<ShardThread>) -> F + Send + 'static,
    ) -> impl Future<Output = Result<T, HubError>>
    where
        T: Send + 'static,
        F: Future<Output = T> + 'static,
    {
        self.on(id.shard(self.calls.len()), work)
    }

    /// Runs `work` on all shards at once.
    pub async fn on_each<T, F>(
        &self,
        work: impl FnOnce(Rc<ShardThread>) -> F + Clone + Send + 'static,
    ) -> Result<Vec<T>, HubError>
    where
        T: Send + 'static,
        F: Future<Output = T> + 'static,
    {
        let calls: Vec<_> =
            (0..self.calls.len()).map(|shard| self.on(shard, work.clone())).collect();
        futures_util::future::try_join_all(calls).await
    }
}
