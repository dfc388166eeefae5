//! Jobs carry out the plans of bulk actions. Each is stored before it acts, and goes on after a
//! restart. In a cluster, one node at a time runs a job, and any node shows or cancels it.

mod counts;
pub(crate) mod dry_run;
mod handle;
mod history;
mod list;
pub(crate) mod plan;
mod record;
pub(crate) mod registry;
pub(crate) mod run;
pub(crate) mod selection;
pub(crate) mod step;
mod storage;
mod stored_selections;
pub(crate) mod takeover;
pub(crate) mod work;

pub(crate) use self::list::wait_for_job;
pub use self::list::{cancel_job, get_job, list_jobs};
pub use self::step::StepKind;
