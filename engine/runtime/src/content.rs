//! Writing and reading a message's bytes, in bounded memory.

use std::collections::VecDeque;
use std::rc::Rc;

use async_channel::{Receiver, Sender};
use bytes::Bytes;
use consign_edi::{Field, Identifiers, Scanner};
use consign_log::{
    Attributes, BlobReader, Content, INLINE_BYTES_MAX, LogError, MessageId, Part, SmolStr,
};
use consign_uring::UringDisk;

use crate::{Hub, HubError, Shard};

/// Chunks on their way between a shard and another thread.
const CHUNKS_IN_FLIGHT_MAX: usize = 2;

#[derive(Debug, thiserror::Error)]
pub enum SpoolError {
    #[error("the data directory is short of space; free some, or shorten the retention")]
    LowSpace,
    #[error(transparent)]
    Hub(#[from] HubError),
}

impl From<LogError> for SpoolError {
    fn from(error: LogError) -> SpoolError {
        if error.is_disk_full() { SpoolError::LowSpace } else { SpoolError::Hub(error.into()) }
    }
}

/// Learns what a message's record says about one document, as that streams by.
#[derive(Default)]
pub struct Describer {
    hasher: blake3::Hasher,
    edi: Scanner,
}

impl Describer {
    pub fn push(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.edi.push(bytes);
    }

    /// Adds what search should find the document by to its message's `identifiers`.
    pub fn finish(
        self,
        file_name: Option<String>,
        content_type: String,
        content: Content,
        identifiers: &mut Attributes,
    ) -> Part {
        merge(self.edi.finish(), identifiers);
        let mut digest = [0; 16];
        self.hasher.finalize_xof().fill(&mut digest);
        Part { file_name, content_type, content, digest }
    }
}

/// The limits on identifiers hold for a whole message, however many documents it has.
fn merge(mut found: Identifiers, identifiers: &mut Attributes) {
    if !found.is_empty() && !identifiers.0.is_empty() {
        let latest = std::mem::take(&mut found);
        identifiers.0.retain(|(name, value)| {
            Field::from_name(name).map(|field| found.add(field, value)).is_none()
        });
        latest.into_vec().iter().for_each(|(field, value)| found.add(*field, value));
    }
    let named = |(field, value): (Field, String)| (SmolStr::new_static(field.name()), value);
    identifiers.0.extend(found.into_vec().into_iter().map(named));
}

/// Collects content on a shard. Dropping it unfinished removes what it wrote.
pub struct Spool {
    inner: consign_log::Spool<UringDisk>,
    hub: Hub,
    is_intake: bool,
}

impl Spool {
    pub fn len(&self) -> u64 {
        self.inner.len()
    }

    pub fn is_empty(&self) -> bool {
        self.inner.is_empty()
    }

    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), SpoolError> {
        let is_blob = self.len() + bytes.len() as u64 > INLINE_BYTES_MAX as u64;
        if is_blob && !self.hub.0.space.take(bytes.len() as u64, self.is_intake) {
            return Err(SpoolError::LowSpace);
        }
        Ok(self.inner.write(bytes).await?)
    }

    /// Held in memory if it is small, else a durable blob.
    pub async fn finish(self) -> Result<Content, SpoolError> {
        Ok(self.inner.finish().await?)
    }

    /// A durable blob, however small it is.
    pub async fn finish_as_blob(self) -> Result<Content, SpoolError> {
        let is_counted = self.len() > INLINE_BYTES_MAX as u64;
        if !is_counted && !self.hub.0.space.take(self.len(), self.is_intake) {
            return Err(SpoolError::LowSpace);
        }
        Ok(self.inner.finish_as_blob().await?)
    }
}

/// Reads several runs of bytes as one. Damaged content ends in an error, never in its last bytes.
pub struct ContentReader {
    shard: Rc<Shard>,
    contents: VecDeque<Content>,
    blob: Option<BlobReader<UringDisk>>,
}

impl ContentReader {
    pub async fn next(&mut self) -> Result<Option<Bytes>, LogError> {
        loop {
            if let Some(blob) = &mut self.blob {
                match blob.next().await? {
                    Some(chunk) => return Ok(Some(chunk.into())),
                    None => self.blob = None,
                }
            }
            let node = &self.shard.node;
            match self.contents.pop_front() {
                None => return Ok(None),
                Some(content) if content.is_empty() => {}
                Some(Content::Held(bytes)) => return Ok(Some(bytes.into())),
                Some(Content::Inline { at, len }) => {
                    return Ok(Some(node.journal().read_inline(at, len).await?.into()));
                }
                Some(Content::Blob(blob)) => {
                    self.blob = Some(BlobReader::open(node.blobs(), blob).await?)
                }
            }
        }
    }
}

