//! The ways in which values are written, for the fields of settings types.
//!
//! A settings type derives `Deserialize` and `JsonSchema`. A field that is not a plain flag, number,
//! text, enum or struct names its format, which both reads the value and describes it:
//!
//! ```
//! use consign_config::{Secret, formats};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Mailbox {
//!     /// How long the server may take to answer.
//!     #[serde(with = "formats::Duration")]
//!     #[schemars(title = "Time-out", extend("default" = "1m"))]
//!     timeout: std::time::Duration,
//!     /// Opens the mailbox.
//!     #[serde(default, with = "formats::Password")]
//!     pin: Option<Secret>,
//! }
//! ```
//!
//! - The doc comment is the description that editors and the console show.
//! - A default is stated once, as the file would write it. The loader takes it from the schema.
//! - `example = …` completes the remedy for a required key that is missing.
//! - `x-group` starts a card of the console's form, and `x-advanced` folds that card away.
//! - Use `#[schemars(flatten)]` in place of serde's `flatten`. serde's `alias` and `untagged`, and
//!   types that hold themselves, are not supported.
//!
//! [`define_formats!`](crate::define_formats) makes further formats.

mod definition;
mod file_name;
mod headers;
mod key_files;
pub(crate) mod names;
mod networks;
mod scalars;
mod secrets;
mod urls;

pub use definition::*;
pub use file_name::FileName;
pub use headers::extra_headers;
pub use key_files::{Authorities, TlsClient, TlsServer};
pub(crate) use key_files::{KeyPair, leaf_certificates};
pub(crate) use names::check_name;
pub use names::{
    GroupName, PartnerName, PartyName, ReceiverName, SourceName, StationName, TargetName,
    is_station, target_type,
};
pub use networks::ProxyProtocol;
pub(crate) use networks::{NetworkList, TrustedProxies};
pub use scalars::*;
pub(crate) use secrets::LoginKeys;
pub use secrets::{Login, LoginOrToken, Password};
pub use urls::*;
