//! Bulk actions: dry runs, jobs and their counts.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::values::{MessageId, Time};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum BulkAnswer {
    DryRun(DryRun),
    Job(Box<Job>),
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DryRun {
    /// Send it to the same route as `selection` to act on exactly what was counted.
    pub selection: String,
    /// How many of the `count` have each status.
    pub statuses: BTreeMap<String, usize>,
    #[serde(flatten)]
    pub counts: BulkCounts,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BulkAction {
    Redeliver,
    Redispatch,
    Move,
    Discard,
    CloseAck,
    Repair,
}

impl BulkAction {
    pub fn name(self) -> &'static str {
        match self {
            BulkAction::Redeliver => "redeliver",
            BulkAction::Redispatch => "redispatch",
            BulkAction::Move => "move",
            BulkAction::Discard => "discard",
            BulkAction::CloseAck => "close_ack",
            BulkAction::Repair => "repair",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Running,
    Done,
    Cancelled,
    Failed,
}

/// A bulk action or a repair.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Job {
    /// The history of each message that it changes names it.
    pub id: String,
    pub action: BulkAction,
    /// What chose its messages, such as `status`.
    pub parameters: BTreeMap<String, String>,
    pub state: JobState,
    pub started_by: String,
    /// Present if whoever started it was limited to these partners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partners: Option<Vec<String>>,
    pub started_at: Time,
    pub reason: Option<String>,
    pub confirm: bool,
    #[schema(value_type = u32)]
    pub rate: NonZeroU32,
    pub cancelled_by: Option<String>,
    pub ended_at: Option<Time>,
    /// Why it has failed, or is held up.
    pub trouble: Option<String>,
    #[serde(flatten)]
    pub counts: BulkCounts,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = Tally)]
pub struct BulkCounts {
    pub dry_run: bool,
    /// How many messages were selected: the sum of the next three.
    pub matched: usize,
    /// How many of them were changed, or in a dry run would be.
    pub count: usize,
    /// How many were left alone, because the action does not suit them or they have changed since
    /// the dry run.
    pub skipped: usize,
    /// How many a job has not come to, because it is running or was cancelled.
    pub remaining: usize,
    /// How many of the skipped ones `confirm=true` would include.
    pub needs_confirmation: usize,
    /// The first of the skipped ones, each with why.
    pub skipped_examples: Vec<Skipped>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub message_id: MessageId,
    pub detail: String,
    pub needs_confirmation: bool,
}
