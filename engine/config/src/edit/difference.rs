//! What one reading of the configuration has changed against another.

use super::file::ConfigFile;
use super::json;
use crate::config::Config;
use crate::read;

impl Config {
    /// For an audit trail: the keys whose values differ from those of `earlier`, and the files that
    /// both name and whose content differs. It names no value.
    pub fn changes_since(&self, earlier: &Config) -> Vec<String> {
        let new = &self.origin;
        let old = &earlier.origin;
        let mut changes = json::changed_keys(&old.text, &new.text);
        for (path, digest) in &new.digests {
            if old.digests.get(path).is_some_and(|old| old != digest) {
                changes.push(format!("the content of {}", path.display()));
            }
        }
        changes
    }
}

impl ConfigFile {
    /// Whether `config` was read from exactly this text.
    pub fn is_source_of(&self, config: &Config) -> bool {
        self.text_on_disk() == config.origin.text
    }

    /// The keys whose values differ from those that `config` was read from.
    pub fn keys_changed_since(&self, config: &Config) -> Vec<String> {
        json::changed_keys(&config.origin.text, &self.text)
    }

    /// For a file that is not TOML, sections and entries are then read from the text that `config`
    /// came from. The whole text is still the broken one, so that it can be mended.
    pub fn or_text_of(mut self, config: &Config) -> ConfigFile {
        if read::document(&self.text, &self.path).is_err() {
            self.broken_text = Some(std::mem::replace(&mut self.text, config.origin.text.clone()));
        }
        self
    }

    pub fn is_stand_in(&self) -> bool {
        self.broken_text.is_some()
    }
}
