//! Why a request got no answer. No text here holds credentials, or a URL's path.

use std::io;
use std::time::Duration;

use openssl_sys::{
    X509_V_ERR_CERT_HAS_EXPIRED, X509_V_ERR_CERT_NOT_YET_VALID, X509_V_ERR_EE_KEY_TOO_SMALL,
    X509_V_ERR_HOSTNAME_MISMATCH, X509_V_ERR_IP_ADDRESS_MISMATCH,
};

use super::message::{Request, SEND_RATE_MIN, authority};
use crate::tls::TlsError;
use crate::tls_failure::TlsFailure;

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
    #[error(
        "its TLS certificate is for another host ({0}); use the name in the certificate, or pin \
         that very certificate in `tls.ca`"
    )]
    WrongHost(String),
    #[error(
        "its TLS certificate is not trusted ({0}); add its authority to `tls.ca`, or pin that very \
         certificate there"
    )]
    Untrusted(String),
    #[error(
        "its TLS certificate, or an authority of it, has expired; have it renewed. A partner's \
         pinned certificate stays trusted with allow_expired_certificates = true"
    )]
    Expired,
    #[error("its TLS certificate is not valid yet; check the clocks of both sides")]
    NotYetValid,
    #[error("its TLS certificate has too weak a key; the server needs RSA of 2048 bits or more")]
    WeakKey,
    #[error(
        "the server wants a TLS client certificate, and got none that it accepts ({0}); set \
         `tls.certificate` and `tls.private_key` to one that it trusts"
    )]
    ClientCertificate(String),
    #[error("the port does not speak TLS ({0}); check the URL's port, and whether it is http://")]
    NotTls(String),
    #[error(
        "the server took the connection, but finished no TLS handshake within {0:?}; check that \
         the port speaks HTTPS, and that the server does not hang"
    )]
    HandshakeTimeout(Duration),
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

impl From<TlsFailure> for Fault {
    fn from(failure: TlsFailure) -> Self {
        match failure {
            TlsFailure::TheirCertificate(verdict) => match verdict.as_raw() {
                X509_V_ERR_HOSTNAME_MISMATCH | X509_V_ERR_IP_ADDRESS_MISMATCH => {
                    Self::WrongHost(verdict.to_string())
                }
                X509_V_ERR_CERT_HAS_EXPIRED => Self::Expired,
                X509_V_ERR_CERT_NOT_YET_VALID => Self::NotYetValid,
                X509_V_ERR_EE_KEY_TOO_SMALL => Self::WeakKey,
                _ => Self::Untrusted(verdict.to_string()),
            },
            TlsFailure::OurCertificate(reason) => Self::ClientCertificate(reason),
            TlsFailure::NotTls(reason) => Self::NotTls(reason),
            TlsFailure::Other(reason) => Self::Handshake(reason),
        }
    }
}
