//! Collects a new message's content from a thread that is not a shard.

use std::rc::Rc;

use async_channel::Sender;
use async_trait::async_trait;
use bytes::Bytes;
use consign_connector::{ShardStorage, SpoolPurpose};
use consign_hub::{HubError, SpoolError, Upload};
use consign_model::{Content, INLINE_BYTES_MAX, MessageId};

use crate::channels::{CHUNKS_IN_FLIGHT_MAX, Channels};
use crate::shard_thread::ShardThread;

/// Small content stays on the caller's thread. Larger content streams to its message's shard.
pub(crate) struct ShardUpload {
    channels: Channels,
    message: MessageId,
    small: Vec<u8>,
    large: Option<LargeUpload>,
}

struct LargeUpload {
    /// `None` ends the content. A channel that closes without it abandons the upload.
    chunks: Sender<Option<Bytes>>,
    result: oneshot::AsyncReceiver<Result<Content, SpoolError>>,
}

#[async_trait]
impl Upload for ShardUpload {
    async fn write(&mut self, chunk: Bytes) -> Result<(), SpoolError> {
        if self.large.is_none() && self.small.len() + chunk.len() <= INLINE_BYTES_MAX {
            self.small.extend_from_slice(&chunk);
            return Ok(());
        }
        let large = match self.large.take() {
            Some(large) => large,
            None => self.start_spool().await?,
        };
        if large.chunks.send(Some(chunk)).await.is_err() {
            return large.result.await.unwrap_or(Err(HubError::Stopping.into())).map(drop);
        }
        self.large = Some(large);
        Ok(())
    }

    async fn finish(self: Box<Self>) -> Result<Content, SpoolError> {
        let Some(large) = self.large else { return Ok(Content::InMemory(self.small)) };
        let _ = large.chunks.send(None).await;
        large.result.await.unwrap_or(Err(HubError::Stopping.into()))
    }
}

impl ShardUpload {
    pub fn new(channels: Channels, message: MessageId) -> ShardUpload {
        ShardUpload { channels, message, small: Vec::new(), large: None }
    }

    async fn start_spool(&mut self) -> Result<LargeUpload, HubError> {
        let (chunks, incoming) = async_channel::bounded::<Option<Bytes>>(CHUNKS_IN_FLIGHT_MAX);
        let (sender, result) = oneshot::async_channel();
        let message = self.message;
        let first = std::mem::take(&mut self.small);
        let spool = async move |shard: Rc<ShardThread>| {
            let mut spool = shard.storage().spool(message, SpoolPurpose::Intake);
            spool.write(&first).await?;
            while let Some(chunk) = incoming.recv().await.map_err(|_| HubError::Stopping)? {
                spool.write(&chunk).await?;
            }
            spool.finish().await
        };
        let start = async move |shard| {
            consign_reactor::spawn(async move { drop(sender.send(spool(shard).await)) });
        };
        self.channels.with(message, start).await?;
        Ok(LargeUpload { chunks, result })
    }
}
