//! The store's disk on a shard's reactor. It waits out a lack of descriptors or of space.

use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use consign_log::{Disk, DiskFile};
use consign_reactor::{Directory, File, sleep, spawn};

const _: () = assert!(consign_log::BLOCK_BYTES == consign_reactor::BLOCK_BYTES);

const FULL_DISK_WAIT: Duration = Duration::from_millis(200);

const DESCRIPTOR_WAIT: Duration = Duration::from_millis(50);
/// A minute in all.
const DESCRIPTOR_TRIES_MAX: u32 = 1200;

/// Waits while the process or the machine is out of descriptors. Such an open has changed nothing,
/// and the hub would have to stop if its log gave up.
async fn with_descriptor<T>(mut open: impl AsyncFnMut() -> io::Result<T>) -> io::Result<T> {
    use rustix::io::Errno;
    for _ in 1..DESCRIPTOR_TRIES_MAX {
        match open().await {
            Err(error)
                if matches!(Errno::from_io_error(&error), Some(Errno::MFILE | Errno::NFILE)) =>
            {
                sleep(DESCRIPTOR_WAIT).await;
            }
            result => return result,
        }
    }
    open().await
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
                Some(WhenFull::Wait) => sleep(FULL_DISK_WAIT).await,
                Some(WhenFull::Retry) => {}
            }
        }
    }
}

#[derive(Clone)]
pub struct ShardDisk {
    directory: Directory,
    when_full: FullDiskPolicy,
}

impl ShardDisk {
    pub fn new(directory: impl Into<PathBuf>) -> ShardDisk {
        ShardDisk { directory: Directory::new(directory), when_full: FullDiskPolicy::default() }
    }

    /// Without this, a full disk is an error at once.
    pub fn when_full(self, decide: Rc<dyn Fn() -> WhenFull>) -> ShardDisk {
        ShardDisk { when_full: FullDiskPolicy(Some(decide)), ..self }
    }

    /// Setting aside more than there is takes every free block for a moment, and fails other writes.
    fn can_spare(&self, bytes: u64) -> bool {
        let space = rustix::fs::statvfs(self.directory.path());
        space.map_or(true, |it| it.f_bavail.saturating_mul(it.f_frsize) / 2 >= bytes)
    }

    async fn open_file(&self, name: &str, is_new: bool) -> io::Result<File> {
        with_descriptor(async || self.directory.open(name, is_new).await).await
    }
}

pub struct ShardFile(File, FullDiskPolicy);

impl Disk for ShardDisk {
    type File = ShardFile;

    async fn create(&self, name: &str, bytes: u64) -> io::Result<ShardFile> {
        let file = self.when_full.persist(async || self.open_file(name, true).await).await?;
        // Only a help to speed: without it, writes grow the file and report their own errors.
        if bytes > 0 && self.can_spare(bytes) && file.allocate(bytes).await.is_err() {
            // It may have taken the last of the disk, which the other shards need too.
            file.truncate(0).await?;
            file.sync().await?;
        }
        Ok(ShardFile(file, self.when_full.clone()))
    }

    async fn open(&self, name: &str) -> io::Result<ShardFile> {
        Ok(ShardFile(self.open_file(name, false).await?, self.when_full.clone()))
    }

    async fn list(&self) -> io::Result<Vec<String>> {
        self.directory.list().await
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        self.directory.remove(name).await
    }

    async fn sync(&self) -> io::Result<()> {
        with_descriptor(async || self.directory.sync().await).await
    }

    fn discard(&self, name: &str) {
        let (directory, name) = (self.directory.clone(), name.to_owned());
        spawn(async move { directory.remove(&name).await });
    }

    fn path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }
}

impl DiskFile for ShardFile {
    async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        self.0.read(offset, len).await
    }

    async fn write(&self, mut offset: u64, mut blocks: &[u8]) -> io::Result<()> {
        while !blocks.is_empty() {
            let written = self.1.persist(async || self.0.write(offset, blocks).await).await?;
            if written == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            offset += written as u64;
            blocks = &blocks[written..];
        }
        Ok(())
    }

    async fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.truncate(len).await
    }

    async fn sync(&self) -> io::Result<()> {
        self.0.sync().await
    }
}
