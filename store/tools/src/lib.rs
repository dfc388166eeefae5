//! Verifies, salvages, reshards, backs up and restores a data directory. Everything here blocks.
//!
//! All share one way of reading: a scan of each shard's log finds every message's latest record,
//! and then each message is read whole. Salvage, reshard and restore write what they read to a new
//! generation of logs, which the manifest puts in force in one step.

mod backup;
mod check_report;
mod error;
mod export;
mod files;
mod log_scan;
mod reading;
mod repair;
mod rewrite;
mod salvage;
mod store;
mod verify;

pub use backup::{
    BackupListing, BackupSummary, PIECE_BYTES_MAX, PossibleRepeat, Remote, Restored, Snapshot,
    back_up, restore,
};
pub use check_report::CheckReport;
pub use error::ToolError;
pub use export::export;
pub use salvage::{Salvage, reshard, salvage};
pub use verify::verify;

/// Hears how a long job is getting on.
pub trait Progress {
    fn begin(&self, step: &'static str, total: u64);
    fn advance(&self);
}
