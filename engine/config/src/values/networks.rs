//! Sets of IP addresses, and the client behind a proxy.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Networks(pub(crate) Vec<IpNet>);

impl Networks {
    /// An IPv4 client of a socket that listens on `[::]` counts by its IPv4 address.
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.contains(&address.to_canonical()))
    }

    /// With these as the trusted proxies: who has sent a request that came from `peer` with these
    /// `X-Forwarded-For` headers.
    ///
    /// Each proxy adds the address of its own client at the end, and all before that may be forged.
    /// So the list is read backwards, for as long as a trusted proxy vouches for the next entry.
    pub fn client_behind<'a>(
        &self,
        peer: IpAddr,
        forwarded_for: impl IntoIterator<Item = &'a [u8]>,
    ) -> IpAddr {
        let mut client = peer.to_canonical();
        if !self.contains(client) {
            return client;
        }
        let lines = Vec::from_iter(forwarded_for);
        for entry in lines.into_iter().flat_map(|line| line.split(|&byte| byte == b',')).rev() {
            match address_in(entry).filter(|_| self.contains(client)) {
                Some(address) => client = address.to_canonical(),
                None => break,
            }
        }
        client
    }
}

/// Whether this host name or address, as a URL has it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// Some proxies add the client's port.
fn address_in(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry).ok()?.trim();
    let with_port = text.parse().map(|address: SocketAddr| address.ip());
    with_port.or_else(|_| text.trim_matches(['[', ']']).parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        for host in ["localhost", "127.0.0.1", "::1", "[::1]"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["localhost.example.com", "127.0.0.1.example.com", "192.0.2.1", ""] {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn only_what_a_trusted_proxy_has_added_counts() {
        let proxies = Networks(vec!["10.0.0.0/8".parse().unwrap()]);
        for (peer, headers, client) in [
            ("192.0.2.1", &["198.51.100.7"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.0.1", &["198.51.100.7"], "198.51.100.7"),
            ("::ffff:10.0.0.1", &["::ffff:198.51.100.7"], "198.51.100.7"),
            ("10.0.0.1", &["203.0.113.9, 198.51.100.7, 10.0.0.2"], "198.51.100.7"),
            ("10.0.0.1", &["10.0.0.3, 198.51.100.7"], "198.51.100.7"),
            ("10.0.0.1", &["203.0.113.9", "198.51.100.7:5120"], "198.51.100.7"),
            ("10.0.0.1", &["[2001:db8::1]:443"], "2001:db8::1"),
            ("10.0.0.1", &["203.0.113.9, unknown"], "10.0.0.1"),
            ("10.0.0.1", &["203.0.113.9,"], "10.0.0.1"),
        ] {
            let lines = headers.iter().map(|line| line.as_bytes());
            let found = proxies.client_behind(peer.parse().unwrap(), lines);
            assert_eq!(found.to_string(), client, "{peer} {headers:?}");
        }
    }
}
