//! Collects a blob in a temporary file, and uploads it once it is whole.
//!
//! S3 takes no part under 5 MiB, and holding that much for every slow sender would need gigabytes.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use consign_model::{Blob, MessageId};
use object_store::{MultipartUpload, ObjectStoreExt, PutPayload};

use crate::error::BlobError;
use crate::store::{BlobStore, path_of};

const PART_BYTES_MIN: u64 = 8 << 20;
/// S3's limit.
const PARTS_MAX: u64 = 10_000;

/// Dropping it leaves nothing behind.
pub struct BlobSpool {
    store: Arc<BlobStore>,
    message: MessageId,
    file: Option<Arc<File>>,
    len: u64,
    crc: crc32fast::Hasher,
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> Result<T, BlobError> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(io::Error::other)??)
}

impl BlobSpool {
    pub fn new(store: Arc<BlobStore>, message: MessageId) -> BlobSpool {
        BlobSpool { store, message, file: None, len: 0, crc: crc32fast::Hasher::new() }
    }

    pub async fn write(&mut self, chunk: Vec<u8>) -> Result<(), BlobError> {
        self.crc.update(&chunk);
        self.len += chunk.len() as u64;
        let (file, scratch) = (self.file.take(), self.store.scratch.clone());
        let append = move || {
            let file = file.map_or_else(|| tempfile::tempfile_in(scratch).map(Arc::new), Ok)?;
            (&*file).write_all(&chunk).map(|()| file)
        };
        self.file = Some(blocking(append).await?);
        Ok(())
    }

    /// `last` is the rest of the content. The blob is durable when this returns.
    pub async fn finish(mut self, last: Vec<u8>) -> Result<Blob, BlobError> {
        let (store, len) = (self.store.clone(), self.len + last.len() as u64);
        let mut crc = self.crc.clone();
        crc.update(&last);
        let blob =
            Blob { message: self.message, number: fastrand::u64(..), len, crc: crc.finalize() };
        if self.file.is_none() {
            return store.put(blob, last.into()).await.map(|()| blob);
        }
        self.write(last).await?;
        match self.file {
            Some(file) => store.upload(blob, file).await.map(|()| blob),
            None => Err(store.damaged(&blob)),
        }
    }
}

impl BlobStore {
    async fn put(&self, blob: Blob, whole: PutPayload) -> Result<(), BlobError> {
        let put = self.objects.put(&path_of(&blob.file_name()), whole).await;
        put.map(drop).map_err(|error| self.away(&error))
    }

    /// Stores the first `blob.len` bytes of a file.
    pub async fn upload(&self, blob: Blob, file: Arc<File>) -> Result<(), BlobError> {
        let _turn = self.uploads.acquire().await;
        if blob.len <= PART_BYTES_MIN {
            return self.put(blob, read_part(&file, 0, blob.len).await?).await;
        }
        let begun = self.objects.put_multipart(&path_of(&blob.file_name())).await;
        let mut upload = begun.map_err(|error| self.away(&error))?;
        let uploaded = self.upload_parts(&mut *upload, &file, blob.len).await;
        if uploaded.is_err() {
            // If this fails too, the bucket's rule for incomplete uploads removes the parts.
            tokio::spawn(async move { upload.abort().await });
        }
        uploaded
    }

    async fn upload_parts(
        &self,
        upload: &mut dyn MultipartUpload,
        file: &Arc<File>,
        len: u64,
    ) -> Result<(), BlobError> {
        let part_bytes = len.div_ceil(PARTS_MAX).max(PART_BYTES_MIN);
        for offset in (0..len).step_by(part_bytes as usize) {
            let part = read_part(file, offset, part_bytes.min(len - offset)).await?;
            upload.put_part(part).await.map_err(|error| self.away(&error))?;
        }
        upload.complete().await.map(drop).map_err(|error| self.away(&error))
    }
}

async fn read_part(file: &Arc<File>, offset: u64, len: u64) -> Result<PutPayload, BlobError> {
    let file = file.clone();
    blocking(move || {
        let mut bytes = vec![0; len as usize];
        file.read_exact_at(&mut bytes, offset).map(|()| bytes.into())
    })
    .await
}
