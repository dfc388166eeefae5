//! The file as an editor sees it, and a checked change to it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde_json::Value as Json;
use toml_edit::DocumentMut;

use super::entry::{self, Section};
use super::error::EditError;
use super::secrecy::SecretRules;
use super::{broken, json, layout, mask};
use crate::config::Config;
use crate::keys::{self, UPLOAD_DIRECTORY};
use crate::kinds::Kinds;
use crate::problem::{ConfigError, Problem};
use crate::values::Secret;
use crate::{durable, read};

/// The file as it was when it was opened. It need not pass the checks.
#[derive(Clone)]
pub struct ConfigFile {
    pub(super) path: PathBuf,
    pub(super) text: String,
    /// What is on disk, where `text` only stands in for it.
    pub(super) broken_text: Option<String>,
    pub(super) kinds: Kinds,
}

/// A checked change that is not on disk yet.
pub struct ConfigDraft {
    /// The configuration that the change gives.
    pub config: Config,
    /// The keys whose values differ, for an audit trail.
    pub changed_keys: Vec<String>,
    base: String,
    result: ConfigFile,
}

impl ConfigFile {
    pub fn read(path: &Path, kinds: &Kinds) -> Result<Self, ConfigError> {
        let text = read::load_text(path)?;
        Ok(Self { path: path.to_owned(), text, broken_text: None, kinds: kinds.clone() })
    }

    /// The same text, whose changes are checked with `kinds`.
    pub fn with_kinds(&self, kinds: Kinds) -> Self {
        Self { kinds, ..self.clone() }
    }

    fn secret_rules(&self) -> SecretRules<'_> {
        SecretRules::new(self.kinds.shape())
    }

    pub(super) fn text_on_disk(&self) -> &str {
        self.broken_text.as_deref().unwrap_or(&self.text)
    }

    /// The whole text. One that is not TOML is shown only after [`Self::or_text_of`].
    pub fn masked_text(&self) -> Result<String, ConfigError> {
        match &self.broken_text {
            Some(text) => Ok(broken::hide(text, &self.secret_rules())),
            None => Ok(mask::hide(&self.text, &self.path, &self.secret_rules())?),
        }
    }

    /// All that the file sets, without defaults.
    pub fn json(&self) -> Result<Json, ConfigError> {
        Ok(json::from_item(self.masked_document()?.as_item()))
    }

    /// A whole section, or with `name` one entry of it. Routes come as a list, each with its name.
    pub fn get(&self, section: Section, name: Option<&str>) -> Result<Json, EditError> {
        entry::get(&self.masked_document()?, section, name)
    }

    /// Makes a section, or with `name` one entry, equal to `value`. Keys that are absent or null
    /// go back to their defaults; lines whose values stay are not touched.
    pub fn put(
        &self,
        section: Section,
        name: Option<&str>,
        value: &Json,
    ) -> Result<ConfigDraft, EditError> {
        let mut document = self.masked_document()?;
        entry::put(&mut document, section, name, value);
        self.replace_text(&layout::render(&document, &self.text))
    }

    pub fn delete(&self, section: Section, name: Option<&str>) -> Result<ConfigDraft, EditError> {
        let mut document = self.masked_document()?;
        entry::delete(&mut document, section, name)?;
        match self.replace_text(&layout::render(&document, &self.text)) {
            Err(EditError::Invalid(cause)) => Err(entry::in_use(&document, section, name, cause)),
            other => other,
        }
    }

    /// Takes a whole new text, usually an edited [`Self::masked_text`].
    pub fn replace_text(&self, text: &str) -> Result<ConfigDraft, EditError> {
        let rules = &self.secret_rules();
        let text = match &self.broken_text {
            // A mask that is left after this has been edited, and stands for nothing.
            Some(original) => {
                mask::restore(&broken::restore(text, original, rules), "", &self.path, rules)?
            }
            None => mask::restore(text, &self.text, &self.path, rules)?,
        };
        if text.len() as u64 > read::CONFIG_BYTES_MAX {
            let message = format!("would exceed {} bytes; remove entries", read::CONFIG_BYTES_MAX);
            return Err(Problem {
                file: self.path.clone(),
                line: None,
                key: String::new(),
                message,
            }
            .into());
        }
        Ok(ConfigDraft {
            config: Config::from_text(&text, &self.path, &self.kinds)?,
            changed_keys: json::changed_keys(&self.text, &text),
            base: self.text_on_disk().to_owned(),
            result: Self {
                path: self.path.clone(),
                text,
                broken_text: None,
                kinds: self.kinds.clone(),
            },
        })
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

    fn masked_document(&self) -> Result<DocumentMut, ConfigError> {
        Ok(read::document(&mask::hide(&self.text, &self.path, &self.secret_rules())?, &self.path)?
            .into_mut())
    }
}

impl ConfigDraft {
    /// As [`ConfigDraft::save`], for a caller that stores the configuration elsewhere.
    pub fn into_parts(self) -> (Config, ConfigFile) {
        (self.config, self.result)
    }

    /// Replaces the file, unless someone has changed it since it was opened. Returns the
    /// configuration to put in force, and the file as it is now.
    pub fn save(self) -> Result<(Config, ConfigFile), EditError> {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _guard = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        if read::load_text(&self.result.path)? != self.base {
            return Err(EditError::Conflict);
        }
        durable::replace(&self.result.path, self.result.text.as_bytes())?;
        Ok((self.config, self.result))
    }
}
