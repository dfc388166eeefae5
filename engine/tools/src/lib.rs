//! Verifies, salvages, reshards, backs up and restores a data directory. Everything here blocks.
//!
//! All share one way of reading: a survey of each shard's log finds every message's latest record,
//! and then each message is read whole. Salvage, reshard and restore write what they read to a new
//! generation of logs, which the manifest puts in force in one step.

mod backup;
mod derived;
mod error;
mod files;
mod mend;
mod reading;
mod rewrite;
mod salvage;
mod store;
mod survey;
mod verify;

pub use backup::{
    Backup, Doubtful, Offer, PIECE_BYTES_MAX, Remote, Restored, Snapshot, back_up, restore,
};
pub use error::ToolError;
pub use salvage::{Salvage, reshard, salvage};
pub use verify::{Findings, verify};

/// Hears how a long job is getting on.
pub trait Progress {
    fn begin(&self, step: &'static str, total: u64);
    fn advance(&self);
}
