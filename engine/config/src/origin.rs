//! What a configuration was read from, so that a later reading can be compared with it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use crate::read;

#[derive(Default)]
pub(crate) struct Origin {
    pub text: String,
    /// The SHA-256 of each key, certificate and secret file.
    pub digests: BTreeMap<PathBuf, [u8; 32]>,
}

impl Origin {
    pub fn new(text: &str, files: &[PathBuf]) -> Origin {
        let digest = |path: &PathBuf| {
            let content = read::file(path, read::CONFIG_BYTES_MAX).ok()?;
            Some((path.clone(), openssl::sha::sha256(&content)))
        };
        Origin { text: text.to_owned(), digests: files.iter().filter_map(digest).collect() }
    }
}

/// It holds secrets.
impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Origin")
    }
}
