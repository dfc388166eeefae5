//! The configuration file: parsing, checking, keys and editing.
//!
//! [`Config::load`] reads the file and everything it names, and either gives a configuration that
//! needs no further checks or reports all its mistakes at once.

mod durable;
mod edit;
mod first_run;
mod folders;
pub mod keys;
mod model;
mod parse;
mod problem;
mod read;
mod suggest;

pub use edit::urls::url_without_path;
pub use edit::{ConfigFile, Draft, EditError, RevisionKey, Section};
pub use first_run::first_run;
pub use model::*;
pub use problem::{ConfigError, Problem};

/// The configuration's name in the data directory.
pub const FILE_NAME: &str = "consign.toml";
