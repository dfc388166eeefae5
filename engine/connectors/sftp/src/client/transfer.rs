//! Streams a file to or from the server, with several requests under way and in bounded memory.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use futures_lite::future::{Boxed, poll_once};
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use russh_sftp::protocol::{FileAttributes, OpenFlags};

use super::files::unless_at_end;
use super::{Cause, Connection, SftpError};

/// Dropping it closes the handle, without waiting for the answer.
pub(super) struct OpenFile {
    pub connection: Arc<Connection>,
    pub path: Arc<str>,
    pub handle: String,
    is_closed: bool,
}

impl OpenFile {
    pub fn new(connection: &Arc<Connection>, path: &str, handle: String) -> Self {
        Self { connection: connection.clone(), path: path.into(), handle, is_closed: false }
    }

    async fn open(
        connection: &Arc<Connection>,
        path: &str,
        flags: OpenFlags,
        verb: &str,
    ) -> Result<Self, SftpError> {
        let request = connection.sftp.open(path, flags, FileAttributes::empty());
        let opened = connection.ask(request, || format!("{verb} {path}")).await?;
        Ok(Self::new(connection, path, opened.handle))
    }

    async fn close(&mut self) -> Result<(), SftpError> {
        self.is_closed = true;
        let request = self.connection.sftp.close(&self.handle);
        self.connection.ask(request, || format!("close {}", self.path)).await.map(drop)
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        if !self.is_closed && !self.connection.has_ended() {
            let (connection, handle) = (self.connection.clone(), self.handle.clone());
            self.connection.runtime.spawn(async move {
                let _ = connection.ask(connection.sftp.close(handle), String::new).await;
            });
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Opening {
    /// Fails if the file exists.
    New,
    /// Nobody else uses the name.
    Temporary,
    /// Writes an existing file from its start.
    Again,
}

/// A server takes a closed file for a whole one. So dropping this unfinished cuts the connection.
pub struct Upload {
    file: OpenFile,
    offset: u64,
    writes: FuturesOrdered<Boxed<Result<(), SftpError>>>,
}

impl Upload {
    pub async fn open(
        connection: &Arc<Connection>,
        path: &str,
        opening: Opening,
    ) -> Result<Self, SftpError> {
        // Some servers take an open without TRUNCATE for the wish to append.
        let open = |flags| {
            OpenFile::open(
                connection,
                path,
                flags | OpenFlags::WRITE | OpenFlags::TRUNCATE,
                "write",
            )
        };
        let file = match opening {
            Opening::Again => open(OpenFlags::empty()).await?,
            _ => match open(OpenFlags::CREATE | OpenFlags::EXCLUDE).await {
                // Some servers do not know EXCLUDE.
                Err(error) if error.cause == Cause::Denied && opening == Opening::Temporary => {
                    open(OpenFlags::CREATE).await?
                }
                opened => opened?,
            },
        };
        Ok(Self { file, offset: 0, writes: FuturesOrdered::new() })
    }

    /// The error may be that of an earlier write.
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), SftpError> {
        let OpenFile { connection, path, handle, .. } = &self.file;
        for chunk in bytes.chunks(connection.chunk_bytes) {
            while self.writes.len() >= connection.requests_per_transfer() {
                self.writes.next().await.transpose()?;
            }
            let (connection, path, handle) = (connection.clone(), path.clone(), handle.clone());
            let (offset, length, data) = (self.offset, chunk.len() as u64, chunk.to_vec());
            self.offset += length;
            self.writes.push_back(Box::pin(async move {
                let request = connection.sftp.write(handle, offset, data);
                connection.ask(request, || format!("write {path}")).await?;
                connection.metrics.count_sent(length);
                Ok(())
            }));
            // A request leaves when it is first polled.
            poll_once(self.writes.next()).await.flatten().transpose()?;
        }
        Ok(())
    }

    /// Waits for every write, and syncs the file if the server can. Returns whether it did.
    pub async fn sync(&mut self) -> Result<bool, SftpError> {
        while self.writes.next().await.transpose()?.is_some() {}
        let OpenFile { connection, path, handle, .. } = &self.file;
        if !connection.can_sync() {
            return Ok(false);
        }
        match connection.ask(connection.sftp.fsync(handle), || format!("sync {path}")).await {
            Err(error) if error.cause == Cause::Denied => {
                connection.can_sync.store(false, Ordering::Relaxed);
                Ok(false)
            }
            answer => answer.map(|_| true),
        }
    }

    /// Some servers store a file only now, so the error counts.
    pub async fn close(mut self) -> Result<(), SftpError> {
        self.file.close().await
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if !self.file.is_closed {
            self.file.connection.abort(Cause::ConnectionLost);
        }
    }
}

/// How many bytes were asked for, and what came. `None` is the end of the file.
type Read = (usize, Option<Vec<u8>>);

pub struct Download {
    file: OpenFile,
    expected_size: u64,
    chunk_bytes: usize,
    /// Up to where it has given the content out, and up to where it has asked for it.
    given: u64,
    asked: u64,
    reads: FuturesOrdered<Boxed<Result<Read, SftpError>>>,
}

impl Download {
    /// It reads to the real end. `expected_size` only says how far to read ahead.
    pub async fn open(
        connection: &Arc<Connection>,
        path: &str,
        expected_size: u64,
    ) -> Result<Self, SftpError> {
        let file = OpenFile::open(connection, path, OpenFlags::READ, "open").await?;
        let (chunk_bytes, reads) = (connection.chunk_bytes, FuturesOrdered::new());
        Ok(Self { file, expected_size, chunk_bytes, given: 0, asked: 0, reads })
    }

    /// At the end it closes the file, since some servers cannot remove an open one.
    pub async fn next(&mut self) -> Result<Option<Bytes>, SftpError> {
        if self.file.is_closed {
            return Ok(None);
        }
        self.read_ahead();
        let read = self.reads.next().await.transpose()?;
        let Some((wanted, Some(data))) = read.filter(|(_, it)| it.as_deref() != Some(&[])) else {
            self.reads = FuturesOrdered::new();
            return self.file.close().await.map(|()| None);
        };
        self.given += data.len() as u64;
        self.file.connection.metrics.count_received(data.len() as u64);
        // A server may give less than it was asked for. The later reads would then leave a gap.
        if data.len() != wanted {
            self.reads = FuturesOrdered::new();
            self.asked = self.given;
            self.chunk_bytes = data.len().max(1024).min(self.chunk_bytes);
        }
        Ok(Some(data.into()))
    }

    fn read_ahead(&mut self) {
        let OpenFile { connection, path, handle, .. } = &self.file;
        while self.reads.is_empty()
            || self.asked <= self.expected_size
                && self.reads.len() < connection.requests_per_transfer()
        {
            let (connection, path, handle) = (connection.clone(), path.clone(), handle.clone());
            let (offset, most) = (self.asked, self.chunk_bytes as u64);
            let left = self.expected_size.saturating_sub(offset);
            let length = if left == 0 { most } else { left.min(most) };
            self.asked += length;
            self.reads.push_back(Box::pin(async move {
                let read = connection.sftp.read(handle, offset, length as u32);
                let request = async { unless_at_end(read.await) };
                let data = connection.ask(request, || format!("read {path}")).await?;
                Ok((length as usize, data.map(|it| it.data)))
            }));
        }
    }
}
