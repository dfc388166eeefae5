//! What waits, what is wrong, and the repairs.
//!
//! Nothing is stored: each report and each repair looks at the hub afresh. A finding is all that
//! share one cause, so a bad night makes a handful of findings and not thousands.

mod finding;
pub(crate) mod members;
pub(crate) mod repair;
pub(crate) mod report;
mod supply;
mod survey;
