//! Why a request got no answer. No text here holds credentials, or a URL's path.

use std::io;
use std::time::Duration;

use super::message::{Request, SEND_RATE_MIN, authority};
use crate::tls::TlsError;

#[derive(Debug, thiserror::Error)]
#[error("{server}: {fault}")]
pub struct Error {
    server: String,
    pub fault: Fault,
    /// False only if it is certain that the server did not get the whole request.
    pub may_have_arrived: bool,
}

impl Error {
    pub(super) fn new(request: &Request<'_>, fault: Fault, may_have_arrived: bool) -> Self {
        let mut server = authority(request.url);
        if let Some(proxy) = request.proxy {
            server = format!("{server} through the proxy {}", authority(proxy.url));
        }
        Self { server, fault, may_have_arrived }
    }
}

impl From<TlsError> for Error {
    fn from(error: TlsError) -> Self {
        let fault = Fault::Request(error.to_string());
        Self { server: "HTTPS".to_owned(), fault, may_have_arrived: false }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot make the request: {0}")]
    Request(String),
    #[error("cannot read the content to send: {0}")]
    Content(io::Error),
    #[error("cannot look up the name ({0}); check the URL and this machine's DNS")]
    Resolve(io::Error),
    #[error("cannot connect ({0}); check the URL, and that the server is up")]
    Connect(io::Error),
    #[error("no connection within {0:?}; check the URL and any firewall on the way")]
    ConnectTimeout(Duration),
    #[error("the proxy opened no tunnel ({0}); check its credentials and its rules")]
    Tunnel(String),
    #[error("its TLS certificate is for another host ({0}); use the name in the certificate")]
    WrongHost(String),
    #[error(
        "its TLS certificate is not trusted ({0}); the server needs a valid one, and a private \
         authority must be among the trusted ones"
    )]
    Untrusted(String),
    #[error(
        "the TLS handshake failed ({0}); check that the port speaks HTTPS with TLS 1.2 or later, \
         and whether it wants a client certificate"
    )]
    Handshake(String),
    #[error("the connection ended without an answer ({0}); the server's log should say why")]
    Closed(String),
    #[error("no answer within {0:?}; raise the time-out if the server needs longer")]
    Timeout(Duration),
    #[error(
        "the server stopped reading the request, or fell {0:?} behind {SEND_RATE_MIN} bytes a \
         second; raise the time-out if it needs longer"
    )]
    SlowReader(Duration),
    #[error("the answer is not HTTP ({0}); check the URL's scheme and port")]
    NotHttp(String),
}
