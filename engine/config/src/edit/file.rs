//! The files as an editor sees them, and a checked change to them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::entry::Section;
use super::error::EditError;
use super::secrecy::SecretRules;
use super::view::View;
use super::{broken, json, mask};
use crate::config::Config;
use crate::includes::Includes;
use crate::journal::{self, Writes};
use crate::keys::{self, KEY_FILE_BYTES_MAX, UPLOAD_DIRECTORY};
use crate::kinds::Kinds;
use crate::problem::{ConfigError, Problem};
use crate::read::Options;
use crate::texts::{MAIN_FILE, Texts, path_of};
use crate::values::Secret;
use crate::{durable, load, read};

/// The main file and those that it includes, as they were when they were opened. They need not pass
/// the checks.
#[derive(Clone)]
pub struct ConfigFile {
    pub(super) path: PathBuf,
    pub(super) texts: Texts,
    /// What is on disk, where `texts` only stand in for it.
    pub(super) broken: Option<Texts>,
    pub(super) kinds: Kinds,
}

/// A checked change that is not on disk yet.
pub struct ConfigDraft {
    /// The configuration that the change gives.
    pub config: Config,
    /// The keys whose values differ, for an audit trail.
    pub changed_keys: Vec<String>,
    base: Texts,
    writes: Writes,
    result: ConfigFile,
}

impl ConfigFile {
    pub fn read(path: &Path, kinds: &Kinds) -> Result<Self, ConfigError> {
        let texts = Texts::read(path)?;
        Ok(Self { path: path.to_owned(), texts, broken: None, kinds: kinds.clone() })
    }

    /// The same texts, whose changes are checked with `kinds`.
    pub fn with_kinds(&self, kinds: Kinds) -> Self {
        Self { kinds, ..self.clone() }
    }

