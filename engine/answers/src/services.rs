//! Sources and targets, held files, and what a restore holds back.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::{MessageId, Time};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct HeldFile {
    /// Changes when the file does, so that a release applies only to what was shown.
    pub id: String,
    pub source: String,
    pub path: String,
    /// In bytes.
    pub size: u64,
    pub since: Time,
    /// `open`, `incomplete`, `empty`, `unreadable`, `orphaned`, `no_partner`, or `changed` after it was taken.
    pub reason: String,
    /// The cause and the remedy.
    pub text: String,
    /// The message that has the earlier state of a changed file.
    pub message_id: Option<MessageId>,
    /// Set between a release and the poller's taking the file.
    pub released_by: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Hold)]
pub struct RestoreHold {
    /// `target:NAME`, `poller:NAME`, `receipts` or `notices`.
    pub id: String,
    /// `target`, `poller`, `receipts` or `notices`.
    pub kind: String,
    /// The target's or the poller's.
    pub name: Option<String>,
    /// What happens once it is released.
    pub effect: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Service {
    pub name: String,
    /// `source` or `target`.
    pub role: String,
    /// As in the configuration, such as `file-writer`.
    pub r#type: String,
    /// `running`, `stopped`, or `failed` if it should run, and could not start or cannot use its
    /// directory.
    pub state: String,
    /// It is stopped because a restore holds it; see `/holds`.
    pub held: bool,
    /// Whether it runs without trouble.
    pub healthy: bool,
    /// Why it could not start, or what its latest work ran into.
    pub trouble: Option<String>,
    /// The mount point of the share that it waits for.
    pub missing_mount: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SwitchedService {
    #[serde(flatten)]
    pub service: Service,
    /// The target of the same name, if the call named no `role` and so switched that too.
    pub also: Option<Service>,
}
