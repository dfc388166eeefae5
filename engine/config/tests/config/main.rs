//! The crate's behaviour, on real files.
#![allow(clippy::unwrap_used)]

mod comparing;
mod edi_ids;
mod editing;
mod folders;
mod includes;
mod key_files;
mod kinds;
mod manual;
mod mistakes;
mod partner_defaults;
mod partner_folders;
mod rollover;
mod routing;
mod schema;
mod secrets;
mod settings;
mod site;
mod spreadsheets;
mod trials;
mod without_secrets;
