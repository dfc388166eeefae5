//! Reads a blob in bounded memory, and withholds its last chunk unless the checksum over all of it holds.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use consign_model::Blob;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use object_store::{GetOptions, GetRange};

use crate::error::BlobError;
use crate::store::{BlobStore, path_of};

/// Each chunk crosses to another thread, so the network's small ones are joined.
const CHUNK_BYTES: usize = 256 << 10;

pub struct BlobReader {
    store: Arc<BlobStore>,
    blob: Blob,
    offset: u64,
    crc: crc32fast::Hasher,
    /// With the offset at which it was opened.
    stream: Option<(u64, BoxStream<'static, object_store::Result<Bytes>>)>,
}

impl BlobReader {
    pub fn new(store: Arc<BlobStore>, blob: Blob) -> BlobReader {
        BlobReader { store, blob, offset: 0, crc: crc32fast::Hasher::new(), stream: None }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, BlobError> {
        let mut chunk = BytesMut::new();
        while chunk.len() < CHUNK_BYTES && self.offset < self.blob.len {
            let (opened_at, mut stream) = match self.stream.take() {
                Some(open) => open,
                None => (self.offset, self.open().await?),
            };
            match stream.next().await {
                Some(Ok(bytes)) => {
                    self.offset += bytes.len() as u64;
                    self.crc.update(&bytes);
                    chunk.extend_from_slice(&bytes);
                    self.stream = Some((opened_at, stream));
                }
                // A server ends an answer that a slow partner has kept waiting, so ask for the rest.
                Some(Err(_)) if self.offset > opened_at => {}
                Some(Err(error)) => return Err(self.store.away(&error)),
                None => return Err(self.store.damaged(&self.blob)),
            }
        }
        if self.offset >= self.blob.len && self.crc.clone().finalize() != self.blob.crc {
            return Err(self.store.damaged(&self.blob));
        }
        Ok((!chunk.is_empty()).then(|| chunk.freeze()))
    }

    async fn open(&mut self) -> Result<BoxStream<'static, object_store::Result<Bytes>>, BlobError> {
        let (store, name) = (&self.store, self.blob.file_name());
        let range = (self.offset > 0).then_some(GetRange::Offset(self.offset));
        match store
            .objects
            .get_opts(&path_of(&name), GetOptions { range, ..Default::default() })
            .await
        {
            Ok(found) if found.meta.size == self.blob.len => Ok(found.into_stream()),
            Ok(_) => Err(store.damaged(&self.blob)),
            Err(object_store::Error::NotFound { .. }) => {
                Err(BlobError::Missing { place: store.place.clone(), name })
            }
            Err(error) => Err(store.away(&error)),
        }
    }
}
