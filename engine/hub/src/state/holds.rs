//! What a restored hub holds back until a person releases it.
//!
//! A restore may be a drill beside the hub that still runs. So nothing that acts on the outside
//! world goes by itself. The record lists what has been *released*, and so also holds a target or
//! poller that is added or enabled later. Once nothing configured is held, the record is removed.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use consign_config::Config;
use consign_model::Time;
use serde::{Deserialize, Serialize};

/// One thing that a restore holds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    Target(String),
    Poller(String),
    /// The asynchronous receipts that we owe.
    Receipts,
    /// Mail and the webhook.
    Notices,
}

impl Hold {
    /// All that can be held under a configuration.
    pub fn all(config: &Config) -> impl Iterator<Item = Hold> {
        let targets = config.targets.keys().map(|name| Hold::Target(name.to_string()));
        let pollers = config.sources.values().filter(|source| !source.settings.listens());
        let pollers = pollers.map(|source| Hold::Poller(source.name.to_string()));
        targets.chain(pollers).chain([Hold::Receipts, Hold::Notices])
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Hold::Target(name) => write!(f, "target:{name}"),
            Hold::Poller(name) => write!(f, "poller:{name}"),
            Hold::Receipts => f.write_str("receipts"),
            Hold::Notices => f.write_str("notices"),
        }
    }
}

impl FromStr for Hold {
    type Err = ();

    fn from_str(text: &str) -> Result<Hold, ()> {
        match text.split_once(':') {
            Some(("target", name)) => Ok(Hold::Target(name.into())),
            Some(("poller", name)) => Ok(Hold::Poller(name.into())),
            None if text == "receipts" => Ok(Hold::Receipts),
            None if text == "notices" => Ok(Hold::Notices),
            _ => Err(()),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Holds {
    /// When the backup was taken, in milliseconds since the Unix epoch.
    pub(crate) backup_taken_at: u64,
    pub(crate) released: BTreeSet<Hold>,
}

impl Holds {
    pub fn everything(backup_taken_at: Time) -> Holds {
        Holds { backup_taken_at: backup_taken_at.0, released: BTreeSet::new() }
    }
}
