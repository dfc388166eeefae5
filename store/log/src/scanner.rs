//! Reads one segment from front to back.

use std::rc::Rc;

use crate::disk::Opened;
use crate::frame::{BATCH_HEADER_BYTES, BatchHeader};
use crate::{BLOCK_BYTES, Batch, Disk, FORMAT_VERSION, LogError, Position, Segments};

const READ_AHEAD_BYTES: usize = 512 << 10;

pub struct Scanner<D: Disk> {
    file: Rc<Opened<D>>,
    salt: u64,
    at: Position,
    /// Nothing from here on is read, for it may be in the middle of a write.
    pub(crate) limit: u32,
    buffer: Vec<u8>,
    buffer_offset: u32,
}

impl<D: Disk> Scanner<D> {
    pub async fn new(segments: &Segments<D>, at: Position) -> Result<Scanner<D>, LogError> {
        let (file, salt) = (segments.file(at.segment).await?, segments.salt);
        Ok(Scanner { file, salt, at, limit: u32::MAX, buffer: Vec::new(), buffer_offset: 0 })
    }

    pub fn position(&self) -> Position {
        self.at
    }

    /// The batch at the position, or `None`, without moving, if no whole one is there.
    pub async fn next(&mut self) -> Result<Option<Batch>, LogError> {
        let (at, salt) = (self.at, self.salt);
        let Some(header) = self.header().await? else { return Ok(None) };
        if header.version > FORMAT_VERSION {
            return Err(LogError::Newer { file: self.file.path.clone(), version: header.version });
        }
        let bytes = self.peek(header.len).await?;
        if !header.covers(bytes, salt, at) {
            return Ok(None);
        }
        let Some(changes) = header.changes(bytes, at) else {
            return Err(self.file.damaged(at.offset.into(), "a record cannot be decoded"));
        };
        self.at = at.plus(header.len);
        Ok(Some(Batch { at, changes, header }))
    }

    /// Moves past the position to the next batch header, and says whether there is one.
    pub async fn skip_to_header(&mut self) -> Result<bool, LogError> {
        while !self.take_block().await?.is_empty() {
            if self.header().await?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The block at the position, whatever it holds. Empty at the end of the file.
    pub(crate) async fn take_block(&mut self) -> Result<&[u8], LogError> {
        let len = self.peek(BLOCK_BYTES).await?.len();
        let start = (self.at.offset - self.buffer_offset) as usize;
        self.at = self.at.plus(len);
        Ok(&self.buffer[start..start + len])
    }

    pub(crate) async fn header(&mut self) -> Result<Option<BatchHeader>, LogError> {
        let (at, salt) = (self.at, self.salt);
        Ok(BatchHeader::parse(self.peek(BATCH_HEADER_BYTES).await?, salt, at))
    }

    /// Up to `len` bytes from the position on.
    async fn peek(&mut self, len: usize) -> Result<&[u8], LogError> {
        let mut start = (self.at.offset - self.buffer_offset) as usize;
        if start + len > self.buffer.len() {
            let allowed = self.limit.saturating_sub(self.at.offset) as usize;
            let wanted = len.max(READ_AHEAD_BYTES).min(allowed);
            self.buffer = self.file.read(self.at.offset.into(), wanted).await?;
            (self.buffer_offset, start) = (self.at.offset, 0);
        }
        Ok(&self.buffer[start..self.buffer.len().min(start + len)])
    }
}
