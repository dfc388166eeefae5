//! Backs up a running hub, and restores such a backup.
//!
//! No byte before a shard's watermark ever changes, and neither does a blob. So a backup only ever
//! adds to its files, and its catalogue, which is replaced last, says how much of them counts.

mod catalogue;
mod keys;
mod offer;
mod pull;
mod restore;

pub use offer::{Offer, PIECE_BYTES_MAX, Snapshot};
pub use pull::{Backup, Remote, back_up};
pub use restore::{Doubtful, Restored, restore};
