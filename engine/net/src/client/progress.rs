//! How far the opening of a connection got, and what was seen on the way.

use std::net::SocketAddr;

use openssl::x509::X509;

/// With a proxy, the addresses are the proxy's.
#[derive(Debug, Default)]
pub struct Progress {
    /// Empty until the name is looked up.
    pub addresses: Vec<SocketAddr>,
    pub connected_to: Option<SocketAddr>,
    /// The proxy has opened a tunnel to the server.
    pub has_tunnel: bool,
    /// What the server showed, trusted or not, with its own certificate first.
    pub certificates: Vec<X509>,
    /// The version and cipher, once the handshake has succeeded.
    pub protocol: Option<String>,
}
