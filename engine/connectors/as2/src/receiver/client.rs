//! Where a request comes from, also behind a proxy.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use consign_as2::Headers;
use consign_net::server::Peer;

use super::Receiver;

#[derive(Clone, Copy)]
pub(super) struct Client {
    pub address: IpAddr,
    /// The other end of the connection.
    peer: SocketAddr,
}

impl Client {
    pub fn of(receiver: &Receiver, peer: &Peer, headers: &Headers) -> Client {
        let address = peer.proxied_client.unwrap_or_else(|| {
            // A TCP proxy passes on whatever headers its client has written.
            let counts = |name: &str| {
                !receiver.settings.proxy_protocol && name.eq_ignore_ascii_case("X-Forwarded-For")
            };
            let forwarded_for = headers.iter().filter(|it| counts(it.0)).map(|it| it.1.as_bytes());
            let config = receiver.shard.hub().config();
            config.api.trusted_proxies.client_behind(peer.address.ip(), forwarded_for)
        });
        Client { address, peer: peer.address }
    }
}

/// For the history.
impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address == self.peer.ip().to_canonical() {
            true => self.peer.fmt(f),
            false => write!(f, "{} through {}", self.address, self.peer),
        }
    }
}
