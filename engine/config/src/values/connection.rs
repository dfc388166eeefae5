//! Credentials and TLS material for HTTP connections.
//!
//! No `Url` in the model holds credentials: those written into one are moved to the `auth` beside
//! it.

use std::fmt;

use openssl::base64;
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use url::Url;

use super::secret::Secret;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BasicAuth {
    pub username: String,
    pub password: Secret,
}

impl BasicAuth {
    /// The value of an `Authorization` or `Proxy-Authorization` header.
    pub fn header_value(&self) -> Secret {
        Secret::new(format!("Basic {}", self.encoded()))
    }

    /// Whether the value of an `Authorization` header carries these credentials.
    pub fn accepts(&self, header_value: &[u8]) -> bool {
        let Some((scheme, rest)) = header_value.trim_ascii().split_at_checked(6) else {
            return false;
        };
        scheme.eq_ignore_ascii_case(b"basic ")
            && Secret::new(self.encoded()).matches(rest.trim_ascii())
    }

    fn encoded(&self) -> String {
        base64::encode_block(format!("{}:{}", self.username, self.password.expose()).as_bytes())
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Auth {
    Basic(BasicAuth),
    Bearer(Secret),
}

impl From<BasicAuth> for Auth {
    fn from(login: BasicAuth) -> Self {
        Self::Basic(login)
    }
}

impl Auth {
    /// The value of the `Authorization` header.
    pub fn header_value(&self) -> Secret {
        match self {
            Self::Basic(basic) => basic.header_value(),
            Self::Bearer(token) => Secret::new(format!("Bearer {}", token.expose())),
        }
    }
}

/// A proxy or a webhook, with the credentials that its URL was written with.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub url: Url,
    pub auth: Option<BasicAuth>,
}

/// Shows scheme, host and port only: a webhook's path is often its password.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.url.origin().ascii_serialization())
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A private key with the certificate that belongs to it.
#[derive(Debug, Clone)]
pub struct TlsIdentity {
    pub certificate: X509,
    /// The other certificates of the file, to be sent along.
    pub chain: Vec<X509>,
    pub private_key: PKey<Private>,
}

/// The certificate fixes the key.
impl PartialEq for TlsIdentity {
    fn eq(&self, other: &Self) -> bool {
        self.certificate == other.certificate && self.chain == other.chain
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct ServerTls {
    pub identity: TlsIdentity,
    /// If there are any, each client must present a certificate that chains to one of them.
    pub client_ca: Vec<X509>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ClientTls {
    /// If there are any, they are trusted in place of the system's authorities.
    pub ca: Vec<X509>,
    pub identity: Option<TlsIdentity>,
}
