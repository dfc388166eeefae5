//! The sources and targets that a person has started or stopped against their `enabled`, and the
//! partners that a person has paused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::pauses::Pauses;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServiceRole {
    Source,
    Target,
}

impl ServiceRole {
    pub fn name(self) -> &'static str {
        match self {
            ServiceRole::Source => "source",
            ServiceRole::Target => "target",
        }
    }
}

/// By name, whether it should run.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Switches {
    sources: BTreeMap<String, bool>,
    targets: BTreeMap<String, bool>,
    #[serde(default)]
    pub pauses: Pauses,
}

impl Switches {
    pub fn get(&self, role: ServiceRole, name: &str) -> Option<bool> {
        let names = if role == ServiceRole::Source { &self.sources } else { &self.targets };
        names.get(name).copied()
    }

    pub fn set(&mut self, role: ServiceRole, name: &str, should_run: bool, is_enabled: bool) {
        let names = if role == ServiceRole::Source { &mut self.sources } else { &mut self.targets };
        match should_run == is_enabled {
            true => names.remove(name),
            false => names.insert(name.to_owned(), should_run),
        };
    }
}
