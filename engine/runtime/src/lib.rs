//! The embedded engine: a thread for each shard, over that shard's log.
//!
//! [`start`] returns a [`Hub`](consign_hub::Hub) with this engine behind it. Other threads reach a
//! shard only through its bounded channel.

mod backup;
mod ballast;
mod channels;
mod content;
mod disk;
mod disk_space;
mod embedded;
mod error;
mod feed;
mod host;
mod housekeeping;
mod leases;
mod log_ends;
mod shard_thread;
mod shared;
mod start;
mod upload;

pub use error::StartError;
pub use start::{open_control, start};
