//! HTTP/1.1 and TLS for a shard.
//!
//! hyper frames each exchange, and gets the connection for that one exchange only. Between
//! exchanges the connection is ours, which is how heads are seen exactly as they came, and why an
//! idle connection holds no buffer.

pub mod client;
mod descriptors;
mod head;
mod header_case;
mod headers;
mod pace;

pub mod server;
pub mod tls;
mod wait;
mod wire;

pub use descriptors::ConnectionShares;
pub use headers::Headers;
pub use http::{HeaderMap, Method, StatusCode};

/// hyper's own texts only name the step that failed.
fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
