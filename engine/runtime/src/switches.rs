//! The sources and targets that a person has started or stopped against their `enabled`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ServiceRole;

pub(crate) const SWITCHES_FILE: &str = "services.json";

/// By `source/NAME` or `target/NAME`. No name has a slash.
type Stored = BTreeMap<String, bool>;

/// For each role, by name.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub(crate) struct Switches(BTreeMap<ServiceRole, BTreeMap<String, bool>>);

impl From<Stored> for Switches {
    fn from(stored: Stored) -> Switches {
        let of_role = |role: ServiceRole| {
            let own = stored.iter().filter_map(|(key, &should_run)| match key.split_once('/') {
                Some((noun, name)) => (noun == role.name()).then(|| (name.to_owned(), should_run)),
                // Format 1 has a bare name, which stands for both roles.
                None => Some((key.clone(), should_run)),
            });
            (role, own.collect())
        };
        Switches([ServiceRole::Source, ServiceRole::Target].map(of_role).into())
    }
}

impl From<Switches> for Stored {
    fn from(switches: Switches) -> Stored {
        let mut stored = Stored::new();
        for (role, names) in switches.0 {
            for (name, should_run) in names {
                stored.insert(format!("{}/{name}", role.name()), should_run);
            }
        }
        stored
    }
}

impl Switches {
    pub fn get(&self, role: ServiceRole, name: &str) -> Option<bool> {
        self.0.get(&role)?.get(name).copied()
    }

    pub fn set(&mut self, role: ServiceRole, name: &str, should_run: bool, is_enabled: bool) {
        let names = self.0.entry(role).or_default();
        match should_run == is_enabled {
            true => names.remove(name),
            false => names.insert(name.to_owned(), should_run),
        };
    }
}
