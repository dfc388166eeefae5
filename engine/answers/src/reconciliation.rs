//! The reconciliation report.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::messages::Message;
use crate::values::{DeliveryId, MessageId, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Ready,
    Incomplete,
    FailedOperation,
    Orphan,
    Duplicate,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reconciliation {
    pub counts: ReconciliationCounts,
    /// By kind, and at most 200 of each: the largest, or of duplicates the newest.
    pub findings: Vec<ReconciliationFinding>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Counts)]
pub struct ReconciliationCounts {
    /// Messages with a delivery that is on its way.
    pub messages_waiting: u64,
    pub receipts_expected: u64,
    pub receipts_unmatched: u64,
    /// Asynchronous receipts that we have yet to post.
    pub receipts_owed: u64,
    /// This and the next three count the members of all findings of that kind.
    pub ready: u64,
    pub incomplete: u64,
    pub failed_operation: u64,
    pub orphan: u64,
    /// Sets of duplicates.
    pub duplicate: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Finding)]
pub struct ReconciliationFinding {
    /// Names it to a repair.
    pub id: String,
    pub kind: FindingKind,
    pub cause: String,
    pub repair: String,
    pub target: Option<String>,
    /// The partner that is no longer configured.
    pub partner: Option<String>,
    /// For `incomplete`: which of `from` and `to` would supply what is missing.
    pub missing_fields: Vec<String>,
    /// How many members it has.
    pub count: u64,
    /// The oldest 100, or of duplicates the newest. A stored receipt's ID is good only for its payload.
    pub message_ids: Vec<MessageId>,
    pub delivery_ids: Vec<DeliveryId>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Member)]
pub struct ReconciliationMember {
    pub id: MessageId,
    /// Null if it is counted as a whole.
    pub delivery_id: Option<DeliveryId>,
    pub created_at: Time,
    /// Null for a stored receipt, whose ID is good only for its payload.
    pub message: Option<Message>,
}
