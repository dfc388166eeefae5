//! The `partners` of a scope: each entry is a partner's name, or `tag:` and a tag.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use crate::config::Config;
use crate::suggest;

const TAG_PREFIX: &str = "tag:";

impl Config {
    /// Why this entry stands for no partner, with the remedy.
    pub fn check_scope_entry(&self, entry: &str) -> Result<(), String> {
        match entry.strip_prefix(TAG_PREFIX) {
            Some(tag) if self.partners.values().any(|partner| partner.has_tag(tag)) => Ok(()),
            Some(tag) => {
                let tags = self.partners.values().flat_map(|partner| &partner.tags);
                let remedy = suggest::remedy(tag, BTreeSet::from_iter(tags.map(SmolStr::as_str)));
                Err(format!("no partner has the tag `{tag:.100}`; {remedy}"))
            }
            None if self.partners.contains_key(entry) => Ok(()),
            None => {
                let remedy = suggest::remedy(entry, self.partners.keys().map(SmolStr::as_str));
                Err(format!("there is no partner named `{entry:.200}`; {remedy}"))
            }
        }
    }

    /// The partners that these entries stand for now. The name of a removed partner stays among
    /// them, for its old messages, unless a station has taken it.
    pub fn partners_in_scope(&self, entries: &[String]) -> BTreeSet<SmolStr> {
        let mut names = BTreeSet::new();
        for entry in entries {
            match entry.strip_prefix(TAG_PREFIX) {
                Some(tag) => {
                    let tagged = self.partners.values().filter(|partner| partner.has_tag(tag));
                    names.extend(tagged.map(|partner| partner.name.clone()));
                }
                None => drop(names.insert(entry.into())),
            }
        }
        names.retain(|name| !self.stations.contains_key(name));
        names
    }
}
