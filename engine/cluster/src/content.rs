//! Writes and reads content in bounded memory: small content in the database, and the rest as blobs.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use bytes::Bytes;
use consign_connector::{ContentReader, ShardStorage, Spool, SpoolPurpose};
use consign_core::{Lease, Preparation};
use consign_hub::{HubError, SpoolError, StorageError, StorageErrorKind, Upload};
use consign_model::{Content, INLINE_BYTES_MAX, MessageId};
use consign_objects::{BlobError, BlobReader, BlobSpool};

use crate::error::{blob_error, spool_error, storage_error};
use crate::node::{Node, lock};

const CHUNK_BYTES: usize = 256 << 10;

pub(crate) struct NodeStorage(pub Arc<Node>);

#[async_trait(?Send)]
impl ShardStorage for NodeStorage {
    fn spool(&self, message: MessageId, _purpose: SpoolPurpose) -> Box<dyn Spool> {
        Box::new(NodeSpool::new(self.0.clone(), message))
    }

    fn read(&self, contents: Vec<Content>) -> Box<dyn ContentReader> {
        Box::new(NodeReader::new(self.0.clone(), contents))
    }

    fn discard(&self, content: &Content) {
        self.0.discard(content);
    }

    async fn prepare(&self, lease: Lease, preparation: Preparation) -> Result<(), HubError> {
        self.0.run(self.0.clone().prepare(lease, preparation)).await
    }
}

impl Node {
    /// Removes a blob that no record names. If that fails, the sweep does it.
    pub fn discard(&self, content: &Content) {
        if let Some(blob) = content.blob() {
            let blobs = self.blobs.clone();
            self.spawn(async move { blobs.remove(&blob.file_name()).await });
        }
    }

    fn note_missed_content(&self) {
        *lock(&self.content_missed_at) = Some(Instant::now());
    }

    async fn write_blob<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, BlobError>> + Send + 'static,
    ) -> Result<T, SpoolError> {
        let written = self.run_on_blobs(work).await.map_err(SpoolError::from);
        written.and_then(|it| it.map_err(spool_error)).inspect_err(|error| {
            if matches!(error, SpoolError::Hub(HubError::Unavailable(_))) {
                self.note_missed_content();
            }
        })
    }

    /// As [`Node::run`], and gives up once the store of blobs is found to be away.
    async fn run_on_blobs<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, HubError> {
        let mut trouble = self.blob_trouble.subscribe();
        let troubled = async move {
            let text = trouble.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
            Err(HubError::Unavailable(text.unwrap_or_default()))
        };
        self.run(futures_lite::future::or(troubled, async { Ok(work.await) })).await
    }
}

pub(crate) struct NodeSpool {
    node: Arc<Node>,
    message: MessageId,
    size: u64,
    buffer: Vec<u8>,
    /// Once there is more than a buffer holds.
    spool: Option<BlobSpool>,
}

impl NodeSpool {
    pub fn new(node: Arc<Node>, message: MessageId) -> NodeSpool {
        NodeSpool { node, message, size: 0, buffer: Vec::new(), spool: None }
    }

    fn take_spool(&mut self) -> BlobSpool {
        self.spool.take().unwrap_or_else(|| BlobSpool::new(self.node.blobs.clone(), self.message))
    }

    async fn add(&mut self, bytes: &[u8]) -> Result<(), SpoolError> {
        self.size += bytes.len() as u64;
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() >= CHUNK_BYTES {
            let (mut spool, chunk) = (self.take_spool(), std::mem::take(&mut self.buffer));
            let write = async move { spool.write(chunk).await.map(|()| spool) };
            // Boxed, so that the small content of most messages pays nothing for it.
            self.spool = Some(Box::pin(self.node.write_blob(write)).await?);
        }
        Ok(())
    }

    async fn into_content(self) -> Result<Content, SpoolError> {
        match self.size <= INLINE_BYTES_MAX as u64 {
            true => Ok(Content::InMemory(self.buffer)),
            false => Box::pin(self.into_blob()).await,
        }
    }

    async fn into_blob(mut self) -> Result<Content, SpoolError> {
        let upload = self.take_spool().finish(self.buffer);
        Ok(Content::Blob(self.node.write_blob(upload).await?))
    }
}

#[async_trait(?Send)]
impl Spool for NodeSpool {
    fn size(&self) -> u64 {
        self.size
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), SpoolError> {
        self.add(bytes).await
    }

    async fn finish(self: Box<Self>) -> Result<Content, SpoolError> {
        self.into_content().await
    }

    async fn finish_as_blob(self: Box<Self>) -> Result<Content, SpoolError> {
        self.into_blob().await
    }
}

#[async_trait]
impl Upload for NodeSpool {
    async fn write(&mut self, chunk: Bytes) -> Result<(), SpoolError> {
        self.add(&chunk).await
    }

    async fn finish(self: Box<Self>) -> Result<Content, SpoolError> {
        self.into_content().await
    }
}

pub(crate) struct NodeReader {
    node: Arc<Node>,
    contents: VecDeque<Content>,
    blob: Option<BlobReader>,
}

fn unavailable(error: HubError) -> StorageError {
    StorageError { kind: StorageErrorKind::Unavailable, text: error.to_string() }
}

impl NodeReader {
    pub fn new(node: Arc<Node>, contents: Vec<Content>) -> NodeReader {
        NodeReader { node, contents: contents.into(), blob: None }
    }

    pub async fn read(&mut self) -> Result<Option<Bytes>, StorageError> {
        loop {
            if let Some(mut blob) = self.blob.take() {
                let read = self.node.run_on_blobs(async move { (blob.next().await, blob) });
                let (chunk, blob) = read.await.map_err(unavailable)?;
                if let Some(chunk) = chunk.map_err(blob_error)? {
                    self.blob = Some(blob);
                    return Ok(Some(chunk));
                }
            }
            match self.contents.pop_front() {
                None => return Ok(None),
                Some(content) if content.is_empty() => {}
                Some(Content::InMemory(bytes)) => return Ok(Some(bytes.into())),
                Some(Content::Inline { key, len }) => {
                    let database = self.node.database.clone();
                    let read = self.node.run(async move { Ok(database.content(key, len).await) });
                    let bytes = read.await.map_err(unavailable)?.map_err(storage_error)?;
                    let text = "the content is gone; retention may have removed it".into();
                    let gone = StorageError { kind: StorageErrorKind::NotFound, text };
                    return bytes.map(|bytes| Some(bytes.into())).ok_or(gone);
                }
                Some(Content::Blob(blob)) => {
                    self.blob = Some(BlobReader::new(self.node.blobs.clone(), blob))
                }
                Some(Content::Lost { .. }) => {
                    let text = "a salvage found the message's content lost".into();
                    return Err(StorageError { kind: StorageErrorKind::Damaged, text });
                }
            }
        }
    }
}

#[async_trait(?Send)]
impl ContentReader for NodeReader {
    async fn next(&mut self) -> Result<Option<Bytes>, StorageError> {
        self.read().await.inspect_err(|error| {
            if matches!(error.kind, StorageErrorKind::Unavailable) {
                self.node.note_missed_content();
            }
        })
    }
}
