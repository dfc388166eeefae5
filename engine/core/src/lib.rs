//! The engine's rules. They know no storage, runtime, socket, clock or kind of connector.
//!
//! - [`Draft`] turns a message's state and one request into a change.
//! - [`MessageTable`] applies changes to the unfinished messages and their timers, and says what the
//!   gates must hear of them.
//! - [`Gates`] order and pace the queues.
//!
//! An engine joins these to its storage, as `engine/shard` does to the log.

mod change_summary;
mod decide;
mod gate;
mod ids;
mod message_table;
mod packed_state;
mod repeat_keys;
mod rules;
mod shard_message;
mod spare_credits;
mod wheel;

pub use change_summary::{ChangeSummary, TargetStates};
pub use decide::{
    AckReport, Action, ActionRequest, Admission, Amendment, AttemptReport, ClaimedDelivery, Draft,
    Intake, Lease, Outcome, Preparation, PushBack, ReceiptReport, ReceiptVerdict, Rejection,
    Selector, StoredReceipt, Submission, Trial, final_outcome, try_admission,
};
pub use decide::{ClaimRequest, LEASE_EXPIRED, LeasedDelivery, Pickup, Settlement};
pub use gate::{
    AUTOMATIC_CONCURRENCY_MIN, Gates, QueueCount, QueueLoad, QueueReport, Replies, SnapshotRow,
    Transmission, WaitReason,
};
pub use ids::IdGenerator;
pub use message_table::{MessageTable, UnfinishedMessage, announce};

pub use rules::{Plan, PlannedTarget, QueuePolicy, ResendPolicy, RetryPolicy, Rules};
pub use shard_message::{
    FinalOutcome, FromGate, QueuePosition, Reachability, ShardMessage, ToGate, gate_shard,
};
pub use spare_credits::SpareCredits;
pub use wheel::{Timer, Wheel};
