//! Claims, which make a crash harmless. All of this blocks, and so does dropping one.
//!
//! A batch of files is moved into a new hidden directory whose name holds a random token, and that
//! move is synced. Token and file name are then the file's idempotency key: however often a crash
//! makes us submit it again, it is one message. A new file of the same name gets another token.
//!
//! In a cluster the name also holds the session of the node that works on the claim. A node that
//! takes a claim over renames it, so a former holder that was frozen finds none of its files any more.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use consign_hub::Session;
use consign_reactor::pool;

use super::progress;
use super::scan::ListedFile;
use crate::folder::{FileError, rename_new, sync_directory};
use consign_connector::TOKEN_LENGTH;

const PREFIX: &str = ".consign-";
const SUFFIX: &str = ".claim";

/// What the name of a claim's directory says.
#[derive(Debug, Clone)]
pub struct ClaimName {
    pub directory: String,
    pub source: String,
    token: String,
}

impl ClaimName {
    fn new(source: &str, token: String, session: Option<Session>) -> Self {
        let session = session.map(|session| format!(".{session}")).unwrap_or_default();
        let directory = format!("{PREFIX}{source}-{token}{session}{SUFFIX}");
        Self { directory, source: source.into(), token }
    }

    pub fn parse(name: &OsStr) -> Option<Self> {
        let directory = name.to_str()?;
        let rest = directory.strip_prefix(PREFIX)?;
        let (source, tail) = rest.strip_suffix(SUFFIX).unwrap_or(rest).rsplit_once('-')?;
        let token = match tail.split_once('.') {
            Some((token, session)) => session.parse::<Session>().ok().and(Some(token))?,
            None => tail,
        };
        let is_token =
            token.len() == TOKEN_LENGTH && token.bytes().all(|it| it.is_ascii_hexdigit());
        is_token.then(|| Self {
            directory: directory.into(),
            source: source.into(),
            token: token.into(),
        })
    }

    pub fn key(&self, file: &ListedFile) -> String {
        let key = format!("{}/{}", self.token, file.name.as_encoded_bytes().escape_ascii());
        // The files of a claim without the suffix may be in a format 1 log, under this key.
        if self.directory.ends_with(SUFFIX) { key } else { format!("{key}/{}", file.version.size) }
    }
}

pub struct Claim {
    pub name: ClaimName,
    pub outbox: PathBuf,
    _lock: File,
    /// In the order in which to submit them.
    pub files: Vec<ListedFile>,
}

impl Claim {
    /// Takes `files` out of the directory `from`. Passes over those that are gone or have changed,
    /// and also returns those that it could not take.
    pub fn make(
        outbox: &Path,
        source: &str,
        session: Option<Session>,
        from: &Path,
        files: Vec<ListedFile>,
    ) -> Result<(Self, Vec<(ListedFile, FileError)>), FileError> {
        let name = ClaimName::new(source, consign_connector::random_token(), session);
        fs::create_dir(outbox.join(&name.directory))
            .map_err(FileError::of("claim files in", outbox))?;
        let mut claim = Self::lock(outbox, name, session)?;
        let mut refused = Vec::new();
        for file in files {
            pool::note_progress();
            let (path, claimed) = (from.join(&file.name), claim.path(&file));
            if !file.version.still_fits(&path) {
                continue;
            }
            match fs::rename(&path, &claimed) {
                Ok(()) => claim.files.push(file),
                // A file server may have done what it reports as failed.
                Err(_) if claimed.symlink_metadata().is_ok() => claim.files.push(file),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => refused.push((file, FileError::of("take", &path)(error))),
            }
        }
        if from != outbox {
            sync_directory(from)?;
        }
        claim.sync()?;
        Ok((claim, refused))
    }

    /// Takes up a claim that a crash or a stop has left, to submit these of its files.
    pub fn resume(
        outbox: &Path,
        mut name: ClaimName,
        session: Option<Session>,
        files: Vec<ListedFile>,
    ) -> Result<Self, FileError> {
        let own = ClaimName::new(&name.source, name.token.clone(), session);
        // A name without the suffix gives other keys, and no node can have been at work under it.
        if session.is_some() && name.directory.ends_with(SUFFIX) && own.directory != name.directory
        {
            let (from, to) = (outbox.join(&name.directory), outbox.join(&own.directory));
            fs::rename(&from, to).map_err(FileError::of("take over", &from))?;
            name = own;
        }
        let claim = Self { files, ..Self::lock(outbox, name, session)? };
        // The crash may have come before the first sync.
        claim.sync().map(|()| claim)
    }

