//! HTTP/1.1 and TLS for a shard.
//!
//! httparse reads the heads. No HTTP library stands above it, because AS2 needs what those hide:
//! heads exactly as they came, names spelled as they were given, and whether a request was sent whole.

pub mod client;
mod descriptors;
mod framing;
mod head;

mod headers;
mod pace;
mod proxy_protocol;

pub mod server;
mod socket;
pub mod tls;
mod tls_failure;
mod trust;
mod wait;
mod wire;

pub use descriptors::ConnectionShares;
pub use headers::Headers;
pub use http::{Method, StatusCode};
pub use proxy_protocol::{NoProxyHeader, ProxyHeaderReader};
