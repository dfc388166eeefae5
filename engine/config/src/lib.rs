//! The configuration file: parsing, checking, keys and editing.
//!
//! [`Config::read`] reads the file and everything it names, and either gives a configuration that
//! needs no further checks or reports all its mistakes at once.
//!
//! Settings are serde types. Their JSON Schema ([`Kinds::schema`]) is the one statement of which
//! keys exist, what their defaults are and which of them are secret. [`formats`] explains how to
//! write such a type, and [`Kinds`] how to add a kind of source or target.

mod checks;
mod config;
mod durable;
mod edit;
mod first_run;
mod folders;
pub mod formats;
mod includes;
mod journal;
pub mod keys;
mod kinds;
mod load;
mod model;
mod origin;
mod partner_defaults;
mod problem;
mod read;
mod schema;
pub mod spreadsheet;
mod stored_files;
mod suggest;
mod texts;
mod values;
mod without_secrets;

pub use config::Config;
pub use edit::{
    Bundle, ConfigDraft, ConfigFile, Difference, EditError, EntryTrial, FILE_KEY, RevisionKey,
    Section, url_without_path,
};
pub use first_run::{FILE_NAME, first_run};
pub use formats::names::{API_SOURCE, EDI_RECEIVER};
pub use includes::rebase_path;
pub use journal::{finish_change, has_unfinished_change};
pub use kinds::Kinds;
pub use model::*;
pub use partner_defaults::WITHOUT_DEFAULTS;
pub use problem::{ConfigError, Problem};
pub use read::Setting;
pub use stored_files::{FileLookup, StoredFile, StoredFiles};
pub use texts::{MAIN_FILE, Texts, path_of};
pub use values::*;
