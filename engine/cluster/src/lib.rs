//! The cluster engine: the rules of `engine/core` over PostgreSQL and a store of blobs.
//!
//! Nodes talk only to those two. Every change of a message goes into one feed, and every node follows
//! it. So each node has all unfinished messages and all gates in memory (`view`), answers any
//! request, and takes over another's work without loading anything.
//!
//! A change is decided on one revision of its message (`edit`), and is stored only if that is still
//! the revision and the node's session has not ended (`sync`). Who does what (`placement`) only keeps
//! nodes out of each other's way: no message is lost or doubled where two disagree about it.

// The futures nest deeper than the compiler follows by default.
#![recursion_limit = "256"]

mod actions;
mod attempts;
mod blob_check;
mod chores;
mod content;
mod control_records;
mod edit;
mod engine;
mod error;
mod feed;
mod heartbeat;
mod import;
mod intake;
mod locks;
mod mailbox;
mod membership;
mod node;
mod peers;
mod placement;
mod recent;
mod retention;
mod scratch;
mod settings;
mod shard_thread;
mod start;
mod sync;
mod view;
mod writes;

pub use error::StartError;
pub use import::Import;
pub use settings::{ClusterSettings, NodeSettings};
pub use start::{Opened, open_control};
