//! The queues, and what is in them.

pub(crate) mod list;
mod snapshot;

pub use self::list::list_queues;
pub use self::snapshot::{CountedIn, SnapshotFilter, get_queue};
