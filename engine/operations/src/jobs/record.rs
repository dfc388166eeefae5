//! What is stored of a job beside its plan.

use consign_answers::Job;
use consign_hub::Session;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub job: Job,
    pub checks_revisions: bool,
    /// The counts cover the plan's items before this one.
    pub position: usize,
    /// No item from this one on has been touched. It is stored before the job acts up to it.
    pub reserved: usize,
    /// In a cluster, the session of the node that runs it. With `None`, any node may take it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
}
