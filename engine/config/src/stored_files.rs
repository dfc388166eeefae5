//! The files that a cluster stores with its configuration, which a node reads in place of its disk.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::Config;
use crate::keys::{self, KEY_FILE_BYTES_MAX, UPLOAD_DIRECTORY};
use crate::problem::{ConfigError, Problem};
use crate::read;
use crate::texts::Texts;

/// Keys, certificates and secrets. See [`Kinds::with_stored_files`](crate::Kinds::with_stored_files).
#[derive(Default)]
pub struct StoredFiles {
    /// Relative paths start here, on every node.
    pub directory: PathBuf,
    /// By absolute path.
    pub files: BTreeMap<PathBuf, StoredFile>,
}

pub struct StoredFile {
    pub content: Vec<u8>,
    /// When it took the place of another content, if it did.
    pub replaced_at: Option<Timestamp>,
}

/// Where a node looks for a file that the configuration names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileLookup {
    /// For a configuration that is stored already.
    StoredOnly,
    /// For an edit, which may name a new file on this node's disk.
    StoredFirst,
    /// For a reload, which is how a file's content is changed.
    DiskFirst,
}

#[derive(Clone)]
pub(crate) struct NodeFiles {
    pub stored: Arc<StoredFiles>,
    pub lookup: FileLookup,
}

pub(crate) struct FoundFile {
    pub content: Vec<u8>,
    /// The file on disk was passed over, because another node has replaced it since it was written.
    pub is_outdated_on_disk: bool,
}

impl NodeFiles {
    pub fn read(&self, path: &Path, bytes_max: u64) -> io::Result<FoundFile> {
        let found = |content| FoundFile { content, is_outdated_on_disk: false };
        let Some(stored) = self.stored.files.get(path) else {
            return match self.lookup {
                FileLookup::StoredOnly => Err(io::Error::other("the cluster has not stored it")),
                _ => read::file(path, bytes_max).map(found),
            };
        };
        if self.lookup != FileLookup::DiskFirst {
            return Ok(found(stored.content.clone()));
        }
        match read::file(path, bytes_max) {
            Ok(content) if content != stored.content && is_older(path, stored.replaced_at) => {
                Ok(FoundFile { content: stored.content.clone(), is_outdated_on_disk: true })
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(found(stored.content.clone()))
            }
            on_disk => on_disk.map(found),
        }
    }
}

/// Judges by the time of the last status change, which `cp -p` and `mv` also set.
fn is_older(path: &Path, than: Option<Timestamp>) -> bool {
    let changed_at = path.metadata().ok().and_then(|metadata| {
        Timestamp::new(metadata.ctime(), i32::try_from(metadata.ctime_nsec()).ok()?).ok()
    });
    changed_at.zip(than).is_some_and(|(changed_at, than)| changed_at < than)
}

/// What a cluster stores of a configuration.
impl Config {
    pub fn texts(&self) -> &Texts {
        &self.origin.texts
    }

    /// Where its relative paths start.
    pub fn directory(&self) -> &Path {
        &self.origin.directory
    }

    /// The content of each of its [files](Config::files). Unless it was read on a node, this blocks.
    pub fn file_contents(&self) -> Result<BTreeMap<PathBuf, Vec<u8>>, ConfigError> {
        let content = |path: &PathBuf| match self.origin.contents.get(path) {
            Some(content) => Ok((path.clone(), content.clone())),
            None => read_from_disk(path.clone()),
        };
        self.files.iter().map(content).collect()
    }

    /// The files that have been uploaded beside it, whether or not it names them. It blocks.
    pub fn uploads_on_disk(&self) -> Result<BTreeMap<PathBuf, Vec<u8>>, ConfigError> {
        let Ok(entries) = std::fs::read_dir(self.directory().join(UPLOAD_DIRECTORY)) else {
            return Ok(BTreeMap::new());
        };
        let paths = entries.flatten().map(|entry| entry.path());
        paths.filter(|path| keys::is_upload(self.directory(), path)).map(read_from_disk).collect()
    }
}

fn read_from_disk(path: PathBuf) -> Result<(PathBuf, Vec<u8>), ConfigError> {
    match read::file(&path, KEY_FILE_BYTES_MAX) {
        Ok(content) => Ok((path, content)),
        Err(error) => {
            let message = format!("cannot be read: {error}; check the path and its permissions");
            Err(Problem::new(&path, None, message).into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lookup_prefers_its_own_source_and_an_outdated_file_never_wins() {
        use FileLookup::*;
        let directory = tempfile::tempdir().unwrap();
        let path = |name: &str| directory.path().join(name);
        let mut files = BTreeMap::new();
        for (name, replaced_at) in [
            ("both", None),
            ("stored", None),
            ("outdated", Some(Timestamp::MAX)),
            ("renewed", Some(Timestamp::UNIX_EPOCH)),
        ] {
            files.insert(path(name), StoredFile { content: b"stored".into(), replaced_at });
        }
        for name in ["both", "disk", "outdated", "renewed"] {
            std::fs::write(path(name), "disk").unwrap();
        }
        let stored = Arc::new(StoredFiles { directory: directory.path().into(), files });
        for (lookup, name, expected) in [
            (StoredOnly, "both", Some("stored")),
            (StoredOnly, "disk", None),
            (StoredFirst, "both", Some("stored")),
            (StoredFirst, "disk", Some("disk")),
            (DiskFirst, "both", Some("disk")),
            (DiskFirst, "stored", Some("stored")),
            (DiskFirst, "outdated", Some("stored")),
            (DiskFirst, "renewed", Some("disk")),
            (DiskFirst, "neither", None),
        ] {
            let found = NodeFiles { stored: stored.clone(), lookup }.read(&path(name), 100).ok();
            let content = found.as_ref().map(|found| &found.content[..]);
            assert_eq!(content, expected.map(str::as_bytes), "{lookup:?} {name}");
        }
    }
}
