//! The engine's rules, with no runtime, socket or clock of their own.
//!
//! - `decide` turns a message's state and one event into a change. It is pure.
//! - `machine` applies changes: the unfinished messages, their timers, and notes for the gates.
//! - `gate` orders and paces one queue.
//! - [`Node`] is one shard: those three over a log. It reaches the world only through [`Host`] and
//!   the disk trait, so a simulation runs the same code as the hub.

mod decide;
mod gate;
mod ids;
mod keys;
mod machine;
mod node;
mod note;
mod rules;
mod wheel;

pub use decide::{
    Action, Amendment, Finding, Intake, Order, Outcome, Preparation, ReceiptReport, Rejection,
    Report, Selector, StoredReceipt, Submission, Trial, try_admission,
};
pub use gate::{Hold, QueueCount, QueueReport, SnapshotRow, Transmission};
pub use ids::IdGenerator;
pub use node::{
    Admission, Attempt, EngineError, Event, Host, Lease, Node, NodeOptions, UnfinishedMessage,
};
pub use note::{Note, Place};
pub use rules::{Plan, PlannedTarget, QueueKey, QueuePolicy, RetryPolicy, Rules};
pub use wheel::{Timer, Wheel};
