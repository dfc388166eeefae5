//! A whole configuration that is sent to a hub, to take the place of the hub's own.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::error::EditError;
use super::file::{ConfigDraft, ConfigFile};
use super::revision::{RevisionKey, hash};
use crate::config::Config;
use crate::includes::{self, Includes};
use crate::journal::Writes;
use crate::keys::KEY_FILE_BYTES_MAX;
use crate::kinds::Kinds;
use crate::problem::{ConfigError, Problem};
use crate::read::{self, Options};
use crate::texts::{Texts, path_of};
use crate::{folders, load};

/// It holds secrets, so there is no `Debug`.
#[derive(Default)]
pub struct Bundle {
    pub texts: Texts,
    /// Keys, certificates and secrets, by their paths from the main file's directory. For one that
    /// the texts name and that is not here, the hub uses its own.
    pub key_files: BTreeMap<String, Vec<u8>>,
}

impl Bundle {
    /// Gathers the configuration at `path`, and also gives the named files that it leaves out: those
    /// that are missing, or outside the main file's directory. Only the hub can check the result.
    pub fn read(path: &Path, kinds: &Kinds) -> Result<(Bundle, Vec<PathBuf>), ConfigError> {
        let mut bundle = Bundle { texts: Texts::read(path)?, key_files: BTreeMap::new() };
        let options = Options { is_without_secrets: true, ..Options::default() };
        let root = load::root(&bundle.texts, path, kinds, options)?;
        load::read_sections(&root, kinds);
        let mut left_out = Vec::new();
        for file in root.reader.files_named.take() {
            let name = file.strip_prefix(&root.reader.directory).unwrap_or(&file);
            let Some(inside) = name.to_str().filter(|name| includes::is_inside(name)) else {
                left_out.push(name.to_owned());
                continue;
            };
            match read::file(&file, KEY_FILE_BYTES_MAX) {
                Ok(content) => _ = bundle.key_files.insert(inside.to_owned(), content),
                Err(error) if error.kind() == ErrorKind::NotFound => left_out.push(name.to_owned()),
                Err(error) => {
                    let message = format!("cannot be read: {error}; check its permissions");
                    return Err(Problem::new(&file, None, message).into());
                }
            }
        }
        Ok((bundle, left_out))
    }
}

impl ConfigFile {
    /// Takes `bundle` in place of all files. An included one that it lacks is removed. A key file
    /// that it no longer names stays, since that may be the only copy of a private key.
    pub fn replace_all(&self, bundle: &Bundle) -> Result<ConfigDraft, EditError> {
        let unmasked =
            |(name, text): (&str, &str)| Ok((name.to_owned(), self.unmasked(name, text)?));
        let mut texts = Texts::default();
        texts.set_all(bundle.texts.iter().map(unmasked).collect::<Result<_, ConfigError>>()?);
        let supplied =
            bundle.key_files.iter().map(|(name, it)| (name.into(), it.clone())).collect();
        let options = Options { supplied, ..Options::default() };
        let root = load::root(&texts, &self.path, &self.kinds, options)?;
        let config = Config::from_root(&root, texts, &self.kinds)?;

        let (old, new) = (self.texts_on_disk(), config.texts());
        let mut writes = Writes::new();
        let newly_included = new.names_on_disk(&self.path)?;
        for name in old.differing(new).into_iter().chain(newly_included.iter().map(String::as_str))
        {
            if new.get(name).is_none() || new.get(name) != old.get(name) {
                writes.insert(name.to_owned(), new.get(name).map(Into::into));
            }
        }
        for (name, content) in &bundle.key_files {
            self.check_key_file(name, &config, &root.reader.includes)?;
            let on_disk = read::file(&path_of(&self.path, name), KEY_FILE_BYTES_MAX);
            if !on_disk.is_ok_and(|old| old == *content) {
                writes.insert(name.clone(), Some(content.clone()));
            }
        }
        Ok(self.draft_of(config, writes))
    }

    fn check_key_file(
        &self,
        name: &str,
        config: &Config,
        includes: &Includes,
    ) -> Result<(), Problem> {
        let cause = if !includes::is_inside(name) {
            "is not within the main file's directory; leave it out, and put it on the hub yourself"
        } else if !config.origin.digests.contains_key(&config.directory().join(name)) {
            "is not named by the configuration; leave it out"
        } else if name.split('/').next().is_some_and(folders::is_data)
            || includes.is_main(name)
            || includes.position(name).is_some()
        {
            "would take the place of a file of the hub's own; give it another name"
        } else {
            return Ok(());
        };
        Err(Problem::new(&self.path, None, format!("the key file {name:?} {cause}")))
    }

    /// Covers the files on disk, and the texts and key files of the configuration in force.
    pub fn revision_with(&self, key: RevisionKey, in_force: &Config) -> String {
        let on_disk = self.revision(key);
        let key_files = format!("{:?}", in_force.origin.digests);
        let texts = in_force.texts().iter().flat_map(|(name, text)| [name, text]);
        hash(key, texts.chain([on_disk.as_str(), key_files.as_str()]))
    }
}
