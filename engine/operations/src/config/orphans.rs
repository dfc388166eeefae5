//! The deliveries that a configuration leaves without their partner or target.

use std::collections::BTreeMap;
use std::fmt;

use consign_answers::{Mistake, choices};
use consign_config::Config;
use consign_hub::QueueReport;
use consign_model::{QueueKey, SmolStr};

use crate::error::Error;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Missing {
    Target(SmolStr),
    Partner(SmolStr),
}

impl Missing {
    /// What `config` lacks to serve this queue.
    fn of(queue: &QueueKey, config: &Config) -> Option<Missing> {
        let target = queue.target().filter(|name| !config.targets.contains_key(*name));
        let partner = queue.partner().filter(|name| !config.partners.contains_key(*name));
        target.cloned().map(Missing::Target).or(partner.cloned().map(Missing::Partner))
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Missing::Target(name) => write!(f, "target {name}"),
            Missing::Partner(name) => write!(f, "partner {name}"),
        }
    }
}

/// How many unfinished deliveries wait for each missing partner or target.
pub(crate) struct Orphans(BTreeMap<Missing, u64>);

fn deliveries(count: u64) -> String {
    format!("{count} unfinished {}", if count == 1 { "delivery" } else { "deliveries" })
}

impl Orphans {
    /// The deliveries to targets that `config` cannot serve.
    pub fn under(config: &Config, queues: &[QueueReport]) -> Orphans {
        Orphans::count(config, queues.iter().filter(|report| report.queue.target().is_some()))
    }

    /// What can be served under `old` and not under `new`, the receipts that we owe included.
    pub fn caused_by(old: &Config, new: &Config, queues: &[QueueReport]) -> Orphans {
        // An owed receipt finds a renamed partner by its AS2 ID.
        let follows_rename = |queue: &QueueKey| {
            let QueueKey::Receipts { partner } = queue else { return false };
            let partner = old.partners.get(partner);
            partner.is_some_and(|partner| new.partner_by_as2_id(&partner.as2_id).is_some())
        };
        let affected = queues.iter().filter(|QueueReport { queue, .. }| {
            Missing::of(queue, old).is_none() && !follows_rename(queue)
        });
        Orphans::count(new, affected)
    }

    fn count<'a>(config: &Config, queues: impl Iterator<Item = &'a QueueReport>) -> Orphans {
        let mut counts = BTreeMap::new();
        for report in queues.filter(|report| report.depth + report.failed > 0) {
            if let Some(missing) = Missing::of(&report.queue, config) {
                *counts.entry(missing).or_default() += report.depth + report.failed;
            }
        }
        Orphans(counts)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn warnings(&self) -> impl Iterator<Item = Mistake> {
        self.0.iter().map(|(missing, &count)| {
            let key = match missing {
                Missing::Target(name) => format!("targets.{name}"),
                Missing::Partner(name) => format!("partners.{name}"),
            };
            let message = format!(
                "{missing} is not configured, and has {}; put it back, or move or discard what \
                 waits in reconciliation",
                deliveries(count)
            );
            Mistake { file: None, line: None, key, message }
        })
    }

    /// Asks for confirmation, if there are any.
    pub fn refuse(&self) -> Result<(), Error> {
        if self.0.is_empty() {
            return Ok(());
        }
        let each =
            self.0.iter().map(|(missing, &count)| format!("{missing} with {}", deliveries(count)));
        let detail = format!(
            "this removes or renames {}, which would wait until a person moves or discards them in \
             reconciliation; repeat with confirm=true to go ahead",
            choices(each)
        );
        Err(Error::NeedsConfirmation { detail, waiting_deliveries: Some(self.total()) })
    }
}
