//! Revisions, by which an editor says which version of the file it began from.
//!
//! A revision is a hash of the whole text, a dot, and a hash of the part that was read. Both cover
//! the secrets. An edit of a part is no conflict if either is unchanged.

use super::entry::{self, Section};
use super::error::EditError;
use super::file::ConfigFile;
use crate::read;

/// Without a secret in the hashes, a reader of the masked text could test guesses at the passwords.
pub type RevisionKey = [u32; 4];

fn hash(key: RevisionKey, text: &str) -> String {
    let mut hasher = openssl::sha::Sha256::new();
    for word in key {
        hasher.update(&word.to_le_bytes());
    }
    hasher.update(text.as_bytes());
    hasher.finish()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl ConfigFile {
    /// That of the whole file.
    pub fn revision(&self, key: RevisionKey) -> String {
        hash(key, self.text_on_disk())
    }

    /// That of a section, or with `name` of one entry.
    pub fn revision_of(&self, key: RevisionKey, section: Section, name: Option<&str>) -> String {
        let document = read::document(&self.text, &self.path).ok();
        let part = document.and_then(|it| entry::get(&it.into_mut(), section, name).ok());
        let part = format!("{section:?} {name:?} {}", part.unwrap_or_default());
        format!("{}.{}", self.revision(key), hash(key, &part))
    }
}

impl EditError {
    /// Fails unless the editor has `seen` the `current` revision.
    pub fn unless_current(seen: &str, current: &str) -> Result<(), EditError> {
        let is_unchanged = seen.split('.').zip(current.split('.')).any(|(old, new)| old == new);
        if is_unchanged { Ok(()) } else { Err(EditError::Conflict) }
    }
}
