//! A shard's write-ahead log, index and checkpoints, and the blob files, over a small disk trait.
//!
//! The log is also the archive. Each [`Record`] carries its message's whole state and points at the
//! record before it, so recovery, the catalog and retention need none of the engine's rules.
//! Checkpoints and the index only save reading: both can be rebuilt from the segments.

mod blob;
mod checkpoint;
mod data_dir;
mod disk;
mod error;
mod follower;
mod format_1;
mod frame;
mod fs_disk;
mod index;
mod journal;
mod log_ends;
mod position;
mod read_ahead;
mod record;
mod recovery;
mod salvage_scanner;
mod scanner;
mod segment;

pub use blob::{BlobReader, Spool};
pub use checkpoint::{Checkpoint, CheckpointWriter};
pub use data_dir::{DataDir, DataDirError, MANIFEST, Manifest, SHARDS_MAX};
pub use disk::{BLOCK_BYTES, Disk, DiskFile};
pub use error::LogError;
pub use follower::{Follower, Watermark};
pub use frame::{Batch, FORMAT_VERSION};
pub use fs_disk::FsDisk;
pub use index::{Index, IndexEntry};
pub use journal::{Commit, Journal};
pub use log_ends::{log_ends_path, overwrite_log_ends, read_log_ends, write_log_ends};
pub use position::{LogEnd, Mark, Position};
pub use read_ahead::ReadAhead;
pub use record::{Location, Logged, Record, Unfinished};
pub use recovery::{Replay, TornTail};
pub use salvage_scanner::{Damage, SalvageScanner, Scanned};
pub use scanner::Scanner;
pub use segment::{Segment, Segments};
