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
    /// Only on a node of a cluster, which must store the very content that was checked.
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
}

/// It holds secrets.
impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Origin")
    }
}
