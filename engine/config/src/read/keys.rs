//! Reports the keys that the schema does not know, and those that it requires and the file lacks.
//!
//! This is not left to serde, which stops at the first such key and knows no remedy.

use super::setting::Setting;
use super::tree::{Data, child_key};
use crate::{includes, partner_defaults, suggest};

impl Setting {
    /// Checks this value and all that it holds.
    pub(crate) fn check_keys(&self) {
        let Some(shape) = &self.shape else { return };
        if matches!(self.data(), Data::List(_)) {
            for element in self.elements() {
                element.check_keys();
            }
        }
        if !self.is_table() {
            return;
        }
        for (name, child) in self.entries() {
            if shape.keys.is_empty() || shape.key(name).is_some() {
                child.check_keys();
            } else if let Some(refusal) = partner_defaults::refusal(&self.node.key, name) {
                child.error(refusal);
            } else if name == includes::KEY {
                child.error("is under a heading; move it above the main file's first [heading]");
            } else {
                child.error(format!("unknown key; {}", suggest::remedy(name, self.known_keys())));
            }
        }
        for name in &shape.required {
            let example = shape.key(name).and_then(|key| key.example.as_deref());
            self.require(name, example.unwrap_or("\"…\""));
        }
    }

    /// Gives the key's value, or reports that it is missing. `example` is a value as TOML writes it.
    /// A type needs this only for a key that is required in some cases.
    pub fn require(&self, name: &str, example: &str) -> Option<Setting> {
        let child = self.child(name);
        // A misspelt key is one mistake, not also a missing one.
        if child.is_none() && !self.has_misspelling_of(name) {
            let mut problem = self.problem(format!("is missing; add {name} = {example}"));
            problem.key = child_key(&problem.key, name);
            self.report(&self.reader.errors, problem);
        }
        child
    }

    fn has_misspelling_of(&self, name: &str) -> bool {
        let known = self.known_keys();
        let mut unknown = self.entries().filter(|(given, _)| !known.contains(given));
        unknown.any(|(given, _)| suggest::nearest(given, &known) == Some(name))
    }

    fn known_keys(&self) -> Vec<&str> {
        self.shape.iter().flat_map(|shape| &shape.keys).map(|(name, _)| name.as_str()).collect()
    }
}