    pub(super) fn secret_rules(&self) -> SecretRules<'_> {
        SecretRules::new(self.kinds.shape())
    }

    pub(super) fn texts_on_disk(&self) -> &Texts {
        self.broken.as_ref().unwrap_or(&self.texts)
    }

    /// What people call the file of this name. That differs only for the main one.
    pub fn shown_name(&self, name: &str) -> String {
        match name {
            MAIN_FILE => self.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            _ => name.to_owned(),
        }
    }

    /// The reverse of [`Self::shown_name`].
    pub(super) fn name_of<'n>(&self, shown: &'n str) -> &'n str {
        if self.path.file_name().is_some_and(|main| main == shown) { MAIN_FILE } else { shown }
    }

    /// As people call them, in the order in which they count.
    pub fn file_names(&self) -> Vec<String> {
        let files = self.texts_on_disk().in_order(&self.path).into_iter();
        files.map(|(name, _)| self.shown_name(name)).collect()
    }

    /// The main file's whole text.
    pub fn masked_text(&self) -> Result<String, EditError> {
        self.masked_text_of(MAIN_FILE)
    }

    /// One file's whole text. One that is not TOML is shown only after [`Self::or_text_of`].
    pub fn masked_text_of(&self, name: &str) -> Result<String, EditError> {
        let name = self.name_of(name);
        let text = self.texts_on_disk().get(name);
        let text = text.ok_or_else(|| EditError::NotFound(format!("file {name:?}")))?;
        let rules = &self.secret_rules();
        match mask::hide(text, &path_of(&self.path, name), rules) {
            Err(_) if self.is_stand_in() => Ok(broken::hide(text, rules)),
            hidden => Ok(hidden.map_err(|problem| problem.within(name))?),
        }
    }

    /// All that the files set, without defaults.
    pub fn json(&self) -> Result<Json, ConfigError> {
        Ok(self.masked_view()?.joined())
    }

    /// A whole section, or with `name` one entry of it. Routes come as a list, each with its name.
    /// What is in an included file has that file's name under the key `file`.
    pub fn get(&self, section: Section, name: Option<&str>) -> Result<Json, EditError> {
        self.masked_view()?.get(section, name)
    }

    /// Takes a whole new text for the main file, usually an edited [`Self::masked_text`].
    pub fn replace_text(&self, text: &str) -> Result<ConfigDraft, EditError> {
        self.replace_text_of(MAIN_FILE, text)
    }

    /// Takes a whole new text for one file, which may be a new one that `include` takes in.
    pub fn replace_text_of(&self, name: &str, text: &str) -> Result<ConfigDraft, EditError> {
        let name = self.name_of(name);
        self.draft([(name.to_owned(), self.unmasked(name, text)?)].into())
    }

    /// Gives each mask in `text` the secret that it stands for in the file of this name.
    pub(super) fn unmasked(&self, name: &str, text: &str) -> Result<String, ConfigError> {
        let rules = &self.secret_rules();
        let path = &path_of(&self.path, name);
        let original = self.texts_on_disk().get(name).unwrap_or_default();
        let restored = match self.is_stand_in() && read::document(original, path).is_err() {
            // A mask that is left after this has been edited, and stands for nothing.
            true => mask::restore(&broken::restore(text, original, rules), "", path, rules),
            false => mask::restore(text, original, path, rules),
        };
        restored.map_err(|error| error.within(name))
    }

    /// Checks the configuration with these texts in place of those that their files have. An
    /// included file that is left blank is removed, unless `include` requires it.
    pub(super) fn draft(
        &self,
        changed: BTreeMap<String, String>,
    ) -> Result<ConfigDraft, EditError> {
        self.draft_with_uploads(changed, &BTreeMap::new())
    }

    /// The `uploads` are stored when the draft is saved, each under its [`keys::upload_name`].
    pub(super) fn draft_with_uploads(
        &self,
        changed: BTreeMap<String, String>,
        uploads: &BTreeMap<String, Vec<u8>>,
    ) -> Result<ConfigDraft, EditError> {
        let base = self.texts_on_disk();
        let mut texts = match changed.get(MAIN_FILE) {
            // It may include other files now.
            Some(main) => Texts::with_files_beside(main.clone(), &self.path)?,
            None => base.clone(),
        };
        texts.set_all(changed.clone());
        let includes = Includes::of(&texts.main, &self.path)?;
        let mut writes = Writes::new();
        for (name, text) in changed {
            let is_optional = includes.position(&name).is_some() && !includes.requires(&name);
            if is_optional && text.trim_start_matches('\u{feff}').trim().is_empty() {
                texts.included.remove(&name);
                writes.extend(base.get(&name).map(|_| (name, None)));
            } else if base.get(&name) != Some(&text) {
                writes.insert(name, Some(text.into_bytes()));
            }
        }
        let mut options = Options::default();
        for (name, content) in uploads {
            options.supplied.insert(name.into(), content.clone());
            // The name follows from the content, so a file that is there is the same.
            if !path_of(&self.path, name).exists() {
                writes.insert(name.clone(), Some(content.clone()));
            }
        }
        let root = load::root(&texts, &self.path, &self.kinds, options)?;
        Ok(self.draft_of(Config::from_root(&root, texts, &self.kinds)?, writes))
    }

    pub(super) fn draft_of(&self, config: Config, writes: Writes) -> ConfigDraft {
        let texts = config.texts().clone();
        ConfigDraft {
            config,
            changed_keys: json::changed_keys(&self.texts, &texts),
            base: self.texts_on_disk().clone(),
            writes,
            result: Self {
                path: self.path.clone(),
                texts,
                broken: None,
                kinds: self.kinds.clone(),
            },
        }
    }

    /// Stores an uploaded certificate or key, in any form, and returns the relative path to name it
    /// by, which is its [`keys::upload_name`].
    pub fn store_upload(
        &self,
        label: &str,
        content: &[u8],
        password: Option<&Secret>,
    ) -> Result<String, EditError> {
        let name = keys::upload_name(label, content, password)?;
        durable::create_directory(&self.path.with_file_name(UPLOAD_DIRECTORY))?;
        match durable::create(&self.path.with_file_name(&name), content, durable::OWNER_ONLY) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error.into()),
            _ => Ok(name),
        }
    }

    /// Where the main file's relative paths start.
    pub(crate) fn directory(&self) -> PathBuf {
        match &self.kinds.node_files {
            Some(files) => files.stored.directory.clone(),
            None => self.path.with_file_name("."),
        }
    }

    /// Reads a key file as a setting of the main file that names it would.
    pub(crate) fn read_key_file(&self, name: &Path) -> io::Result<Vec<u8>> {
        let path: PathBuf = self.directory().join(name).components().collect();
        match &self.kinds.node_files {
            Some(files) => files.read(&path, KEY_FILE_BYTES_MAX).map(|found| found.content),
            None => read::file(&path, KEY_FILE_BYTES_MAX),
        }
    }

    pub(super) fn masked_view(&self) -> Result<View, Problem> {
        View::of(&self.texts, &self.path, Some(&self.secret_rules()))
    }
}

impl ConfigDraft {
    /// The files of the configuration that it writes or removes, as people call them.
    pub fn changed_texts(&self) -> Vec<String> {
        let names = self.base.differing(&self.result.texts);
        let is_removed =
            |(name, content): (&String, &Option<_>)| content.is_none().then(|| name.clone());
        let mut names: Vec<_> =
            names.into_iter().map(|name| self.result.shown_name(name)).collect();
        names.extend(self.writes.iter().filter_map(is_removed));
        names.sort();
        names.dedup();
        names
    }

    /// As [`ConfigDraft::save`], for a caller that stores the configuration elsewhere.
    pub fn into_parts(self) -> (Config, ConfigFile) {
        (self.config, self.result)
    }

    /// Changes all files or none, unless someone has changed one since they were opened. Returns the
    /// configuration to put in force, and the files as they are now.
    pub fn save(self) -> Result<(Config, ConfigFile), EditError> {
        let path = &self.result.path;
        let _guard = journal::writing();
        if Texts::with_files_beside(read::load_text(path)?, path)? != self.base {
            return Err(EditError::Conflict);
        }
        journal::write(path, &self.writes)?;
        Ok((self.config, self.result))
    }
}
