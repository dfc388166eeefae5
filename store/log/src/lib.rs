//! A shard's write-ahead log, index and checkpoints, and the blob files, over a small disk trait.
//!
//! The log is also the archive. Each [`Change`] carries its message's whole [`State`] and points
//! at the change before it, so recovery, the catalog and retention need none of the engine's rules.
//! Checkpoints and the index only save reading: both can be rebuilt from the segments.

mod blob;
mod checkpoint;
mod disk;
mod error;
mod follower;
mod frame;
mod fs_disk;
mod id;
mod index;
mod journal;
mod packed_state;
mod record;
mod recovery;
mod scanner;
mod segment;
mod sieve;
mod time;

pub use blob::{BlobReader, INLINE_BYTES_MAX, Spool};
pub use checkpoint::{Checkpoint, CheckpointWriter, Unfinished};
pub use disk::{BLOCK_BYTES, Disk, DiskFile};
pub use error::LogError;
pub use follower::{Follower, Watermark};
pub use frame::{Batch, FORMAT_VERSION, Logged};
pub use fs_disk::FsDisk;
pub use id::{BadId, DeliveryId, MessageId, SLOTS};
pub use index::{Index, IndexEntry};
pub use journal::{Commit, Journal, Mark};
pub use packed_state::PackedState;
pub use record::*;
pub use recovery::{LogEnd, Replay, TornTail};
pub use scanner::Scanner;
pub use segment::{Position, Segment, Segments};
pub use sieve::{Damage, Sieve, Sifted};
pub use smol_str::SmolStr;
pub use time::Time;
