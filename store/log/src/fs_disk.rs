//! [`Disk`] on blocking system calls, for threads that are not shards and for the offline tools.
//! Its futures are ready at once, so `block_on` is all that they need.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;

use crate::{BLOCK_BYTES, Disk, DiskFile};

#[derive(Clone)]
pub struct FsDisk {
    directory: Arc<Path>,
    is_writable: bool,
    is_direct: bool,
}

impl FsDisk {
    pub fn new(directory: impl Into<PathBuf>) -> FsDisk {
        FsDisk { directory: directory.into().into(), is_writable: true, is_direct: false }
    }

    pub fn read_only(directory: impl Into<PathBuf>) -> FsDisk {
        FsDisk { is_direct: true, ..FsDisk::stopped(directory) }
    }

    /// Read-only and through the page cache, for files that no shard is writing.
    pub fn stopped(directory: impl Into<PathBuf>) -> FsDisk {
        FsDisk { is_writable: false, ..FsDisk::new(directory) }
    }
}

pub struct FsFile(File);

impl Disk for FsDisk {
    type File = FsFile;

    async fn create(&self, name: &str, bytes: u64) -> io::Result<FsFile> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true).mode(0o600);
        let file = options.open(self.directory.join(name))?;
        file.set_len(bytes)?;
        Ok(FsFile(file))
    }

    async fn open(&self, name: &str) -> io::Result<FsFile> {
        let path = self.directory.join(name);
        let file = OpenOptions::new().read(true).write(self.is_writable).open(path)?;
        if self.is_direct {
            // A shard writes past the page cache, so read-ahead could keep a block from before
            // it was written. Where this is refused, the shard cannot write that way either.
            let _ = rustix::fs::fcntl_setfl(&file, OFlags::DIRECT);
        }
        Ok(FsFile(file))
    }

    async fn list(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.directory)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    async fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.directory.join(name))
    }

    async fn sync(&self) -> io::Result<()> {
        File::open(&self.directory)?.sync_all()
    }

    fn discard(&self, name: &str) {
        let _ = fs::remove_file(self.directory.join(name));
    }

    fn path(&self, name: &str) -> String {
        self.directory.join(name).display().to_string()
    }
}

impl DiskFile for FsFile {
    async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        // Direct reads need the offset, the length and the buffer aligned.
        let lead = offset as usize % BLOCK_BYTES;
        let span = (lead + len).next_multiple_of(BLOCK_BYTES);
        let mut buffer = vec![0; span + BLOCK_BYTES];
        let start = buffer.as_ptr().align_offset(BLOCK_BYTES);
        let mut filled = 0;
        while filled < span && filled % BLOCK_BYTES == 0 {
            let at = offset - lead as u64 + filled as u64;
            match self.0.read_at(&mut buffer[start + filled..start + span], at)? {
                0 => break,
                read => filled += read,
            }
        }
        buffer.truncate(start + filled.min(lead + len));
        buffer.drain(..(start + lead).min(buffer.len()));
        Ok(buffer)
    }

    async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<()> {
        self.0.write_all_at(blocks, offset)
    }

    async fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.set_len(len)
    }

    async fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }
}
