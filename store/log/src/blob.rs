//! Content of any size in constant memory: small content is held for the log, and the rest goes to
//! a blob file.

use std::rc::Rc;

use futures_lite::future::{BoxedLocal, poll_once};

use crate::disk::{self, Opened, pad_to};
use crate::{BLOCK_BYTES, Disk, LogError};
use consign_model::{Blob, Content, INLINE_BYTES_MAX, MessageId};

const CHUNK_BYTES: usize = 256 << 10;

/// One read or write that the disk works on while the caller does something else.
struct PendingIo<T>(Option<BoxedLocal<Result<T, LogError>>>);

impl<T: 'static> PendingIo<T> {
    async fn start(&mut self, work: impl Future<Output = Result<T, LogError>> + 'static) {
        let mut work = Box::pin(work);
        self.0 = Some(match poll_once(&mut work).await {
            Some(done) => Box::pin(std::future::ready(done)),
            None => work,
        });
    }

    async fn finish(&mut self) -> Result<Option<T>, LogError> {
        match self.0.take() {
            Some(work) => work.await.map(Some),
            None => Ok(None),
        }
    }
}

/// Collects content. Dropping it unfinished removes what it wrote.
pub struct Spool<D: Disk> {
    disk: D,
    blob: Blob,
    crc: crc32fast::Hasher,
    buffer: Vec<u8>,
    written: u64,
    file: Option<Rc<Opened<D>>>,
    writing: PendingIo<()>,
}

impl<D: Disk> Spool<D> {
    /// `number` is random.
    pub fn new(disk: D, message: MessageId, number: u64) -> Spool<D> {
        let blob = Blob { message, number, len: 0, crc: 0 };
        let crc = crc32fast::Hasher::new();
        Spool {
            disk,
            blob,
            crc,
            buffer: Vec::new(),
            written: 0,
            file: None,
            writing: PendingIo(None),
        }
    }

    pub fn len(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<(), LogError> {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(CHUNK_BYTES - self.buffer.len()));
            self.buffer.extend_from_slice(now);
            if self.buffer.len() == CHUNK_BYTES {
                // Boxed, so that the small content of most messages pays nothing for it.
                Box::pin(self.write_buffer()).await?;
                self.buffer.reserve_exact(CHUNK_BYTES);
            }
            bytes = later;
        }
        Ok(())
    }

    /// A blob is durable, name and all, when this returns.
    pub async fn finish(mut self) -> Result<Content, LogError> {
        if self.len() <= INLINE_BYTES_MAX as u64 {
            return Ok(Content::InMemory(std::mem::take(&mut self.buffer)));
        }
        Box::pin(self.finish_as_blob()).await
    }

    /// Makes a blob even of small content, which then needs no memory.
    pub async fn finish_as_blob(mut self) -> Result<Content, LogError> {
        let file = self.write_buffer().await?;
        self.writing.finish().await?;
        file.truncate(self.written).await?;
        file.sync().await?;
        disk::sync_names(&self.disk).await?;
        self.file = None;
        Ok(Content::Blob(Blob { len: self.written, crc: self.crc.clone().finalize(), ..self.blob }))
    }

    async fn write_buffer(&mut self) -> Result<Rc<Opened<D>>, LogError> {
        let file = match self.file.clone() {
            Some(file) => file,
            None => Rc::new(Opened::create(&self.disk, &self.blob.file_name(), 0).await?),
        };
        self.file = Some(file.clone());
        let (mut chunk, offset) = (std::mem::take(&mut self.buffer), self.written);
        self.crc.update(&chunk);
        self.written += chunk.len() as u64;
        pad_to(&mut chunk, BLOCK_BYTES);
        self.writing.finish().await?;
        if !chunk.is_empty() {
            let file = file.clone();
            self.writing.start(async move { file.write(offset, &chunk).await }).await;
        }
        Ok(file)
    }
}

impl<D: Disk> Drop for Spool<D> {
    fn drop(&mut self) {
        if self.file.is_some() {
            self.disk.discard(&self.blob.file_name());
        }
    }
}

/// Reads a blob, and withholds its last chunk unless the checksum over all of it holds.
pub struct BlobReader<D: Disk> {
    file: Rc<Opened<D>>,
    blob: Blob,
    crc: crc32fast::Hasher,
    offset: u64,
    reading: PendingIo<Vec<u8>>,
}

impl<D: Disk> BlobReader<D> {
    pub async fn open(disk: &D, blob: Blob) -> Result<BlobReader<D>, LogError> {
        let file = Rc::new(Opened::open(disk, &blob.file_name()).await?);
        let crc = crc32fast::Hasher::new();
        let mut reader = BlobReader { file, blob, crc, offset: 0, reading: PendingIo(None) };
        reader.read_ahead().await;
        Ok(reader)
    }

    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, LogError> {
        let Some(chunk) = self.reading.finish().await? else { return Ok(None) };
        if chunk.len() != self.next_len() {
            return Err(self.file.damaged(self.offset, "the file is too short"));
        }
        self.offset += chunk.len() as u64;
        self.crc.update(&chunk);
        if self.offset < self.blob.len {
            self.read_ahead().await;
        } else if self.crc.clone().finalize() != self.blob.crc {
            return Err(self.file.damaged(0, "its checksum does not match"));
        }
        Ok(Some(chunk))
    }

    fn next_len(&self) -> usize {
        (self.blob.len - self.offset).min(CHUNK_BYTES as u64) as usize
    }

    async fn read_ahead(&mut self) {
        let (file, offset, len) = (self.file.clone(), self.offset, self.next_len());
        self.reading.start(async move { file.read(offset, len).await }).await;
    }
}
