//! What is stored of a job beside its plan.

use consign_answers::Job;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub job: Job,
    pub checks_revisions: bool,
    /// The counts cover the plan's items before this one.
    pub position: usize,
    /// No item from this one on has been touched. It is stored before the job acts up to it.
    pub reserved: usize,
}
