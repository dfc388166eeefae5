//! Reads an entry that is not saved, so that its connection can be tested.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use url::{Position, Url};

use super::entry::Section;
use super::error::EditError;
use super::file::ConfigFile;
use crate::config::Config;
use crate::problem::{ConfigError, Problem};
use crate::read::child_key;
use crate::values::MASK;

pub struct EntryTrial {
    /// The configuration that saving the entry would give.
    pub config: Config,
    /// The scheme, host and port of each URL in the entry.
    pub servers: Vec<String>,
}

impl ConfigFile {
    /// As with [`ConfigFile::put`], a mask stands for the saved secret. But that is refused if the
    /// entry names another server than the saved one, to which a test would send the secret.
    pub fn try_entry(
        &self,
        section: Section,
        name: &str,
        entry: &Json,
    ) -> Result<EntryTrial, EditError> {
        if let Ok(saved) = self.get(section, Some(name))
            && (servers(&saved), references(&saved)) != (servers(entry), references(entry))
        {
            let message = "is the saved secret, which a test sends only to the saved server; type \
                           it again";
            let masked = keys(entry).filter(|(_, value)| value.to_string().contains(MASK));
            let problem = |(key, _): (&String, _)| Problem {
                key: child_key(&child_key(section.name(), name), key),
                ..Problem::new(&self.path, None, message)
            };
            let problems: Vec<_> = masked.map(problem).collect();
            if !problems.is_empty() {
                return Err(ConfigError { problems }.into());
            }
        }
        let (config, _) = self.put(section, Some(name), entry)?.into_parts();
        Ok(EntryTrial { config, servers: servers(entry).into_values().collect() })
    }
}

fn keys(entry: &Json) -> impl Iterator<Item = (&String, &Json)> {
    entry.as_object().into_iter().flatten()
}

fn servers(entry: &Json) -> BTreeMap<&String, String> {
    let server = |value: &Json| {
        let url = Url::parse(value.as_str()?).ok().filter(Url::has_host)?;
        Some(format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]))
    };
    keys(entry).filter_map(|(key, value)| Some((key, server(value)?))).collect()
}

/// The values that are kept in a file or a variable. Any of them may be a URL.
fn references(entry: &Json) -> BTreeMap<&String, &Json> {
    keys(entry).filter(|(_, value)| value.get("file").or(value.get("env")).is_some()).collect()
}
