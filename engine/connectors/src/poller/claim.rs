//! Claims, which make a crash harmless. All of this blocks.
//!
//! A batch of files is moved into a new hidden directory whose name holds a random token, and that
//! move is synced. Token and file name are then the file's idempotency key: however often a crash
//! makes us submit it again, it is one message. A new file of the same name gets another token.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::scan::{self, Found, Stamp};
use crate::files::{self, FileError};
use crate::token::{self, TOKEN_LENGTH};

pub struct Claim {
    outbox: PathBuf,
    directory: PathBuf,
    token: String,
    _lock: File,
    /// Oldest first.
    pub files: Vec<Found>,
}

fn prefix(source: &str) -> String {
    format!(".consign-{source}-")
}

impl Claim {
    /// Passes over files that are gone or have changed, and reports the last that it could not take.
    pub fn make(
        outbox: &Path,
        source: &str,
        files: Vec<Found>,
    ) -> Result<(Self, Option<FileError>), FileError> {
        let token = token::random();
        let directory = outbox.join(prefix(source) + &token);
        fs::create_dir(&directory).map_err(FileError::of("claim files in", outbox))?;
        let mut claim = Self::open(outbox, directory, token)?;
        let mut problem = None;
        for file in files {
            let path = outbox.join(&file.name);
            if !is_unchanged(&path, file.stamp) {
                continue;
            }
            let readable = rustix::fs::access(&path, rustix::fs::Access::READ_OK);
            match readable
                .map_err(io::Error::from)
                .and_then(|()| fs::rename(&path, claim.path(&file)))
            {
                Ok(()) => claim.files.push(file),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => problem = Some(FileError::of("take", &path)(error)),
            }
        }
        claim.sync()?;
        Ok((claim, problem))
    }

    /// The claims of this source that a crash or a stop has left, oldest file first.
    pub fn left_over(outbox: &Path, source: &str) -> Result<Vec<Self>, FileError> {
        let (prefix, mut claims) = (prefix(source), Vec::new());
        for entry in fs::read_dir(outbox).map_err(FileError::of("list", outbox))? {
            let entry = entry.map_err(FileError::of("list", outbox))?;
            let name = entry.file_name();
            let token = name.to_str().and_then(|name| name.strip_prefix(&prefix));
            if let Some(token) = token.filter(|token| token.len() == TOKEN_LENGTH)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
            {
                let mut claim = Self::open(outbox, entry.path(), token.to_owned())?;
                claim.files = scan::list(&claim.directory, |_: &OsStr| true)?;
                // The crash may have come before the first sync.
                claim.sync()?;
                claims.push(claim);
            }
        }
        claims.sort_by_key(|claim| claim.files.first().map(|file| file.stamp));
        Ok(claims)
    }

    /// A poller that is slow to stop could otherwise put back a file that its successor has accepted.
    fn open(outbox: &Path, directory: PathBuf, token: String) -> Result<Self, FileError> {
        let lock = File::open(&directory).map_err(FileError::of("open", &directory))?;
        // Some file servers cannot lock a directory at all.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let busy = io::Error::other("another poller is still at work on it");
            return Err(FileError::of("resume", &directory)(busy));
        }
        Ok(Self { outbox: outbox.to_owned(), directory, token, _lock: lock, files: Vec::new() })
    }

    pub fn path(&self, file: &Found) -> PathBuf {
        self.directory.join(&file.name)
    }

    /// A file that has grown since it was accepted is not a repeat.
    pub fn key(&self, file: &Found) -> String {
        let name = file.name.as_encoded_bytes().escape_ascii();
        format!("{}/{name}/{}", self.token, file.stamp.size())
    }

    /// Removes the accepted files and puts the declined ones back. Any other stays claimed.
    /// Says whether the claim is gone.
    pub fn settle(&self, accepted: &[Found], declined: &[Found]) -> Result<bool, FileError> {
        let mut result = Ok(());
        for file in accepted {
            let path = self.path(file);
            result = result.and(if is_unchanged(&path, file.stamp) {
                fs::remove_file(&path).map_err(FileError::of("remove", &path))
            } else {
                tracing::warn!(
                    "{} was written to after it had been taken, and will be taken again; have its \
                     producer write it under a name that ends in .tmp, and rename it when done",
                    self.outbox.join(&file.name).display()
                );
                self.put_back(file)
            });
        }
        for file in declined {
            result = result.and(self.put_back(file));
        }
        match fs::remove_dir(&self.directory) {
            Ok(()) => result.and(files::sync_directory(&self.outbox)).map(|()| true),
            Err(_) => result.and(self.sync()).map(|()| false),
        }
    }

    /// If a newer file has its name, it stays claimed and is submitted from here later.
    fn put_back(&self, file: &Found) -> Result<(), FileError> {
        let path = self.path(file);
        match files::rename_new(&path, &self.outbox.join(&file.name)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            result => result.map_err(FileError::of("put back", &path)),
        }
    }

    fn sync(&self) -> Result<(), FileError> {
        files::sync_directory(&self.directory)?;
        files::sync_directory(&self.outbox)
    }
}

pub fn is_unchanged(path: &Path, stamp: Stamp) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| Stamp::of(&metadata) == stamp)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim_all(outbox: &Path, names: &[&str]) -> Claim {
        names.iter().for_each(|name| fs::write(outbox.join(name), name).unwrap());
        let listing = scan::list(outbox, scan::is_finished_name).unwrap();
        Claim::make(outbox, "out", listing).unwrap().0
    }

    #[test]
    fn a_claim_is_found_again_with_the_same_keys_and_only_by_its_source() {
        let outbox = tempfile::tempdir().unwrap();
        let long = "n".repeat(255);
        let claims = [claim_all(outbox.path(), &["a", &long]), claim_all(outbox.path(), &["a"])];
        let keys = |claims: &[Claim]| -> std::collections::BTreeSet<_> {
            claims.iter().flat_map(|it| it.files.iter().map(|file| it.key(file))).collect()
        };
        let before = keys(&claims);
        assert_eq!(before.len(), 3);
        assert!(Claim::left_over(outbox.path(), "out").is_err(), "they are still in use");
        drop(claims);
        assert_eq!(keys(&Claim::left_over(outbox.path(), "out").unwrap()), before);
        assert!(Claim::left_over(outbox.path(), "ou").unwrap().is_empty());
    }

    #[test]
    fn settling_loses_no_byte_that_was_not_accepted() {
        let outbox = tempfile::tempdir().unwrap();
        let claim = claim_all(outbox.path(), &["a", "b", "c", "d"]);
        fs::write(claim.path(&claim.files[1]), "b, and more").unwrap();
        fs::write(outbox.path().join("d"), "a newer d").unwrap();
        assert!(!claim.settle(&claim.files[..2], &claim.files[2..]).unwrap());
        let read = |name| fs::read_to_string(outbox.path().join(name)).unwrap_or_default();
        assert_eq!(["a", "b", "c", "d"].map(read), ["", "b, and more", "c", "a newer d"]);
        assert_eq!(fs::read_to_string(claim.path(&claim.files[3])).unwrap(), "d");
    }
}
