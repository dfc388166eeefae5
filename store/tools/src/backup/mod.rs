//! Backs up a running hub, and restores such a backup.
//!
//! No byte before a shard's watermark ever changes, and neither does a blob. So a backup only ever
//! adds to its files, and its index, which is replaced last, says how much of them counts.

mod index;
mod keys;
mod pull;
mod restore;
mod snapshot;

pub use pull::{BackupSummary, Remote, back_up};
pub use restore::{PossibleRepeat, Restored, restore};
pub use snapshot::{BackupListing, PIECE_BYTES_MAX, Snapshot};
