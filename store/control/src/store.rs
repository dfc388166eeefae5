//! What a store of control records must do.

use consign_model::Time;

use crate::audit::{AuditKind, AuditRecord};

/// The key in a collection that has only one record.
pub const ONLY: &str = "";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    /// Users, their sessions, and API tokens.
    Accounts,
    /// The sources and targets that a person has started or stopped.
    Switches,
    /// What a restored hub holds back.
    Holds,
    SystemAlerts,
    /// How far the notifier has read, and what it has yet to send.
    Notices,
    /// Bulk jobs, by ID.
    Jobs,
    /// The work of each running bulk job, by its ID.
    JobPlans,
    /// Where each folder's share was last mounted.
    Mounts,
    /// A cluster's configuration, with the files that it names.
    Configuration,
    /// A cluster's certificates, by fingerprint, for evidence.
    Certificates,
    /// What a cluster's dry runs have counted, by ID.
    Selections,
    /// The held files that a person has released on one node, for the poller on another.
    Releases,
    /// The files that a poller has taken from a server and could not remove there, by its name.
    UnremovedFiles,
    /// Which nodes have shown that they share each folder.
    Folders,
    /// The keys that connectors have made for themselves, such as SSH host keys.
    Keys,
}

impl Collection {
    /// A backup leaves out jobs, which the original hub may have finished or cancelled since, and
    /// mounts, which belong to one machine.
    pub const BACKED_UP: [Collection; 6] = [
        Self::Accounts,
        Self::Switches,
        Self::Holds,
        Self::SystemAlerts,
        Self::Notices,
        Self::Keys,
    ];

    /// As it is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accounts => "accounts",
            Self::Switches => "switches",
            Self::Holds => "holds",
            Self::SystemAlerts => "system_alerts",
            Self::Notices => "notices",
            Self::Jobs => "jobs",
            Self::JobPlans => "job_plans",
            Self::Mounts => "mounts",
            Self::Configuration => "configuration",
            Self::Certificates => "certificates",
            Self::Selections => "selections",
            Self::Releases => "releases",
            Self::UnremovedFiles => "unremoved_files",
            Self::Folders => "folders",
            Self::Keys => "keys",
        }
    }
}

/// It has the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ControlError(pub String);

/// Stores a record, or with no `value` removes it.
pub struct Write<'a> {
    pub collection: Collection,
    pub key: &'a str,
    pub value: Option<Vec<u8>>,
}

/// Gets a record's value, and gives the one to store, or `None` to leave it as it is.
pub type Update<'a> = &'a mut dyn FnMut(Option<Vec<u8>>) -> Option<Vec<u8>>;

/// Other processes may use the same store at the same time.
pub trait ControlStore: Send + Sync {
    fn get(&self, collection: Collection, key: &str) -> Result<Option<Vec<u8>>, ControlError>;

    /// Differs for each value that the record has had. It is cheap, and never waits for a write.
    fn version(&self, collection: Collection, key: &str) -> Result<Option<i64>, ControlError>;

    fn list(&self, collection: Collection) -> Result<Vec<(String, Vec<u8>)>, ControlError>;

    /// All of them take effect, or none.
    fn write(&self, writes: &[Write]) -> Result<(), ControlError>;

    /// No other write comes between the reading and the storing.
    fn update(&self, collection: Collection, key: &str, update: Update)
    -> Result<(), ControlError>;

    /// All of them are added, or none.
    fn add_to_audit(&self, records: &[AuditRecord]) -> Result<(), ControlError>;

    /// Newest first, each with its number. The numbers count from 1, and none is used twice.
    fn audit(
        &self,
        kind: Option<AuditKind>,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<(u64, AuditRecord)>, ControlError>;

    /// Of the first `limit` entries of this kind, removes those from before a time. Returns how many.
    fn remove_from_audit(
        &self,
        kind: AuditKind,
        before: Time,
        limit: usize,
    ) -> Result<usize, ControlError>;
}