    /// Another hub could otherwise submit a file that this one is about to put back.
    /// In a cluster the lease decides, since a frozen node would keep its lock.
    fn lock(outbox: &Path, name: ClaimName, session: Option<Session>) -> Result<Self, FileError> {
        let directory = outbox.join(&name.directory);
        let lock = File::open(&directory).map_err(FileError::of("open", &directory))?;
        // Some file servers cannot lock a directory at all.
        if let Err(TryLockError::WouldBlock) = lock.try_lock()
            && session.is_none()
        {
            let busy = io::Error::other("another poller is still at work on it");
            return Err(FileError::of("resume", &directory)(busy));
        }
        Ok(Self { name, outbox: outbox.to_owned(), _lock: lock, files: Vec::new() })
    }

    fn directory(&self) -> PathBuf {
        self.outbox.join(&self.name.directory)
    }

    pub fn path(&self, file: &ListedFile) -> PathBuf {
        self.directory().join(&file.name)
    }

    /// Puts these files back, and removes the claim if that leaves it empty. Any other file stays
    /// claimed, and so does one whose name a newer file has taken.
    pub fn end(self, put_back: &[ListedFile]) -> Result<(), FileError> {
        let mut result = Ok(());
        for file in put_back {
            pool::note_progress();
            let path = self.path(file);
            match rename_new(&path, &self.outbox.join(&file.name)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                renamed => result = result.and(renamed.map_err(FileError::of("put back", &path))),
            }
        }
        let removed = fs::remove_dir(self.directory()).or_else(|_| {
            progress::remove_if_unused(&self.directory());
            fs::remove_dir(self.directory())
        });
        match removed {
            Ok(()) => result.and(sync_directory(&self.outbox)),
            Err(_) => result.and(self.sync()),
        }
    }

    fn sync(&self) -> Result<(), FileError> {
        sync_directory(&self.directory())?;
        sync_directory(&self.outbox)
    }
}

#[cfg(test)]
mod tests {
    use super::super::scan;
    use super::*;

    fn claim_all(outbox: &Path, session: Option<Session>, names: &[&str]) -> Claim {
        for name in names {
            fs::write(outbox.join(name), name).unwrap();
        }
        let files = scan::list(outbox, |_| true).unwrap().files;
        Claim::make(outbox, "out-1", session, outbox, files).unwrap().0
    }

    #[test]
    fn a_claim_is_found_again_with_the_same_keys_even_if_a_file_has_grown() {
        let outbox = tempfile::tempdir().unwrap();
        let claim = claim_all(outbox.path(), None, &[&"n".repeat(255)]);
        let key = claim.name.key(&claim.files[0]);
        fs::write(claim.path(&claim.files[0]), "something else").unwrap();

        let name =
            ClaimName::parse(&scan::list(outbox.path(), |_| true).unwrap().hidden[0]).unwrap();
        let files = scan::list(&claim.directory(), |_| true).unwrap().files;
        assert_eq!((&*name.source, name.key(&files[0])), ("out-1", key));
        assert!(
            Claim::resume(outbox.path(), name.clone(), None, Vec::new()).is_err(),
            "it is in use"
        );
    }

    #[test]
    fn a_claim_is_taken_from_a_frozen_node_with_its_keys_and_that_node_can_put_nothing_back() {
        let outbox = tempfile::tempdir().unwrap();
        let frozen = claim_all(outbox.path(), Some(7), &["a"]);
        let (files, key) = (frozen.files.clone(), frozen.name.key(&frozen.files[0]));
        let listed = || scan::list(outbox.path(), |_| true).unwrap();
        let name = ClaimName::parse(&listed().hidden[0]).unwrap();

        let taken = Claim::resume(outbox.path(), name, Some(8), files.clone()).unwrap();
        assert!(frozen.end(&files).is_err());
        assert!(listed().files.is_empty() && taken.path(&files[0]).exists());
        let found_again = ClaimName::parse(&listed().hidden[0]).unwrap();
        assert_eq!((&*found_again.source, found_again.key(&files[0])), ("out-1", key));
    }

    #[test]
    fn putting_back_replaces_no_newer_file() {
        let outbox = tempfile::tempdir().unwrap();
        let claim = claim_all(outbox.path(), None, &["a", "b"]);
        let (files, still_claimed) = (claim.files.clone(), claim.path(&claim.files[1]));
        fs::write(outbox.path().join("b"), "a newer b").unwrap();
        claim.end(&files).unwrap();
        let paths = [outbox.path().join("a"), outbox.path().join("b"), still_claimed];
        assert_eq!(paths.map(|it| fs::read_to_string(it).unwrap()), ["a", "a newer b", "b"]);
    }
}
