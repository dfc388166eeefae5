//! Revisions, by which an editor says which version of the file it began from.
//!
//! A revision is a hash of all texts, a dot, and a hash of the part that was read. Both cover
//! the secrets. An edit of a part is no conflict if either is unchanged.

use super::entry::Section;
use super::error::EditError;
use super::file::ConfigFile;
use super::view::View;

/// Without a secret in the hashes, a reader of the masked text could test guesses at the passwords.
pub type RevisionKey = [u32; 4];

pub(super) fn hash<'t>(key: RevisionKey, texts: impl IntoIterator<Item = &'t str>) -> String {
    let mut hasher = openssl::sha::Sha256::new();
    for word in key {
        hasher.update(&word.to_le_bytes());
    }
    for text in texts {
        hasher.update(text.as_bytes());
        // UTF-8 never has this byte.
        hasher.update(&[0xFF]);
    }
    hex::encode(&hasher.finish()[..8])
}

impl ConfigFile {
    /// That of all files together.
    pub fn revision(&self, key: RevisionKey) -> String {
        hash(key, self.texts_on_disk().iter().flat_map(|(name, text)| [name, text]))
    }

    /// That of one file.
    pub fn revision_of_file(&self, key: RevisionKey, name: &str) -> String {
        let texts = self.texts_on_disk();
        match texts.get(self.name_of(name)).filter(|_| !texts.included.is_empty()) {
            Some(text) => {
                format!("{}.{}", self.revision(key), hash(key, [self.name_of(name), text]))
            }
            None => self.revision(key),
        }
    }

    /// That of a section, or with `name` of one entry.
    pub fn revision_of(&self, key: RevisionKey, section: Section, name: Option<&str>) -> String {
        let view = View::of(&self.texts, &self.path, None).ok();
        let part = view.and_then(|view| view.get(section, name).ok());
        let part = format!("{section:?} {name:?} {}", part.unwrap_or_default());
        format!("{}.{}", self.revision(key), hash(key, [part.as_str()]))
    }
}

impl EditError {
    /// Fails unless the editor has `seen` the `current` revision.
    pub fn unless_current(seen: &str, current: &str) -> Result<(), EditError> {
        let is_unchanged = seen.split('.').zip(current.split('.')).any(|(old, new)| old == new);
        if is_unchanged { Ok(()) } else { Err(EditError::Conflict) }
    }
}
