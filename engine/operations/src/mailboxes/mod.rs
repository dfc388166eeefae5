//! What an application asks of a mailbox: claiming deliveries, and settling their leases.

mod claim;
mod documents;
mod settle;
mod within_scope;

pub use self::claim::{ClaimOptions, claim};
pub(crate) use self::documents::ClaimedDocuments;
pub use self::settle::{Leases, settle};

/// The most deliveries in one claim, and so the most leases in one request.
const BATCH_MAX: usize = 1000;
