//! What one reading of the configuration has changed against another.

use super::file::ConfigFile;
use super::json;
use super::view::View;
use crate::config::Config;
use crate::includes::Includes;
use crate::texts::MAIN_FILE;

impl Config {
    /// For an audit trail: the keys whose values differ from those of `earlier`, and the files that
    /// both name and whose content differs. It names no value.
    pub fn changes_since(&self, earlier: &Config) -> Vec<String> {
        let new = &self.origin;
        let old = &earlier.origin;
        let mut changes = json::changed_keys(&old.texts, &new.texts);
        changes.extend(new.changed_files(old).map(|it| format!("the content of {}", it.display())));
        changes
    }
}

impl ConfigFile {
    /// Whether `config` was read from exactly these texts.
    pub fn is_source_of(&self, config: &Config) -> bool {
        *self.texts_on_disk() == config.origin.texts
    }

    /// The keys whose values differ from those that `config` was read from.
    pub fn keys_changed_since(&self, config: &Config) -> Vec<String> {
        json::changed_keys(&config.origin.texts, &self.texts)
    }

    /// The files that have been edited, added or removed since `config` was read.
    pub fn files_changed_since(&self, config: &Config) -> Vec<String> {
        let on_disk = self.texts_on_disk();
        // What a broken main file includes is not known.
        let is_known = Includes::of(&on_disk.main, &self.path).is_ok();
        let names = on_disk.differing(&config.origin.texts).into_iter();
        names.filter(|name| is_known || *name == MAIN_FILE).map(|it| self.shown_name(it)).collect()
    }

    /// If a file is not TOML, sections and entries are then read from the texts that `config` came
    /// from. Each whole text is still the one on disk, so that it can be mended.
    pub fn or_text_of(mut self, config: &Config) -> ConfigFile {
        if !self.is_source_of(config) && View::of(&self.texts, &self.path, None).is_err() {
            self.broken = Some(std::mem::replace(&mut self.texts, config.origin.texts.clone()));
        }
        self
    }

    pub fn is_stand_in(&self) -> bool {
        self.broken.is_some()
    }
}
