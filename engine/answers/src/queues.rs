//! Queues and what is in them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::mailboxes::LeaseHolder;
use crate::messages::{AllowedAction, WaitReason};
use crate::values::{DeliveryId, DeliveryState, MessageId, Time};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Queue {
    pub target: String,
    /// An AS2 sender has one queue for each partner.
    pub partner: Option<String>,
    /// `continuous` or `sequential`.
    pub queue: String,
    /// All that is still to be sent or confirmed. The failed ones are not counted in it.
    pub depth: u64,
    pub committing: u64,
    pub delivering: u64,
    pub retrying: u64,
    pub awaiting_receipt: u64,
    pub failed: u64,
    /// When the first in line was produced.
    pub oldest_at: Option<Time>,
    /// Why the next in line does not go.
    #[serde(flatten)]
    pub wait: WaitReason,
    /// Since when the other side has been down.
    pub down_since: Option<Time>,
    /// Whether its sources push back.
    pub at_threshold: bool,
    /// When the last in line will start, while it is `rate` that holds the queue.
    pub estimated_finish_at: Option<Time>,
    /// This and the next two are the partner's where it sets them, and else the target's. Null is
    /// automatic.
    pub concurrency: Option<u32>,
    /// Starts per second. Null is no limit.
    pub rate: Option<f64>,
    /// Null if the target is no longer configured.
    pub retry: Option<RetrySettings>,
}

/// Durations are written as in the configuration, such as `30s`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RetrySettings {
    pub attempts: u32,
    pub interval: String,
    pub backoff: f64,
    pub max_interval: String,
    pub expiry: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct QueueEntry {
    /// Grows along the line, with gaps.
    pub sequence: u64,
    pub message_id: MessageId,
    /// Null while it is committing.
    pub delivery_id: Option<DeliveryId>,
    pub partner: Option<String>,
    pub group: String,
    pub produced_at: Time,
    pub consuming: bool,
    /// `committing`, `pending_send` or `pending_acknowledgement`. One that is `complete` has left.
    pub transmission_state: String,
    #[serde(flatten)]
    pub wait: WaitReason,
    /// This and the rest are null or empty while it is committing.
    pub file_name: Option<String>,
    pub state: Option<DeliveryState>,
    pub last_error: Option<String>,
    #[serde(flatten)]
    pub holder: LeaseHolder,
    pub actions: Vec<AllowedAction>,
}
