//! Files on io_uring.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use glommio::GlommioError;
use glommio::io::{DmaFile, OpenOptions};

use super::OWNER_ONLY;
use super::read::ReadBlocks;
use crate::time::sleep;

const LOCK_POLL: Duration = Duration::from_micros(200);

/// Keeps the kind of an operating system's error, which glommio's own conversion words at length.
fn plain(error: GlommioError<()>) -> io::Error {
    match error {
        GlommioError::IoError(source) | GlommioError::EnhancedIoError { source, .. } => source,
        other => other.into(),
    }
}

/// The files that are being opened or removed. glommio looks a path up again after it has opened it,
/// and panics if the file has gone meanwhile. So the two never overlap for one file.
#[derive(Default)]
pub(super) struct RingDirectory(RefCell<HashSet<PathBuf>>);

pub(super) struct PathLock<'a>(&'a RingDirectory, PathBuf);

impl RingDirectory {
    pub async fn lock(&self, path: &Path) -> PathLock<'_> {
        while !self.0.borrow_mut().insert(path.to_owned()) {
            sleep(LOCK_POLL).await;
        }
        PathLock(self, path.to_owned())
    }

    pub async fn open(&self, path: &Path, is_new: bool) -> io::Result<RingFile> {
        let _lock = self.lock(path).await;
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(is_new).mode(OWNER_ONLY);
        options.dma_open(path).await.map(RingFile).map_err(plain)
    }
}

impl Drop for PathLock<'_> {
    fn drop(&mut self) {
        self.0.0.borrow_mut().remove(&self.1);
    }
}

pub(super) struct RingFile(DmaFile);

impl RingFile {
    pub async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<usize> {
        let mut buffer = self.0.alloc_dma_buffer(blocks.len());
        buffer.as_bytes_mut().copy_from_slice(blocks);
        self.0.write_at(buffer, offset).await.map_err(plain)
    }

    pub async fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.0.pre_allocate(bytes, false).await.map_err(plain)
    }

    pub async fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.truncate(len).await.map_err(plain)
    }

    pub async fn sync(&self) -> io::Result<()> {
        self.0.fdatasync().await.map_err(plain)
    }
}

impl ReadBlocks for RingFile {
    async fn read_blocks(
        &self,
        offset: u64,
        len: usize,
        take: impl FnOnce(&[u8]),
    ) -> io::Result<()> {
        take(&self.0.read_at_aligned(offset, len).await.map_err(plain)?);
        Ok(())
    }

    async fn size(&self) -> io::Result<u64> {
        self.0.file_size().await.map_err(plain)
    }
}
