//! Files of whole blocks, with direct I/O where the file system allows it.

mod blocking;
mod read;
mod ring;

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use self::blocking::BlockingFile;
use self::ring::{RingDirectory, RingFile};
use crate::backend::Backend;
use crate::pool::Share;

/// Writes start and end at multiples of this.
pub const BLOCK_BYTES: usize = 4096;
/// For each [`Directory`], so that work on large blobs cannot hold up the log.
const THREADS_MAX: usize = 16;
const OWNER_ONLY: u32 = 0o600;

/// One flat directory. New and removed names are durable only after [`Directory::sync`].
#[derive(Clone)]
pub struct Directory {
    path: Rc<Path>,
    threads: Share,
    ring: Rc<RingDirectory>,
}

impl Directory {
    pub fn new(path: impl Into<PathBuf>) -> Directory {
        Directory {
            path: path.into().into(),
            threads: Share::new(THREADS_MAX),
            ring: Rc::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// For reading and writing. With `is_new` it creates the file, and fails if the name exists.
    pub async fn open(&self, name: &str, is_new: bool) -> io::Result<File> {
        let path = self.path.join(name);
        Ok(File(match Backend::current() {
            Backend::IoUring => Open::Ring(self.ring.open(&path, is_new).await?),
            Backend::Epoll => {
                Open::Blocking(BlockingFile::open(path, is_new, self.threads.clone()).await?)
            }
        }))
    }

    pub async fn list(&self) -> io::Result<Vec<String>> {
        let path = self.path.to_path_buf();
        let list = move || {
            let entries = std::fs::read_dir(path)?;
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        };
        self.threads.run(list).await
    }

    pub async fn remove(&self, name: &str) -> io::Result<()> {
        let path = self.path.join(name);
        let _only_user = self.ring.lock(&path).await;
        self.threads.run(move || std::fs::remove_file(path)).await
    }

    pub async fn sync(&self) -> io::Result<()> {
        let path = self.path.to_path_buf();
        self.threads.run(move || std::fs::File::open(path)?.sync_all()).await
    }
}

pub struct File(Open);

enum Open {
    Ring(RingFile),
    Blocking(BlockingFile),
}

impl File {
    /// Returns fewer bytes only at the end of the file.
    pub async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        match &self.0 {
            Open::Ring(file) => read::read_range(file, offset, len).await,
            Open::Blocking(file) => file.read(offset, len).await,
        }
    }

    /// Writes whole blocks, and returns how many bytes that was, which may be fewer than all. They are
    /// durable only after [`File::sync`].
    pub async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<usize> {
        match &self.0 {
            Open::Ring(file) => file.write(offset, blocks).await,
            Open::Blocking(file) => file.write(offset, blocks).await,
        }
    }

    /// Reserves the first `bytes`, which read as zeros until they are written.
    pub async fn allocate(&self, bytes: u64) -> io::Result<()> {
        match &self.0 {
            Open::Ring(file) => file.allocate(bytes).await,
            Open::Blocking(file) => file.allocate(bytes).await,
        }
    }

    pub async fn truncate(&self, len: u64) -> io::Result<()> {
        match &self.0 {
            Open::Ring(file) => file.truncate(len).await,
            Open::Blocking(file) => file.truncate(len).await,
        }
    }

    /// `fdatasync`.
    pub async fn sync(&self) -> io::Result<()> {
        match &self.0 {
            Open::Ring(file) => file.sync().await,
            Open::Blocking(file) => file.sync().await,
        }
    }
}
