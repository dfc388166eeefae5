//! An open directory. What is done through it stays in that very directory, even if a share is
//! unmounted meanwhile. All of this blocks, and so does dropping one.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Statx, StatxFlags};
use rustix::io::Errno;

use super::FileError;
use super::mounts::FileSystem;
use super::rename::rename_new_at;

pub struct Directory {
    file: File,
    pub path: PathBuf,
    /// Differs from that of any other directory that has this path before or after, and lasts
    /// across reboots. It leaves out the device number, which a share gets anew with each mount.
    pub identity: String,
    /// Other machines may use it too, and a call that reports an error may have taken effect.
    pub is_remote: bool,
}

/// That of a directory changes when a name in it does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct EntryVersion {
    pub is_directory: bool,
    pub inode: u64,
    /// Seconds and nanoseconds.
    pub modified: (i64, u32),
    /// Unlike `modified`, no program can set it back.
    pub changed: (i64, u32),
}

pub(super) fn open(path: &Path, access: OFlags) -> io::Result<(File, Statx)> {
    let file = rustix::fs::open(path, access | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let wanted = StatxFlags::INO | StatxFlags::BTIME | StatxFlags::MNT_ID;
    let status = rustix::fs::statx(&file, "", AtFlags::EMPTY_PATH, wanted)?;
    Ok((file.into(), status))
}

impl Directory {
    pub(super) fn new(file: File, path: &Path, status: &Statx, system: &FileSystem) -> Self {
        // A new directory often gets the inode number of one that has just been removed.
        let origin = match StatxFlags::from_bits_retain(status.stx_mask).contains(StatxFlags::BTIME)
        {
            true => format!("{:x}.{:x}", status.stx_btime.tv_sec, status.stx_btime.tv_nsec),
            false => system.source.clone(),
        };
        let identity = format!("{:x}:{:x}:{origin}", system.kind, status.stx_ino);
        Self { file, path: path.to_owned(), identity, is_remote: system.is_remote() }
    }

    pub fn sync(&self) -> Result<(), FileError> {
        self.file.sync_all().map_err(FileError::of("sync", &self.path))
    }

    pub fn create_file(&self, name: &Path) -> Result<File, FileError> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let created = rustix::fs::openat(&self.file, name, flags, Mode::from_raw_mode(0o666));
        created.map(File::from).map_err(FileError::of("create a file in", &self.path))
    }

    /// `None` if there is no such file.
    pub fn inode_of(&self, name: &Path) -> Result<Option<u64>, FileError> {
        match rustix::fs::statat(&self.file, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(status) => Ok(Some(status.st_ino)),
            Err(Errno::NOENT) => Ok(None),
            Err(error) => Err(FileError::of("look for", &self.path.join(name))(error)),
        }
    }

    /// A link is not followed.
    pub fn version_of(&self, name: &Path) -> Result<EntryVersion, FileError> {
        let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::MTIME | StatxFlags::CTIME;
        let status = rustix::fs::statx(&self.file, name, AtFlags::SYMLINK_NOFOLLOW, wanted)
            .map_err(|error| FileError::of("examine", &self.path.join(name))(error))?;
        Ok(EntryVersion {
            is_directory: FileType::from_raw_mode(status.stx_mode.into()).is_dir(),
            inode: status.stx_ino,
            modified: (status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec),
            changed: (status.stx_ctime.tv_sec, status.stx_ctime.tv_nsec),
        })
    }

    pub fn create_directory(&self, name: &Path) -> Result<(), FileError> {
        rustix::fs::mkdirat(&self.file, name, Mode::from_raw_mode(0o777))
            .map_err(FileError::of("create the directory", &self.path.join(name)))
    }

    /// As [`rename_new`](super::rename_new), for two names in this directory.
    pub fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        rename_new_at(&self.file, from, to)
    }
}

pub fn sync_directory(directory: &Path) -> Result<(), FileError> {
    consign_durable::sync(directory).map_err(FileError::of("sync", directory))
}

/// Creates what is missing of `directory`, and syncs the names on the way to it.
pub(super) fn create_all(directory: &Path) -> Result<(), FileError> {
    consign_durable::create_directory(directory, 0o777)
        .map_err(FileError::of("create the directory", directory))
}