impl Shard {
    /// For a new message, on any shard. It fails when the disk is short of space.
    pub fn spool(&self, message: MessageId) -> Spool {
        let inner = consign_log::Spool::new(self.node.blobs().clone(), message, fastrand::u64(..));
        Spool { inner, hub: self.hub().clone(), is_intake: true }
    }

    /// For what a delivery stores. It may use part of the space that intake leaves free.
    pub fn delivery_spool(&self, message: MessageId) -> Spool {
        let mut spool = self.spool(message);
        spool.is_intake = false;
        spool
    }

    /// Inline content is readable only on its message's shard, which is where attempts run.
    pub fn read(self: &Rc<Self>, contents: Vec<Content>) -> ContentReader {
        ContentReader { shard: self.clone(), contents: contents.into(), blob: None }
    }

    /// Removes a blob that no record will name after all.
    pub fn discard(&self, content: &Content) {
        use consign_log::Disk;
        content.blob().into_iter().for_each(|blob| self.node.blobs().discard(&blob.file_name()));
    }
}

/// Collects a new message's content from a thread that is not a shard.
pub struct Upload {
    hub: Hub,
    message: MessageId,
    small: Vec<u8>,
    large: Option<LargeUpload>,
}

struct LargeUpload {
    /// `None` ends the content. A channel that closes without it abandons the upload.
    chunks: Sender<Option<Bytes>>,
    result: oneshot::AsyncReceiver<Result<Content, SpoolError>>,
}

impl Upload {
    pub async fn write(&mut self, chunk: Bytes) -> Result<(), SpoolError> {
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

    pub async fn finish(self) -> Result<Content, SpoolError> {
        let Some(large) = self.large else { return Ok(Content::Held(self.small)) };
        let _ = large.chunks.send(None).await;
        large.result.await.unwrap_or(Err(HubError::Stopping.into()))
    }

    async fn start_spool(&mut self) -> Result<LargeUpload, HubError> {
        let (chunks, incoming) = async_channel::bounded::<Option<Bytes>>(CHUNKS_IN_FLIGHT_MAX);
        let (sender, result) = oneshot::async_channel();
        let (message, first) = (self.message, std::mem::take(&mut self.small));
        let spool = async move |shard: Rc<Shard>| {
            let mut spool = shard.spool(message);
            spool.write(&first).await?;
            while let Some(chunk) = incoming.recv().await.map_err(|_| HubError::Stopping)? {
                spool.write(&chunk).await?;
            }
            spool.finish().await
        };
        let start = async move |shard| {
            glommio::spawn_local(async move { drop(sender.send(spool(shard).await)) }).detach();
        };
        self.hub.with(message, start).await?;
        Ok(LargeUpload { chunks, result })
    }
}

impl Hub {
    pub fn upload(&self, message: MessageId) -> Upload {
        Upload { hub: self.clone(), message, small: Vec::new(), large: None }
    }

    /// Streams a message's contents to any thread. The channel closes after the last chunk or an error.
    pub async fn read(
        &self,
        message: MessageId,
        contents: Vec<Content>,
    ) -> Result<Receiver<Result<Bytes, LogError>>, HubError> {
        let (sender, receiver) = async_channel::bounded(CHUNKS_IN_FLIGHT_MAX);
        let stream = move |mut reader: ContentReader| async move {
            while let Some(chunk) = reader.next().await.transpose() {
                let is_error = chunk.is_err();
                if sender.send(chunk).await.is_err() || is_error {
                    break;
                }
            }
        };
        let start = async move |shard: Rc<Shard>| {
            drop(glommio::spawn_local(stream(shard.read(contents))).detach())
        };
        self.with(message, start).await?;
        Ok(receiver)
    }

    /// For content that is known to be small, such as headers or a receipt.
    pub async fn read_whole(
        &self,
        message: MessageId,
        content: Content,
    ) -> Result<Vec<u8>, HubError> {
        let read = async move |shard: Rc<Shard>| {
            let (mut reader, mut whole) = (shard.read(vec![content]), Vec::new());
            while let Some(chunk) = reader.next().await? {
                whole.extend_from_slice(&chunk);
            }
            Ok(whole)
        };
        self.with(message, read).await?
    }
}
