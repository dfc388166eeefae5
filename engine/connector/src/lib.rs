//! The interface between the engine and each kind of source and target.
//!
//! A kind is a [`SourceConnector`] or a [`TargetConnector`] with its settings type, and one call to
//! the [`Registry`] adds it. Connectors run on the shards' threads, one instance on each, and must
//! not block there. CONTRIBUTING.md walks through adding one.

mod attempt;
mod attempt_error;

mod document;
mod file_names;
pub mod polling;
mod registry;
mod shard;

mod sources;
mod targets;
mod token;

pub use attempt::Attempt;
pub use attempt_error::AttemptError;
pub use consign_core::{AttemptReport, Outcome};

pub use document::{Document, file_name};
pub use file_names::name_candidates;
pub use registry::{ReceiptPoster, Registry, SourceConnector, TargetConnector};
pub use shard::{ContentReader, Shard, ShardStorage, Spool, SpoolPurpose};

pub use sources::Sources;
pub use targets::Targets;
pub use token::{TOKEN_LENGTH, random_token};
