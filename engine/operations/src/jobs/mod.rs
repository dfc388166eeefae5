//! Jobs carry out the plans of bulk actions. Each is stored before it acts, and goes on after a
//! restart.

mod counts;
pub(crate) mod dry_run;
mod handle;
mod list;
pub(crate) mod plan;
mod record;
pub(crate) mod registry;
pub(crate) mod run;
pub(crate) mod selection;
pub(crate) mod step;
mod storage;
pub(crate) mod work;

pub use self::list::{cancel_job, get_job, list_jobs};
pub use self::step::StepKind;
