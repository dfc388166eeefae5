//! Actions on many messages.
//!
//! A route turns its parameters into a [`plan::Plan`]. A dry run tries the plan and keeps what it
//! counted as a selection. Any other call starts a job, which is stored before it acts and goes on
//! after a restart.

mod dry_run;
mod files;
mod job;
pub(crate) mod plan;
mod registry;
pub(crate) mod request;
pub(crate) mod routes;
mod run;
mod selection;
pub(crate) mod step;
mod tally;

pub(crate) use self::job::{BulkAction, Job};
pub(crate) use self::registry::Jobs;
pub(crate) use self::selection::Selections;

/// How many messages are acted on, or tried, at the same time.
pub(crate) const AT_ONCE_MAX: usize = 64;
