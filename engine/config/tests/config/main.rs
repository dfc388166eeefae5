//! The crate's behaviour, on real files.
#![allow(clippy::unwrap_used)]

mod edi_ids;
mod editing;
mod folders;
mod key_files;
mod kinds;
mod manual;
mod mistakes;
mod rollover;
mod routing;
mod schema;
mod secrets;
mod settings;
mod site;
