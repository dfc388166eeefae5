//! What a configuration was read from, so that a later reading can be compared with it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use crate::read::{self, Reader};
use crate::texts::Texts;

#[derive(Default)]
pub(crate) struct Origin {
    pub texts: Texts,
    /// Where relative paths start.
    pub directory: PathBuf,
    /// The SHA-256 of each key, certificate and secret file.
    pub digests: BTreeMap<PathBuf, [u8; 32]>,
    /// Only those that were not just read from disk: a cluster stores the content that was checked.
    pub contents: BTreeMap<PathBuf, Vec<u8>>,
}

impl Origin {
    pub fn new(texts: Texts, files: &[PathBuf], reader: &Reader) -> Origin {
        let contents = reader.contents.take();
        let digest = |path: &PathBuf| {
            let digest = match contents.get(path) {
                Some(content) => openssl::sha::sha256(content),
                None => openssl::sha::sha256(&read::file(path, read::CONFIG_BYTES_MAX).ok()?),
            };
            Some((path.clone(), digest))
        };
        let digests = files.iter().filter_map(digest).collect();
        Origin { texts, directory: reader.directory.clone(), digests, contents }
    }

    /// The files that both name, and whose content differs.
    pub fn changed_files(&self, old: &Origin) -> impl Iterator<Item = &PathBuf> {
        let has_changed = |(path, digest): &(&PathBuf, &[u8; 32])| {
            old.digests.get(*path).is_some_and(|it| it != *digest)
        };
        self.digests.iter().filter(has_changed).map(|(path, _)| path)
    }
}

/// It holds secrets.
impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Origin")
    }
}
