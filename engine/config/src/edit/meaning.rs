//! Compares two configurations by what they mean.
//!
//! The checked settings decide whether a part differs, so comments, order, the file that it is in
//! and the way a value is written do not count. The texts then say in which keys it differs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value as Json;

use super::entry::Section;
use super::json;
use super::secrecy::SecretRules;
use super::view::{FILE_KEY, View};
use crate::config::Config;
use crate::first_run::FILE_NAME;
use crate::read::child_key;

/// A key, entry or section that is added, removed or changed. Secrets are masked.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// Such as `partners.acme.sign`. A route is known by its name, and `routes` is their order.
    pub key: String,
    pub old: Option<Json>,
    pub new: Option<Json>,
}

/// One section or entry as it is written.
struct Written {
    plain: Json,
    masked: Json,
    file: String,
}

impl Config {
    /// What this one means differently from `old`. A key that a partner inherits is listed once,
    /// under the defaults.
    pub fn differences_from(&self, old: &Config) -> Vec<Difference> {
        let mut differences = Vec::new();
        let (old_views, new_views) = (views(old), views(self));
        let routes = |config| -> BTreeMap<_, _> {
            let config: &Config = config;
            config.routes.iter().map(|route| (route.name.as_str(), route)).collect()
        };
        let (old_routes, new_routes) = (routes(old), routes(self));
        for section in Section::ALL {
            let (was, is) = (written(&old_views, section), written(&new_views, section));
            for name in was.keys().chain(is.keys()).collect::<BTreeSet<_>>() {
                let name = name.as_str();
                let is_same = match section {
                    Section::Api => old.api == self.api,
                    Section::Settings => old.settings == self.settings,
                    Section::Smtp => old.smtp == self.smtp,
                    Section::Stations => old.stations.get(name) == self.stations.get(name),
                    Section::PartnerDefaults => old.partner_defaults == self.partner_defaults,
                    Section::Partners => old.partners.get(name) == self.partners.get(name),
                    Section::Sources => old.sources.get(name) == self.sources.get(name),
                    Section::Targets => old.targets.get(name) == self.targets.get(name),
                    Section::Routes => old_routes.get(name) == new_routes.get(name),
                };
                if !is_same {
                    compare(section, name, was.get(name), is.get(name), &mut differences);
                }
            }
        }
        let order = |config: &Config| -> Json {
            let names = config.routes.iter().map(|route| route.name.as_str());
            names.filter(|it| old_routes.contains_key(it) && new_routes.contains_key(it)).collect()
        };
        let (old, new) = (Some(order(old)), Some(order(self)));
        if old != new {
            differences.push(Difference { key: Section::Routes.name().into(), old, new });
        }
        differences
    }

    /// The key, certificate and secret files that both name and whose content differs, by their
    /// paths from the main file's directory.
    pub fn key_files_changed_since(&self, old: &Config) -> Vec<String> {
        let changed = self.origin.changed_files(&old.origin);
        changed
            .map(|it| it.strip_prefix(self.directory()).unwrap_or(it).display().to_string())
            .collect()
    }
}

/// As written, and with the secrets masked. A checked configuration's texts are all TOML.
fn views(config: &Config) -> [View; 2] {
    let rules = SecretRules::new(config.kinds.shape());
    let view = |rules| View::of(config.texts(), Path::new(FILE_NAME), rules).unwrap_or_default();
    [view(None), view(Some(&rules))]
}

/// By name, which is empty for a section without entries.
fn written([plain, masked]: &[View; 2], section: Section) -> BTreeMap<String, Written> {
    let part = |file: &str, plain: &Json, masked: &Json| Written {
        plain: plain.clone(),
        masked: masked.clone(),
        file: file.to_owned(),
    };
    if section.has_entries() {
        let pairs = plain.entries(section).zip(masked.entries(section));
        pairs
            .map(|(it, masked)| (it.name.to_string(), part(it.file, it.value, masked.value)))
            .collect()
    } else {
        let pairs = plain.parts(section).zip(masked.parts(section));
        pairs.map(|((file, it), (_, masked))| (String::new(), part(file, it, masked))).collect()
    }
}

fn compare(
    section: Section,
    name: &str,
    old: Option<&Written>,
    new: Option<&Written>,
    differences: &mut Vec<Difference>,
) {
    let key = match section.has_entries() {
        true => child_key(section.name(), name),
        false => section.name().to_owned(),
    };
    let (Some(old), Some(new)) = (old, new) else {
        let shown = |part: Option<&Written>| part.map(|it| it.masked.clone());
        return differences.push(Difference { key, old: shown(old), new: shown(new) });
    };
    for path in json::differing_paths(&old.plain, &new.plain) {
        let shown =
            |part: &Written| path.iter().try_fold(&part.masked, |it, key| it.get(key)).cloned();
        let key = path.iter().fold(key.clone(), |parent, name| child_key(&parent, name));
        differences.push(Difference { key, old: shown(old), new: shown(new) });
    }
    // Its relative paths now start elsewhere.
    let directory = |part: &Written| part.file.rsplit_once('/').map(|(it, _)| it.to_owned());
    if directory(old) != directory(new) {
        let shown =
            |part: &Written| Some(part.file.clone()).filter(|it| !it.is_empty()).map(Json::from);
        differences.push(Difference {
            key: child_key(&key, FILE_KEY),
            old: shown(old),
            new: shown(new),
        });
    }
}
