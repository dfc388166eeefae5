//! The seam between the store and a disk: io_uring in the hub, plain files in the offline tools,
//! and a faulty one in the simulation.

use std::io;

use crate::LogError;

/// Writes start and end at multiples of this.
pub const BLOCK_BYTES: usize = 4096;

/// One flat directory. New and removed names are durable only after [`Disk::sync`].
#[expect(async_fn_in_trait, reason = "a shard's futures never leave its thread")]
pub trait Disk: Clone + 'static {
    type File: DiskFile + 'static;

    /// Fails if the name exists. Reserves `bytes`, which read as zeros.
    async fn create(&self, name: &str, bytes: u64) -> io::Result<Self::File>;
    async fn open(&self, name: &str) -> io::Result<Self::File>;
    async fn list(&self) -> io::Result<Vec<String>>;
    async fn remove(&self, name: &str) -> io::Result<()>;
    async fn sync(&self) -> io::Result<()>;
    /// Removes a file that nothing refers to, without waiting and without a report.
    fn discard(&self, name: &str);
    /// How to name a file to a person.
    fn path(&self, name: &str) -> String;
}

#[expect(async_fn_in_trait, reason = "a shard's futures never leave its thread")]
pub trait DiskFile {
    /// Returns fewer bytes only at the end of the file.
    async fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>>;
    /// Writes whole blocks. They are durable only after [`DiskFile::sync`].
    async fn write(&self, offset: u64, blocks: &[u8]) -> io::Result<()>;
    async fn truncate(&self, len: u64) -> io::Result<()>;
    async fn sync(&self) -> io::Result<()>;
}

/// An open file whose errors say what was being done to which path.
pub(crate) struct Opened<D: Disk> {
    file: D::File,
    pub path: String,
}

fn failed(action: &'static str, file: &str) -> impl FnOnce(io::Error) -> LogError {
    move |cause| LogError::Io { action, file: file.to_owned(), cause }
}

impl<D: Disk> Opened<D> {
    pub async fn create(disk: &D, name: &str, bytes: u64) -> Result<Self, LogError> {
        let path = disk.path(name);
        Ok(Opened { file: disk.create(name, bytes).await.map_err(failed("create", &path))?, path })
    }

    pub async fn open(disk: &D, name: &str) -> Result<Self, LogError> {
        let path = disk.path(name);
        Ok(Opened { file: disk.open(name).await.map_err(failed("open", &path))?, path })
    }

    pub async fn read(&self, offset: u64, len: usize) -> Result<Vec<u8>, LogError> {
        self.file.read(offset, len).await.map_err(failed("read", &self.path))
    }

    pub async fn write(&self, offset: u64, blocks: &[u8]) -> Result<(), LogError> {
        self.file.write(offset, blocks).await.map_err(failed("write", &self.path))
    }

    pub async fn truncate(&self, len: u64) -> Result<(), LogError> {
        self.file.truncate(len).await.map_err(failed("truncate", &self.path))
    }

    pub async fn sync(&self) -> Result<(), LogError> {
        self.file.sync().await.map_err(failed("sync", &self.path))
    }

    pub fn damaged(&self, offset: u64, why: &'static str) -> LogError {
        LogError::Damaged { file: self.path.clone(), offset, why }
    }
}

pub(crate) async fn sync_names(disk: &impl Disk) -> Result<(), LogError> {
    disk.sync().await.map_err(failed("sync", &disk.path("")))
}

pub(crate) async fn remove(disk: &impl Disk, name: &str) -> Result<(), LogError> {
    disk.remove(name).await.map_err(failed("remove", &disk.path(name)))
}

/// Files are named by a number and an extension that says what they are.
pub(crate) fn numbered(number: u32, extension: &str) -> String {
    format!("{number:010}.{extension}")
}

/// The numbers of the files with this extension, in order.
pub(crate) async fn numbers(disk: &impl Disk, extension: &str) -> Result<Vec<u32>, LogError> {
    let names = disk.list().await.map_err(failed("list", &disk.path("")))?;
    let stems = names.iter().filter_map(|name| name.strip_suffix(extension)?.strip_suffix('.'));
    let mut numbers: Vec<u32> = stems.filter_map(|stem| stem.parse().ok()).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

pub(crate) fn pad_to(bytes: &mut Vec<u8>, multiple: usize) {
    bytes.resize(bytes.len().next_multiple_of(multiple), 0);
}
