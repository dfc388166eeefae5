//! An open directory. What is done through it stays in that very directory, even if a share is
//! unmounted meanwhile. All of this blocks, and so does dropping one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, Statx, StatxFlags};
use rustix::io::Errno;

use super::FileError;
use super::mounts::FileSystem;

pub struct Directory {
    file: File,
    pub path: PathBuf,
    /// Differs from that of any other directory that has this path before or after, and lasts
    /// across reboots. It leaves out the device number, which a share gets anew with each mount.
    pub identity: String,
    /// Other machines may use it too, and a call that reports an error may have taken effect.
    pub is_remote: bool,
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

    /// As [`rename_new`], for two names in this directory.
    pub fn rename_new(&self, from: &Path, to: &Path) -> io::Result<()> {
        rename_new_at(&self.file, from, to, &self.path)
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

/// Fails with `AlreadyExists` rather than replace `to`.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    rename_new_at(CWD, from, to, Path::new(""))
}

fn rename_new_at(at: impl AsFd, from: &Path, to: &Path, base: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(&at, from, &at, to, RenameFlags::NOREPLACE) {
        Err(Errno::INVAL) => look_and_rename(at, from, to, base),
        result => Ok(result?),
    }
}

/// For NFS, which lacks RENAME_NOREPLACE. Link and unlink would leave both names after a crash.
fn look_and_rename(at: impl AsFd, from: &Path, to: &Path, base: &Path) -> io::Result<()> {
    let _reserved = ReservedName::wait_for(base.join(to));
    match rustix::fs::statat(&at, to, AtFlags::SYMLINK_NOFOLLOW) {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(Errno::NOENT) => Ok(rustix::fs::renameat(&at, from, &at, to)?),
        Err(error) => Err(error.into()),
    }
}

/// Keeps this process's other threads from taking one name. It holds no lock meanwhile, so a rename
/// that hangs delays only those that want the same path.
struct ReservedName(PathBuf);

static RESERVED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static FREED: Condvar = Condvar::new();

impl ReservedName {
    fn wait_for(path: PathBuf) -> Self {
        let reserved = RESERVED.lock().unwrap_or_else(PoisonError::into_inner);
        drop(FREED.wait_while(reserved, |reserved| !reserved.insert(path.clone())));
        Self(path)
    }
}

impl Drop for ReservedName {
    fn drop(&mut self) {
        RESERVED.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
        FREED.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn neither_way_of_renaming_replaces_a_file() {
        let without_flag = |from: &Path, to: &Path| look_and_rename(CWD, from, to, Path::new(""));
        for rename in [rename_new, without_flag] {
            let directory = tempfile::tempdir().unwrap();
            let [new, old, free] = ["new", "old", "free"].map(|name| directory.path().join(name));
            fs::write(&new, "new").unwrap();
            fs::write(&old, "old").unwrap();
            assert_eq!(rename(&new, &old).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
            rename(&new, &free).unwrap();
            assert_eq!([old, free].map(|path| fs::read_to_string(path).unwrap()), ["old", "new"]);
        }
    }
}
