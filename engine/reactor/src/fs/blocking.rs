//! Files on blocking system calls, which the pool's threads make.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::fs::{Advice, FallocateFlags, OFlags};

use super::read::{ReadBlocks, read_range};
use super::{BLOCK_BYTES, OWNER_ONLY};
use crate::pool::Share;

pub(super) struct BlockingFile {
    file: Arc<File>,
    threads: Share,
}

/// Direct I/O needs memory that starts at a block boundary. Returns a buffer that is filled up to
/// that start, and has room for `len` bytes more.
fn aligned_buffer(len: usize) -> Vec<u8> {
    let mut buffer = Vec::<u8>::with_capacity(len + BLOCK_BYTES);
    buffer.resize(buffer.as_ptr().align_offset(BLOCK_BYTES), 0);
    buffer
}

impl BlockingFile {
    pub async fn open(path: PathBuf, is_new: bool, threads: Share) -> io::Result<BlockingFile> {
        let open = move || {
            let mut options = OpenOptions::new();
            let file =
                options.read(true).write(true).create_new(is_new).mode(OWNER_ONLY).open(path)?;
            // Where this is refused, writes go through the page cache, and the same syncs cover them.
            let _ = rustix::fs::fcntl_setfl(&file, OFlags::DIRECT);
            io::Result::Ok(Arc::new(file))
        };
        Ok(BlockingFile { file: threads.run(open).await?, threads })
    }

    async fn run<T: Send + 'static>(&self, work: impl FnOnce(&File) -> T + Send + 'static) -> T {
        let file = self.file.clone();
        self.threads.run(move || work(&file)).await
    }

    pub async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        self.run(move |file| futures_lite::future::block_on(read_range(file, offset, len))).await
    }

    pub async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<usize> {
        let mut buffer = aligned_buffer(blocks.len());
        let start = buffer.len();
        buffer.extend_from_slice(blocks);
        self.run(move |file| file.write_at(&buffer[start..], offset)).await
    }

    pub async fn allocate(&self, bytes: u64) -> io::Result<()> {
        self.run(move |file| Ok(rustix::fs::fallocate(file, FallocateFlags::empty(), 0, bytes)?))
            .await
    }

    pub async fn truncate(&self, len: u64) -> io::Result<()> {
        self.run(move |file| file.set_len(len)).await
    }

    pub async fn sync(&self) -> io::Result<()> {
        // After a failed sync, the page cache shows bytes as written that the disk lacks. They are
        // dropped, so that the next start recovers from the disk.
        let drop_cache = |file: &File| _ = rustix::fs::fadvise(file, 0, None, Advice::DontNeed);
        self.run(move |file| file.sync_data().inspect_err(|_| drop_cache(file))).await
    }
}

/// These block.
impl ReadBlocks for File {
    async fn read_blocks(
        &self,
        offset: u64,
        len: usize,
        take: impl FnOnce(&[u8]),
    ) -> io::Result<()> {
        let mut buffer = aligned_buffer(len);
        let start = buffer.len();
        buffer.resize(start + len, 0);
        let count = self.read_at(&mut buffer[start..], offset)?;
        take(&buffer[start..start + count]);
        Ok(())
    }

    async fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }
}
