//! The store's disk on io_uring, with direct I/O.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use consign_log::{BLOCK_BYTES, Disk, DiskFile};
use glommio::GlommioError;
use glommio::io::{Directory, DmaFile, OpenOptions};

/// Keeps the kind of an operating system's error, which glommio's own conversion words at length.
fn plain(error: GlommioError<()>) -> io::Error {
    match error {
        GlommioError::IoError(source) | GlommioError::EnhancedIoError { source, .. } => source,
        other => other.into(),
    }
}

const FULL_DISK_WAIT: Duration = Duration::from_millis(200);

const DESCRIPTOR_WAIT: Duration = Duration::from_millis(50);
/// A minute in all.
const DESCRIPTOR_TRIES_MAX: u32 = 1200;

/// Waits while the process or the machine is out of descriptors. Such an open has changed nothing,
/// and the hub would have to stop if its log gave up.
async fn with_descriptor<T>(
    mut open: impl AsyncFnMut() -> Result<T, GlommioError<()>>,
) -> io::Result<T> {
    use rustix::io::Errno;
    for _ in 1..DESCRIPTOR_TRIES_MAX {
        match open().await.map_err(plain) {
            Err(error)
                if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE)) =>
            {
                glommio::timer::sleep(DESCRIPTOR_WAIT).await;
            }
            result => return result,
        }
    }
    open().await.map_err(plain)
}

/// What to do when a write finds no space. Unlike a failed sync, that leaves nothing in doubt, so the
/// write may be repeated.
pub enum WhenFull {
    /// Space has been made.
    Retry,
    /// Retry after a moment.
    Wait,
    Fail,
}

#[derive(Clone, Default)]
struct FullDiskPolicy(Option<Rc<dyn Fn() -> WhenFull>>);

impl FullDiskPolicy {
    async fn persist<T>(&self, mut work: impl AsyncFnMut() -> io::Result<T>) -> io::Result<T> {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        loop {
            let result = work().await;
            let is_full =
                matches!(&result, Err(it) if matches!(it.kind(), StorageFull | QuotaExceeded));
            match self.0.as_ref().filter(|_| is_full).map(|decide| decide()) {
                None | Some(WhenFull::Fail) => return result,
                Some(WhenFull::Wait) => glommio::timer::sleep(FULL_DISK_WAIT).await,
                Some(WhenFull::Retry) => {}
            }
        }
    }
}

#[derive(Clone)]
pub struct UringDisk {
    directory: Rc<Path>,
    is_probed: Rc<Cell<bool>>,
    when_full: FullDiskPolicy,
}

impl UringDisk {
    pub fn new(directory: impl Into<PathBuf>) -> UringDisk {
        let (is_probed, when_full) = Default::default();
        UringDisk { directory: directory.into().into(), is_probed, when_full }
    }

    /// Without this, a full disk is an error at once.
    pub fn when_full(self, decide: Rc<dyn Fn() -> WhenFull>) -> UringDisk {
        UringDisk { when_full: FullDiskPolicy(Some(decide)), ..self }
    }

    /// Setting aside more than there is takes every free block for a moment, and fails other writes.
    fn can_spare(&self, bytes: u64) -> bool {
        let space = rustix::fs::statvfs(&*self.directory);
        space.map_or(true, |it| it.f_bavail.saturating_mul(it.f_frsize) / 2 >= bytes)
    }

    /// glommio decides whether to poll a device by a trial read of the first file it opens there.
    /// An empty file passes even where the device cannot be polled, and real reads then fail; where
    /// it can, polling burns the core. A file that is open only for writing always fails the trial.
    async fn open_file(&self, name: &str, is_new: bool) -> io::Result<DmaFile> {
        let (path, mut options) = (self.directory.join(name), OpenOptions::new());
        options.write(true).create_new(is_new).mode(0o600);
        if !self.is_probed.get() {
            let file = with_descriptor(async || options.dma_open(&path).await).await?;
            file.close().await.map_err(plain)?;
            options.create_new(false);
            self.is_probed.set(true);
        }
        options.read(true);
        with_descriptor(async || options.dma_open(&path).await).await
    }
}

pub struct UringFile(DmaFile, FullDiskPolicy);

impl Disk for UringDisk {
    type File = UringFile;

    async fn create(&self, name: &str, bytes: u64) -> io::Result<UringFile> {
        let file = self.when_full.persist(async || self.open_file(name, true).await).await?;
        // Only a help to speed: without it, writes grow the file and report their own errors.
        if bytes > 0 && self.can_spare(bytes) && file.pre_allocate(bytes, false).await.is_err() {
            // It may have taken the last of the disk, which the other shards need too.
            file.truncate(0).await.map_err(plain)?;
            file.fdatasync().await.map_err(plain)?;
        }
        Ok(UringFile(file, self.when_full.clone()))
    }

    async fn open(&self, name: &str) -> io::Result<UringFile> {
        Ok(UringFile(self.open_file(name, false).await?, self.when_full.clone()))
    }

    async fn list(&self) -> io::Result<Vec<String>> {
        let directory = self.directory.to_path_buf();
        let list = move || {
            let entries = std::fs::read_dir(directory)?;
            entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
        };
        glommio::executor().spawn_blocking(list).await
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        glommio::io::remove(self.directory.join(name)).await.map_err(plain)
    }

    async fn sync(&self) -> io::Result<()> {
        let directory = with_descriptor(async || Directory::open(&self.directory).await).await?;
        directory.sync().await.map_err(plain)?;
        directory.close().await.map_err(plain)
    }

    fn discard(&self, name: &str) {
        glommio::spawn_local(glommio::io::remove(self.directory.join(name))).detach();
    }

    fn path(&self, name: &str) -> String {
        self.directory.join(name).display().to_string()
    }
}

impl DiskFile for UringFile {
    async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let lead = offset as usize % BLOCK_BYTES;
        let span = (lead + len).next_multiple_of(BLOCK_BYTES);
        if span == 0 {
            return Ok(Vec::new());
        }
        let blocks = self.0.read_at_aligned(offset - lead as u64, span).await.map_err(plain)?;
        Ok(blocks.get(lead..blocks.len().min(lead + len)).unwrap_or_default().to_vec())
    }

    async fn write(&self, mut offset: u64, mut blocks: &[u8]) -> io::Result<()> {
        while !blocks.is_empty() {
            let write = async || {
                let mut buffer = self.0.alloc_dma_buffer(blocks.len());
                buffer.as_bytes_mut().copy_from_slice(blocks);
                self.0.write_at(buffer, offset).await.map_err(plain)
            };
            let written = self.1.persist(write).await?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            offset += written as u64;
            blocks = &blocks[written..];
        }
        Ok(())
    }

    async fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.truncate(len).await.map_err(plain)
    }

    async fn sync(&self) -> io::Result<()> {
        self.0.fdatasync().await.map_err(plain)
    }
}
