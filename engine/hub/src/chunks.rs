//! Reads a message's content to its known end.

use async_channel::Receiver;
use bytes::Bytes;
use consign_model::{Content, MessageId};

use crate::error::{HubError, StorageError};
use crate::hub::Hub;

/// Unlike the channel of [`Engine::read`](crate::Engine::read), it never ends early without an error.
pub struct Chunks {
    receiver: Receiver<Result<Bytes, StorageError>>,
    left: u64,
}

impl Hub {
    /// Reads the contents as one.
    pub async fn chunks(&self, id: MessageId, contents: Vec<Content>) -> Result<Chunks, HubError> {
        let left = contents.iter().map(Content::len).sum();
        Ok(Chunks { receiver: self.read(id, contents).await?, left })
    }
}

impl Chunks {
    pub async fn next(&mut self) -> Result<Option<Bytes>, HubError> {
        if self.left == 0 {
            return Ok(None);
        }
        // When the hub stops, the channel just closes.
        let chunk = self.receiver.recv().await.map_err(|_| HubError::Stopping)??;
        self.left = self.left.saturating_sub(chunk.len() as u64);
        Ok(Some(chunk))
    }
}
