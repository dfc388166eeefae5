//! The searchable view of the log, in SQLite.
//!
//! One thread follows every shard's log and writes in batches; any thread may ask. The catalog
//! decides nothing and holds nothing of its own, so whenever it is missing or in doubt it is built
//! again from the log.

mod ack_checks;
mod alert_groups;
mod alerts;
mod batch;
mod catalog;
mod certificate_use;
mod counts;
mod database;
mod duplicates;
mod entry;
mod error;
mod follow;
mod list;
mod neighbours;
mod read;
mod report_rows;
mod search;
mod search_text;
mod shared;
mod terms;
#[cfg(test)]
mod tests;
mod write;

pub use catalog::Catalog;
use error::CatalogError;
pub use shared::Logs;
use shared::Reader;
