//! What sources and targets have reported about themselves. None of it is stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use consign_model::{MessageId, QueueKey, SmolStr, Time};

use super::switches::ServiceRole;

#[derive(Default)]
pub(crate) struct Health {
    pub failed_sources: BTreeMap<SmolStr, String>,
    /// Unlike a source that could not start, these leave the hub ready.
    pub faults: BTreeMap<(ServiceRole, SmolStr), ServiceFault>,
    /// By source.
    pub held_files: BTreeMap<SmolStr, Vec<HeldFile>>,
    pub troubled_sources: BTreeMap<SmolStr, String>,
    pub troubled_queues: BTreeMap<QueueKey, String>,
}

#[derive(Debug, Clone)]
pub struct ServiceFault {
    /// The cause and the remedy.
    pub text: String,
    /// Set if the fault is that nothing is mounted here, which `Hub::forget_mount` can end.
    pub missing_mount: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HeldFileReason {
    /// It was written to after it had been taken.
    Changed,
    /// It has no content yet.
    Empty,
    /// It is EDI that lacks its closing segment.
    Incomplete,
    /// A program has it open for writing.
    Open,
    /// A source that is no longer configured was taking it.
    Orphaned,
    Unreadable,
}

impl HeldFileReason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Empty => "empty",
            Self::Incomplete => "incomplete",
            Self::Open => "open",
            Self::Orphaned => "orphaned",
            Self::Unreadable => "unreadable",
        }
    }
}

#[derive(Debug, Clone)]
pub struct HeldFile {
    /// Changes with the file's content, so that a release applies only to what was shown.
    pub id: String,
    pub source: SmolStr,
    /// Below the source's directory.
    pub name: String,
    pub path: String,
    pub size: u64,
    pub since: Time,
    pub reason: HeldFileReason,
    /// The cause and the remedy.
    pub text: String,
    /// The message that a changed file became.
    pub message: Option<MessageId>,
    /// It has been held for so long that a person should look.
    pub needs_alert: bool,
    pub released_by: Option<SmolStr>,
}

impl HeldFile {
    pub fn alert_subject(&self) -> String {
        format!("{}/{}", self.source, self.name)
    }
}
