//! The values that several sections and kinds hold.

mod connection;
mod duration;
mod globs;
mod headers;
mod networks;
mod secret;
mod template;

pub use connection::{Auth, BasicAuth, ClientTls, Endpoint, ServerTls, TlsIdentity};
pub use duration::WrittenDuration;
pub use globs::Globs;
pub use headers::ExtraHeaders;
pub use networks::{Networks, is_loopback};
pub use secret::{MASK, Secret};
pub use template::{Field, NO_DOCUMENT_TYPE, Template};
