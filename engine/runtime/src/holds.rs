//! What a restored hub holds back until a person releases it.
//!
//! A restore may be a drill beside the hub that still runs. So nothing that acts on the outside
//! world goes by itself. `holds.json` lists what has been *released*, and so also holds a target or
//! poller that is added or enabled later. Once nothing configured is held, the file is removed.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use consign_config::{Config, SourceKind};
use consign_core::Rejection;
use consign_log::Time;
use serde::{Deserialize, Serialize};

use crate::small_file::{sync_directory, write_json};
use crate::view::View;
use crate::{Cause, Hub, HubError, ServiceRole, SystemAlertKind};

pub const HOLDS_FILE: &str = "holds.json";
const NAMES_IN_ALERT_MAX: usize = 10;

/// One thing that a restore holds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Held {
    Target(String),
    Poller(String),
    /// The asynchronous receipts that we owe.
    Receipts,
    /// Mail and the webhook.
    Notices,
}

impl Held {
    /// All that can be held under a configuration.
    pub fn all(config: &Config) -> impl Iterator<Item = Held> {
        let targets = config.targets.keys().map(|name| Held::Target(name.to_string()));
        let pollers = config.sources.values().filter_map(|source| match source.kind {
            SourceKind::FilePoller(_) => Some(Held::Poller(source.name.to_string())),
            SourceKind::As2Receiver(_) => None,
        });
        targets.chain(pollers).chain([Held::Receipts, Held::Notices])
    }
}

impl fmt::Display for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Held::Target(name) => write!(f, "target:{name}"),
            Held::Poller(name) => write!(f, "poller:{name}"),
            Held::Receipts => f.write_str("receipts"),
            Held::Notices => f.write_str("notices"),
        }
    }
}

impl FromStr for Held {
    type Err = ();

    fn from_str(text: &str) -> Result<Held, ()> {
        match text.split_once(':') {
            Some(("target", name)) => Ok(Held::Target(name.into())),
            Some(("poller", name)) => Ok(Held::Poller(name.into())),
            None if text == "receipts" => Ok(Held::Receipts),
            None if text == "notices" => Ok(Held::Notices),
            _ => Err(()),
        }
    }
}

/// The content of `holds.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Holds {
    /// When the backup was taken, in milliseconds since the Unix epoch.
    backup_taken_at: u64,
    released: BTreeSet<Held>,
}

impl Holds {
    pub fn everything(backup_taken_at: Time) -> Holds {
        Holds { backup_taken_at: backup_taken_at.0, released: BTreeSet::new() }
    }
}

impl View {
    /// The closure spares a hub without holds the making of the name.
    pub fn is_held(&self, what: impl FnOnce() -> Held) -> bool {
        self.holds.as_ref().is_some_and(|holds| !holds.released.contains(&what()))
    }

    pub fn is_target_held(&self, name: &str) -> bool {
        self.is_held(|| Held::Target(name.into()))
    }

    pub fn is_source_held(&self, name: &str) -> bool {
        let source = self.config.sources.get(name);
        source.is_some_and(|source| matches!(source.kind, SourceKind::FilePoller(_)))
            && self.is_held(|| Held::Poller(name.into()))
    }

    fn held(&self) -> Vec<Held> {
        Held::all(&self.config).filter(|held| self.is_held(|| held.clone())).collect()
    }

    /// Blocks until it is saved.
    pub fn release(&mut self, hub: &Hub, released: &[Held]) -> Result<(), HubError> {
        let Some(holds) = &mut self.holds else { return Ok(()) };
        holds.released.extend(released.iter().cloned());
        let (directory, path) = (hub.data().path(), hub.data().path().join(HOLDS_FILE));
        let saved = if self.held().is_empty() {
            self.holds = None;
            match std::fs::remove_file(path) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
                _ => sync_directory(directory),
            }
        } else {
            write_json(&path, &self.holds)
        };
        saved.map_err(|cause| HubError::Save { file: HOLDS_FILE, cause })
    }

    /// Starting a service releases it. Of a target and a poller with one name, the target goes
    /// first, since the poller would take files that cannot be given back.
    pub fn release_service(
        &mut self,
        hub: &Hub,
        name: &str,
        role: Option<ServiceRole>,
    ) -> Result<(), HubError> {
        let is_named = |held: &Held| match held {
            Held::Target(it) => it == name && role != Some(ServiceRole::Source),
            Held::Poller(it) => it == name && role != Some(ServiceRole::Target),
            Held::Receipts | Held::Notices => false,
        };
        match self.held().into_iter().find(is_named) {
            Some(held) => self.release(hub, &[held]),
            None => Ok(()),
        }
    }
}

impl Hub {
    /// What is held now: targets, pollers, receipts, notices.
    pub fn held(&self) -> Vec<Held> {
        self.0.view.load().held()
    }

    pub fn are_notices_held(&self) -> bool {
        self.0.view.load().is_held(|| Held::Notices)
    }

    /// Releases one thing, or with `None` everything, and returns what that was. A service that is
    /// stopped or disabled stays so. It blocks.
    pub fn release(&self, wanted: Option<&Held>) -> Result<Vec<Held>, HubError> {
        let mut released = Vec::new();
        self.change_view_blocking(|hub, view| {
            if let Some(wanted) = wanted
                && !Held::all(&view.config).any(|held| held == *wanted)
            {
                let text = format!("there is no {wanted}; /api/v1/holds lists what is held");
                return Err(Rejection::NotFound(text).into());
            }
            released = view.held();
            released.retain(|held| wanted.is_none_or(|wanted| wanted == held));
            view.release(hub, &released)
        })?;
        Ok(released)
    }

    /// The last thing held may also leave the configuration, which ends the hold as a release does.
    pub(crate) fn end_empty_hold(&self) {
        let view = self.0.view.load_full();
        if view.holds.is_some() && view.held().is_empty() {
            // A failure is met again in the next round.
            let _ = self.change_view_blocking(|hub, view| view.release(hub, &[]));
        }
    }

    pub(crate) fn restore_held_cause(&self) -> Option<Cause> {
        let view = self.0.view.load();
        let taken_at = Time(view.holds.as_ref()?.backup_taken_at);
        let held = Some(view.held()).filter(|held| !held.is_empty())?;
        let mut names: Vec<_> = held.iter().take(NAMES_IN_ALERT_MAX).map(Held::to_string).collect();
        if held.len() > names.len() {
            names.push(format!("and {} more", held.len() - names.len()));
        }
        Some(Cause {
            kind: SystemAlertKind::RestoreHeld,
            subject: "restore".into(),
            target: None,
            text: format!(
                "the hub was restored from the backup of {taken_at}, and holds {}; once the old \
                 hub no longer runs, release them with `consign holds release` or under Services",
                names.join(", ")
            ),
        })
    }
}
