//! What waits, what is wrong, and the repairs.
//!
//! Nothing is stored: each report and each repair looks at the hub afresh. A finding is all that
//! share one cause, so a bad night makes a handful of findings and not thousands.

mod cause;
pub(crate) mod input;
mod members;
pub(crate) mod repair;
mod report;
mod scan;

pub use self::input::RepairInput;
pub use self::members::list_members;
pub use self::repair::RepairFilter;
pub use self::report::get_reconciliation;
