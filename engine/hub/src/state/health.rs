//! What sources and targets have reported about themselves. None of it is stored.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use consign_model::{MessageId, QueueKey, SmolStr, Time};
use serde::{Deserialize, Serialize};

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
    /// On a node: what the latest check of each shared folder found.
    pub folders: BTreeMap<(ServiceRole, SmolStr), FolderState>,
    /// On a node: when each source last had a fault that it has not been seen to get over.
    pub source_faults_at: BTreeMap<SmolStr, Instant>,
    /// On a node: the pollers whose leases it held when its sources were last started. `None` if
    /// that changed meanwhile.
    pub followed_leases: Option<Vec<SmolStr>>,
    /// On a node: the IDs of the held files that are released, each with the user who did it.
    pub releases: BTreeMap<String, SmolStr>,
}

#[derive(Clone)]
pub(crate) struct FolderState {
    pub directory: PathBuf,
    pub sharing: Sharing,
    /// That of the folder's record before the check.
    pub version: Option<i64>,
}

#[derive(Debug, Clone)]
pub(crate) enum Sharing {
    /// This node has seen the marker with this token.
    Confirmed(String),
    /// No node has been able to write a marker yet.
    Unregistered,
    /// Another node has registered the folder, and this one has never seen its marker.
    Unconfirmed(ServiceFault),
}

#[derive(Debug, Clone)]
pub struct ServiceFault {
    /// The cause and the remedy.
    pub text: String,
    /// Set if the fault is that nothing is mounted here, which `Hub::forget_mount` can end.
    pub missing_mount: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldFileReason {
    /// It was written to after it had been taken.
    Changed,
    /// It has no content yet.
    Empty,
    /// It is EDI that lacks its closing segment.
    Incomplete,
    /// Its poller has a folder for each partner, and it lies in none of them.
    NoPartner,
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
            Self::NoPartner => "no_partner",
            Self::Open => "open",
            Self::Orphaned => "orphaned",
            Self::Unreadable => "unreadable",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HeldFile {
    /// Changes with the file's content, so that a release applies only to what was shown.
    pub id: String,
    pub source: SmolStr,
    /// Below the source's directory.
    pub name: String,
    pub path: String,
    pub size: u64,
    #[serde(with = "milliseconds")]
    pub since: Time,
    pub reason: HeldFileReason,
    /// The cause and the remedy.
    pub text: String,
    /// The message that a changed file became.
    #[serde(with = "message_id")]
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

mod milliseconds {
    use consign_model::Time;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(time.0)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        u64::deserialize(deserializer).map(Time)
    }
}

mod message_id {
    use consign_model::MessageId;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(id: &Option<MessageId>, to: S) -> Result<S::Ok, S::Error> {
        id.map(|id| id.to_string()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<MessageId>, D::Error> {
        Ok(Option::<String>::deserialize(from)?.and_then(|text| text.parse().ok()))
    }
}
