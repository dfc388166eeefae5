//! The writer's first blocking step, for a batch of deliveries: content under temporary names.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use consign_reactor::pool;
use rustix::fs::Advice;

use super::directories::{Directories, split};
use crate::folder::{Directory, FileError, Folder, readable};

/// Temporary files to fill. Those of large parts are filled already, and only their names wait.
pub type Staging = Vec<(PathBuf, Option<Vec<u8>>)>;
/// The identity of each file's directory.
pub type Staged = Result<Vec<String>, FileError>;

struct Unsynced<'a> {
    directory: Rc<Directory>,
    path: &'a Path,
    file: Option<File>,
}

/// Makes the files durable under their temporary names.
pub fn stage(folder: &Folder, batch: Vec<Staging>) -> Vec<Staged> {
    let mut directories = Directories::new(folder);
    let written: Vec<_> =
        batch.iter().map(|staging| write_all(&mut directories, staging)).collect();
    // Last first: by the time that one is written so are the others, and their inodes share a write.
    let synced = written.into_iter().rev().map(|files| sync_all(&mut directories, files?));
    let mut results: Vec<_> = synced.collect();
    results.reverse();
    results
}

fn write_all<'a>(
    directories: &mut Directories<'_>,
    staging: &'a Staging,
) -> Result<Vec<Unsynced<'a>>, FileError> {
    let mut written = Vec::new();
    for (path, bytes) in staging {
        let (parent, name) = split(path);
        let directory = directories.get(parent, Folder::open_or_create)?;
        let file = match bytes {
            Some(bytes) => {
                let mut file = directory.create_file(name)?;
                append(&mut file, path, bytes)?;
                Some(file)
            }
            // The directory may have been replaced since the file was written.
            None if directory.inode_of(name)?.is_none() => return Err(removed(path)),
            None => None,
        };
        written.push(Unsynced { directory, path, file });
    }
    Ok(written)
}

fn sync_all(directories: &mut Directories<'_>, files: Vec<Unsynced<'_>>) -> Staged {
    for Unsynced { path, file, .. } in &files {
        if let Some(file) = file {
            file.sync_data().map_err(FileError::of("sync", path))?;
            pool::note_progress();
        }
    }
    let identity = |Unsynced { directory, .. }: Unsynced<'_>| {
        directories.sync(&directory).map(|()| directory.identity.clone())
    };
    files.into_iter().map(identity).collect()
}

pub fn create(folder: &Folder, path: &Path) -> Result<File, FileError> {
    let (parent, name) = split(path);
    folder.open_or_create(parent)?.create_file(name)
}

pub fn append(file: &mut File, path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    file.write_all(bytes).map_err(FileError::of("write", path))?;
    // This starts the write-back without waiting for it: the disk gets a whole batch at once, and
    // a large file never piles up in the page cache.
    let _ = rustix::fs::fadvise(&*file, 0, None, Advice::DontNeed);
    Ok(())
}

pub fn removed(temporary: &Path) -> FileError {
    FileError::new(
        "temporary_file_removed",
        format!(
            "{} was removed before it could be renamed; have the directory's consumer leave names that \
         start with a dot alone",
            readable(temporary)
        ),
    )
}
