//! Where a partner's asynchronous receipts may go, and where our login may go with them.

use url::Url;

use super::partner::Partner;
use crate::read::Setting;
use crate::{define_formats, formats};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReceiptHost {
    pub host: url::Host,
    /// Any port, if absent.
    pub port: Option<u16>,
}

define_formats! {
    pub(super) HostAndPort: ReceiptHost = receipt_host, written as formats::Text {};
}

impl Partner {
    /// Whether an asynchronous receipt may go there: HTTP(S), to the host of `url` or one of
    /// `receipt_hosts`.
    pub fn allows_receipt_url(&self, url: &Url) -> bool {
        let (Some(host), "http" | "https") = (url.host(), url.scheme()) else { return false };
        let is_listed = |allowed: &ReceiptHost| {
            allowed.host == host
                && allowed.port.is_none_or(|port| url.port_or_known_default() == Some(port))
        };
        self.url.as_ref().and_then(Url::host).is_some_and(|own| own == host)
            || self.receipt_hosts.iter().any(is_listed)
    }

    /// Whether the login and `headers` may go there with a receipt. Anyone can name that address,
    /// so it must be the server of `url`, or a listed host and port, and no step down from HTTPS.
    pub fn allows_login_at(&self, url: &Url) -> bool {
        if self.url.as_ref().is_some_and(|own| own.origin() == url.origin()) {
            return true;
        }
        if self.is_step_down_from_https(url) {
            return false;
        }
        self.receipt_hosts.iter().any(|listed| {
            let is_port = match listed.port {
                Some(port) => url.port_or_known_default() == Some(port),
                // Other ports of the host may be anyone's.
                None => url.scheme() == "https" && url.port().is_none(),
            };
            is_port && url.host().is_some_and(|host| listed.host == host)
        })
    }

    /// Whether the partner's own `url` has TLS, and this one has none.
    pub fn is_step_down_from_https(&self, url: &Url) -> bool {
        url.scheme() != "https" && self.url.as_ref().is_some_and(|own| own.scheme() == "https")
    }
}

/// `host` or `host:port`.
fn receipt_host(setting: &Setting) -> Option<ReceiptHost> {
    let text = setting.text()?;
    let with_port = text.rsplit_once(':').and_then(|(host, port)| {
        Some(ReceiptHost { host: url::Host::parse(host).ok()?, port: Some(port.parse().ok()?) })
    });
    let alone = || {
        let host = url::Host::parse(&text).ok().or(text.parse().ok().map(url::Host::Ipv6))?;
        Some(ReceiptHost { host, port: None })
    };
    with_port.or_else(alone).filter(|_| !text.contains('*')).or_else(|| {
        setting.refuse("is not a host; write \"mdn.example.com\" or \"mdn.example.com:8443\", with no scheme, path or wildcard")
    })
}
