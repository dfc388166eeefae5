//! What a server's user implements, with the request that it gets and the response that it gives.

use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use http::{Method, StatusCode, Uri};
use openssl::x509::X509;

use super::body::Body;
use crate::Headers;
use crate::head::RawHead;
use crate::tls::ServerTls;

pub trait Handler: 'static {
    /// Always runs to its end, whatever becomes of the connection.
    fn handle(&self, request: Request<'_>) -> impl Future<Output = Response>;

    /// Asked for each new connection.
    fn tls(&self) -> Option<ServerTls> {
        None
    }

    /// Whether a new connection from this address must begin with a PROXY header.
    fn expects_proxy_header(&self, _from: IpAddr) -> bool {
        false
    }
}

pub struct Request<'a> {
    pub method: Method,
    pub uri: Uri,

    pub head: RawHead,
    pub peer: &'a Peer,
    pub body: Body<'a>,
}

pub struct Peer {
    pub address: SocketAddr,
    /// The one that the connection's PROXY header names.
    pub proxied_client: Option<IpAddr>,
    /// The client has proved that it holds this certificate's key.
    pub certificate: Option<X509>,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: Headers,
    pub body: Bytes,
}

impl Response {
    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: Headers::default(), body: Bytes::new() }
    }

    /// One line of plain text.
    pub fn text(status: StatusCode, line: impl std::fmt::Display) -> Self {
        let headers = Headers::from_iter([
            ("Content-Type", "text/plain; charset=utf-8"),
            ("X-Content-Type-Options", "nosniff"),
        ]);
        Self { status, headers, body: format!("{line}\r\n").into() }
    }

    pub fn with_header(mut self, name: &'static str, value: impl AsRef<[u8]>) -> Self {
        self.headers.add(name, value);
        self
    }
}
