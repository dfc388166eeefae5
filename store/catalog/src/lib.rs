//! The searchable view of the log, in SQLite.
//!
//! One thread follows every shard's log and writes in batches; any thread may ask. The catalog
//! decides nothing and holds nothing of its own, so whenever it is missing or in doubt it is built
//! again from the log.

mod acknowledgements;
mod alert_groups;
mod alerts;
mod batch;
mod catalog;
mod cause;
mod certificate_use;
mod counts;
mod database;
mod duplicates;
mod entry;
mod filter;
mod follow;
mod list;
mod search_text;
mod terms;
#[cfg(test)]
mod tests;
mod write;

pub use acknowledgements::Link;
pub use alert_groups::AlertGroup;
pub use alerts::{AlertEntry, AlertFilter, AlertId};
pub use catalog::{Catalog, CatalogError, Logs, Reader};
pub use cause::{CauseId, error_pattern};
pub use certificate_use::{CertificateUse, Purpose};
pub use counts::Count;
pub use duplicates::{Duplicates, Sameness};
pub use entry::{Entry, Standing};
pub use filter::Filter;
pub use list::{Cursor, Page};
