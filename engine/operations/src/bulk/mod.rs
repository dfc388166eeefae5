//! Actions on many messages, and repairs.
//!
//! A request becomes a plan. A dry run tries the plan and keeps what it counted as a selection.
//! Any other request starts a job.

mod by_filter;
mod request;

pub use self::request::{BulkChoice, BulkRequest, run_bulk_action};
