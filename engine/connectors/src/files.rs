//! The file operations that the poller and the writer share. All of them block.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;

/// An I/O error together with what was being done, and to which path.
#[derive(Debug, Clone, thiserror::Error)]
#[error("cannot {action} {path}: {cause}{}", remedy(*.kind))]
pub struct FileError {
    action: &'static str,
    path: String,
    cause: String,
    pub kind: io::ErrorKind,
}

impl FileError {
    /// For `map_err`.
    pub fn of(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self {
            action,
            path: path.display().to_string(),
            cause: error.to_string(),
            kind: error.kind(),
        }
    }
}

fn remedy(kind: io::ErrorKind) -> &'static str {
    use io::ErrorKind::*;
    match kind {
        PermissionDenied | ReadOnlyFilesystem => "; give the hub's user access to it",
        StorageFull | QuotaExceeded => "; free some space there",
        NotADirectory | AlreadyExists => "; a file is in the way, so move it or change `directory`",
        InvalidFilename => "; shorten `directory` or `file_name`",
        _ => "",
    }
}

pub fn sync_directory(directory: &Path) -> Result<(), FileError> {
    File::open(directory).and_then(|it| it.sync_all()).map_err(FileError::of("sync", directory))
}

/// Creates what is missing of `directory`, and syncs the names on the way to it.
pub fn create_directory(directory: &Path) -> Result<(), FileError> {
    // Makes a second caller wait until the first one's syncs are done.
    static CREATING: Mutex<()> = Mutex::new(());
    let _turn = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    let missing = directory.ancestors().take_while(|path| !path.is_dir()).count();
    fs::create_dir_all(directory).map_err(FileError::of("create the directory", directory))?;
    directory.ancestors().skip(1).take(missing).try_for_each(sync_directory)
}

/// Fails with `AlreadyExists` rather than replace `to`.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(Errno::INVAL) => look_and_rename(from, to),
        result => Ok(result?),
    }
}

/// For NFS, which lacks RENAME_NOREPLACE. Link and unlink would leave both names after a crash.
fn look_and_rename(from: &Path, to: &Path) -> io::Result<()> {
    static RENAMING: Mutex<()> = Mutex::new(());
    let _turn = RENAMING.lock().unwrap_or_else(PoisonError::into_inner);
    match to.symlink_metadata() {
        Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => fs::rename(from, to),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_way_of_renaming_replaces_a_file() {
        for rename in [rename_new, look_and_rename] {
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
