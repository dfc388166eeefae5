//! The header of the PROXY protocol, versions 1 and 2, with which a TCP proxy names its client.

use std::net::IpAddr;
use std::ops::ControlFlow;

use proxy_header::{Error, ParseConfig, ProxyHeader};

/// Cloud balancers add some hundred bytes of their own.
const HEADER_BYTES_MAX: usize = 2048;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "it does not begin with a PROXY header; have the proxy send one, or turn `proxy_protocol` off"
)]
pub struct NoProxyHeader;

/// It takes one byte at a time, so that nothing is read of what follows the header.
#[derive(Default)]
pub struct ProxyHeaderReader(Vec<u8>);

impl ProxyHeaderReader {
    /// At the header's end it has the client, or `None` if the connection is the proxy's own.
    pub fn push(&mut self, byte: u8) -> Result<ControlFlow<Option<IpAddr>>, NoProxyHeader> {
        self.0.push(byte);
        match ProxyHeader::parse(&self.0, ParseConfig::default()) {
            Ok((header, _)) => {
                let client = header.proxied_address().map(|it| it.source.ip().to_canonical());
                Ok(ControlFlow::Break(client))
            }
            Err(Error::BufferTooShort) if self.0.len() < HEADER_BYTES_MAX => {
                Ok(ControlFlow::Continue(()))
            }
            Err(_) => Err(NoProxyHeader),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The client, and how many bytes were taken.
    fn read(bytes: &[u8]) -> Result<Option<(Option<IpAddr>, usize)>, NoProxyHeader> {
        let mut reader = ProxyHeaderReader::default();
        for (count, &byte) in (1..).zip(bytes) {
            if let ControlFlow::Break(client) = reader.push(byte)? {
                return Ok(Some((client, count)));
            }
        }
        Ok(None)
    }

    const START: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";

    #[test]
    fn a_header_ends_at_its_last_byte() {
        let binary = [START, b"\x21\x11\0\x0c\xc0\0\x02\x07\x0a\0\0\x01\x14\0\x0f\xf0"].concat();
        let own = [START, b"\x20\0\0\0"].concat();
        for (header, client) in [
            (&b"PROXY TCP4 192.0.2.7 10.0.0.1 5120 4080\r\n"[..], Some("192.0.2.7")),
            (b"PROXY TCP6 2001:db8::1 2001:db8::2 5120 4080\r\n", Some("2001:db8::1")),
            (b"PROXY UNKNOWN\r\n", None),
            (&binary, Some("192.0.2.7")),
            (&own, None),
        ] {
            let expected = (client.map(|it| it.parse().unwrap()), header.len());
            assert_eq!(read(&[header, b"POST /as2"].concat()), Ok(Some(expected)));
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let endless = [START, b"\x21\x11\xff\xff", &[0; 4096]].concat();
        for bytes in
            [&b"POST /as2 HTTP/1.1\r\nHost: hub\r\n"[..], b"SSH-2.0", b"\x16\x03", &endless]
        {
            assert_eq!(read(bytes), Err(NoProxyHeader));
        }
    }
}
