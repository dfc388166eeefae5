//! The sources and targets that a person has started or stopped against their `enabled`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ServiceRole;

pub(crate) const SWITCHES_FILE: &str = "services.json";

/// By `source/NAME` or `target/NAME`. No name has a slash.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, bool>")]
pub(crate) struct Switches(BTreeMap<String, bool>);

fn key(role: ServiceRole, name: &str) -> String {
    format!("{}/{name}", role.name())
}

/// Format 1 has a bare name, which stands for both roles.
impl From<BTreeMap<String, bool>> for Switches {
    fn from(stored: BTreeMap<String, bool>) -> Switches {
        let keys = |name: String| match name.contains('/') {
            true => vec![name],
            false => vec![key(ServiceRole::Source, &name), key(ServiceRole::Target, &name)],
        };
        let each = |(name, should_run)| keys(name).into_iter().map(move |key| (key, should_run));
        Switches(stored.into_iter().flat_map(each).collect())
    }
}

impl Switches {
    pub fn get(&self, role: ServiceRole, name: &str) -> Option<bool> {
        // Every delivery asks, and most hubs have no switch.
        if self.0.is_empty() { None } else { self.0.get(&key(role, name)).copied() }
    }

    pub fn set(&mut self, role: ServiceRole, name: &str, should_run: bool, is_enabled: bool) {
        match should_run == is_enabled {
            true => self.0.remove(&key(role, name)),
            false => self.0.insert(key(role, name), should_run),
        };
    }
}
