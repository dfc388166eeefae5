//! The writer's two blocking steps, each for a batch of deliveries: stage and publish.

use std::collections::HashMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use consign_log::MessageId;
use rustix::fs::Advice;

use super::name;
use crate::files::{self, FileError};

/// Temporary files to fill. Those of large parts are filled already, and only their names wait.
pub type Staging = Vec<(PathBuf, Option<Vec<u8>>)>;

type Unsynced<'a> = Vec<(&'a Path, File)>;

pub struct Publication {
    pub message: MessageId,
    /// Temporary name and destination.
    pub files: Vec<(PathBuf, PathBuf)>,
    /// An earlier attempt staged these, so one that is gone has been renamed.
    pub resumed: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Published {
    Now(PathBuf),
    Earlier(PathBuf),
}

#[derive(Debug)]
pub struct PublishError {
    pub cause: FileError,
    /// How many files, from the first on, have their names.
    pub renamed: usize,
}

/// Makes the files durable under their temporary names.
pub fn stage(batch: Vec<Staging>) -> Vec<Result<(), FileError>> {
    let written: Vec<_> = batch.iter().map(write_all).collect();
    let mut directories = SyncedDirectories::default();
    let sync = |(staging, files): (&Staging, Result<Unsynced, FileError>)| {
        for (path, file) in files? {
            file.sync_data().map_err(FileError::of("sync", path))?;
        }
        staging.iter().try_for_each(|(path, _)| directories.sync_parent(path))
    };
    // Last first: by the time that one is written so are the others, and their inodes share a write.
    let mut results: Vec<_> = batch.iter().zip(written).rev().map(sync).collect();
    results.reverse();
    results
}

fn write_all(staging: &Staging) -> Result<Unsynced<'_>, FileError> {
    let held = staging.iter().filter_map(|(path, bytes)| Some((path.as_path(), bytes.as_ref()?)));
    held.map(|(path, bytes)| {
        let mut file = create(path)?;
        append(&mut file, path, bytes)?;
        Ok((path, file))
    })
    .collect()
}

pub fn create(path: &Path) -> Result<File, FileError> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    let opened = match (options.open(path), path.parent()) {
        (Err(error), Some(directory)) if error.kind() == io::ErrorKind::NotFound => {
            files::create_directory(directory)?;
            options.open(path)
        }
        (opened, _) => opened,
    };
    opened.map_err(FileError::of("create a file in", path.parent().unwrap_or(path)))
}

pub fn append(file: &mut File, path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    file.write_all(bytes).map_err(FileError::of("write", path))?;
    // This starts the write-back without waiting for it: the disk gets a whole batch at once, and
    // a large file never piles up in the page cache.
    let _ = rustix::fs::fadvise(&*file, 0, None, Advice::DontNeed);
    Ok(())
}

/// Gives the files their names, durably, without replacing any.
pub fn publish(batch: Vec<Publication>) -> Vec<Result<Vec<Published>, PublishError>> {
    let renamed: Vec<_> = batch.iter().map(rename_all).collect();
    let mut directories = SyncedDirectories::default();
    let sync = |(publication, published): (&Publication, Result<Vec<Published>, PublishError>)| {
        let (published, files) = (published?, &publication.files);
        let synced = files.iter().try_for_each(|(path, _)| directories.sync_parent(path));
        synced.map(|()| published).map_err(|cause| PublishError { cause, renamed: files.len() })
    };
    batch.iter().zip(renamed).map(sync).collect()
}

fn rename_all(publication: &Publication) -> Result<Vec<Published>, PublishError> {
    let each = publication.files.iter().enumerate().map(|(renamed, (temporary, destination))| {
        match rename(temporary, destination, publication.message) {
            Ok(path) => Ok(Published::Now(path)),
            // If the whole directory is gone, its sync will fail.
            Err(error) if publication.resumed && error.kind() == io::ErrorKind::NotFound => {
                Ok(Published::Earlier(destination.clone()))
            }
            Err(error) => {
                Err(PublishError { cause: FileError::of("name", destination)(error), renamed })
            }
        }
    });
    each.collect()
}

fn rename(temporary: &Path, destination: &Path, message: MessageId) -> io::Result<PathBuf> {
    for path in name::candidates(destination, message) {
        match files::rename_new(temporary, &path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            result => return result.map(|()| path),
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// Syncs each directory once. All of a batch's names must be in place before the first call.
#[derive(Default)]
struct SyncedDirectories(HashMap<PathBuf, Result<(), FileError>>);

impl SyncedDirectories {
    fn sync_parent(&mut self, file: &Path) -> Result<(), FileError> {
        let directory = file.parent().unwrap_or(file);
        let sync = || files::sync_directory(directory);
        self.0.entry(directory.to_owned()).or_insert_with(sync).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const ID: MessageId = MessageId { stamp: 1, hash: 2 };

    fn publish_one(
        files: &[(PathBuf, PathBuf)],
        resumed: bool,
    ) -> Result<Vec<Published>, PublishError> {
        publish(vec![Publication { message: ID, files: files.to_vec(), resumed }]).remove(0)
    }

    #[test]
    fn one_failure_does_not_spoil_its_batch() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("file"), "").unwrap();
        let staging = |path: &str| vec![(root.path().join(path), Some(b"bytes".to_vec()))];
        let results = stage(vec![staging("file/.a"), staging("new/deep/.b")]);
        assert!(results[0].as_ref().unwrap_err().to_string().contains("a file is in the way"));
        assert!(results[1].is_ok());
        assert_eq!(fs::read(root.path().join("new/deep/.b")).unwrap(), b"bytes");
    }

    #[test]
    fn a_resumed_publication_renames_only_what_is_left() {
        let root = tempfile::tempdir().unwrap();
        let [taken, left] =
            ["a", "b"].map(|name| (root.path().join(format!(".{name}")), root.path().join(name)));
        fs::write(&left.0, "b").unwrap();
        let files = [taken.clone(), left.clone()];
        assert_eq!(publish_one(&files, false).unwrap_err().renamed, 0, "nobody renamed it");
        let published = publish_one(&files, true).unwrap();
        assert_eq!(published, [Published::Earlier(taken.1), Published::Now(left.1)]);
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_directory_that_is_gone_proves_no_delivery() {
        let root = tempfile::tempdir().unwrap();
        let files = [(root.path().join("gone/.a"), root.path().join("gone/a"))];
        assert!(publish_one(&files, true).is_err());
    }

    #[test]
    fn a_clash_adds_the_id_and_then_a_count() {
        let root = tempfile::tempdir().unwrap();
        let files = [(root.path().join(".t"), root.path().join("a.edi"))];
        for name in ["a.edi".to_owned(), format!("a-{ID}.edi"), format!("a-{ID}-2.edi")] {
            fs::write(&files[0].0, &name).unwrap();
            assert_eq!(
                publish_one(&files, false).unwrap(),
                [Published::Now(root.path().join(name))]
            );
        }
        assert_eq!(fs::read_to_string(&files[0].1).unwrap(), "a.edi");
    }
}
