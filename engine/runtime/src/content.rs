//! Writes and reads content on a shard's own thread, in bounded memory.

use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use crate::disk::ShardDisk;
use async_trait::async_trait;
use bytes::Bytes;
use consign_connector::{ContentReader, ShardStorage, Spool, SpoolPurpose};
use consign_core::{Lease, Preparation};
use consign_hub::{HubError, SpoolError, StorageError};
use consign_log::{BlobReader, Disk, LogError};
use consign_model::{Content, INLINE_BYTES_MAX, MessageId};
use consign_shard::ShardEngine;

use crate::error::{hub_error, storage_error};
use crate::host::ShardHost;
use crate::shared::Shared;

#[derive(Clone)]
pub(crate) struct LogStorage(pub Rc<ShardEngine<ShardDisk, ShardHost>>);

#[async_trait(?Send)]
impl ShardStorage for LogStorage {
    fn spool(&self, message: MessageId, purpose: SpoolPurpose) -> Box<dyn Spool> {
        let inner = consign_log::Spool::new(self.0.blobs().clone(), message, fastrand::u64(..));
        Box::new(LogSpool { inner, shared: self.0.host().shared.clone(), purpose })
    }

    fn read(&self, contents: Vec<Content>) -> Box<dyn ContentReader> {
        Box::new(LogReader { storage: self.clone(), contents: contents.into(), blob: None })
    }

    fn discard(&self, content: &Content) {
        if let Some(blob) = content.blob() {
            self.0.blobs().discard(&blob.file_name());
        }
    }

    async fn prepare(&self, lease: Lease, preparation: Preparation) -> Result<(), HubError> {
        self.0.prepare(lease, preparation).await.map_err(hub_error)
    }
}

struct LogSpool {
    inner: consign_log::Spool<ShardDisk>,
    shared: Arc<Shared>,
    purpose: SpoolPurpose,
}

impl LogSpool {
    fn take_space(&self, bytes: u64) -> Result<(), SpoolError> {
        let has_room = self.shared.space.take(bytes, self.purpose == SpoolPurpose::Intake);
        if has_room { Ok(()) } else { Err(SpoolError::LowSpace) }
    }
}

#[async_trait(?Send)]
impl Spool for LogSpool {
    fn size(&self) -> u64 {
        self.inner.len()
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<(), SpoolError> {
        if self.size() + bytes.len() as u64 > INLINE_BYTES_MAX as u64 {
            self.take_space(bytes.len() as u64)?;
        }
        Ok(self.inner.write(bytes).await.map_err(storage_error)?)
    }

    async fn finish(self: Box<Self>) -> Result<Content, SpoolError> {
        Ok(self.inner.finish().await.map_err(storage_error)?)
    }

    async fn finish_as_blob(self: Box<Self>) -> Result<Content, SpoolError> {
        // Larger content has been counted as it came.
        if self.size() <= INLINE_BYTES_MAX as u64 {
            self.take_space(self.size())?;
        }
        Ok(self.inner.finish_as_blob().await.map_err(storage_error)?)
    }
}

struct LogReader {
    storage: LogStorage,
    contents: VecDeque<Content>,
    blob: Option<BlobReader<ShardDisk>>,
}

impl LogReader {
    async fn read(&mut self) -> Result<Option<Vec<u8>>, LogError> {
        let engine = &self.storage.0;
        loop {
            if let Some(blob) = &mut self.blob {
                match blob.next().await? {
                    Some(chunk) => return Ok(Some(chunk)),
                    None => self.blob = None,
                }
            }
            match self.contents.pop_front() {
                None => return Ok(None),
                Some(content) if content.is_empty() => {}
                Some(Content::InMemory(bytes)) => return Ok(Some(bytes)),
                Some(Content::Inline { key, len }) => {
                    return engine.journal().read_inline(key, len).await.map(Some);
                }
                Some(Content::Blob(blob)) => {
                    self.blob = Some(BlobReader::open(engine.blobs(), blob).await?)
                }
                Some(Content::Lost { .. }) => {
                    let file = "the message's content".to_owned();
                    return Err(LogError::Damaged {
                        file,
                        offset: 0,
                        why: "a salvage found it lost",
                    });
                }
            }
        }
    }
}

#[async_trait(?Send)]
impl ContentReader for LogReader {
    async fn next(&mut self) -> Result<Option<Bytes>, StorageError> {
        Ok(self.read().await.map_err(storage_error)?.map(Bytes::from))
    }
}
