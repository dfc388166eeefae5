//! The queues, and what is in them.

pub(crate) mod list;
mod snapshot;
mod within_scope;

pub use self::list::list_queues;
pub use self::snapshot::{CountedIn, SnapshotFilter, get_queue};
pub(crate) use self::within_scope::visit_rows;
