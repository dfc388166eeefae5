//! The settings of an `as2-receiver`.

use std::net::SocketAddr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use consign_config::{As2Address, ServerTls, Setting, SourceSettings, define_formats, formats};

/// Takes AS2 messages and asynchronous receipts from partners.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct As2Receiver {
    /// The address and port.
    #[serde(with = "formats::ListenAddress")]
    #[schemars(title = "Listen on", example = &"0.0.0.0:4080", extend("x-group" = "Receiver"))]
    pub listen: SocketAddr,
    /// `*` serves every path.
    #[serde(with = "UrlPath")]
    #[schemars(extend("default" = "/as2"))]
    pub path: String,
    /// Where partners send asynchronous receipts.
    #[serde(default, with = "formats::PublicUrl")]
    #[schemars(title = "Public URL")]
    pub public_url: Option<Url>,
    /// On the wire, and once inflated.
    #[serde(with = "formats::Size")]
    #[schemars(title = "Largest message", extend("default" = "4GiB"))]
    pub max_size: u64,
    /// Open at once, over all shards.
    #[serde(with = "formats::Count")]
    #[schemars(title = "Most connections", extend("default" = 4096))]
    pub max_connections: u32,
    /// How long a client may stay silent.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Read time-out", extend("default" = "30s"))]
    pub read_timeout: Duration,
    /// The `trusted_proxies` of [api] begin each connection with a PROXY header.
    #[serde(default, with = "formats::ProxyProtocol")]
    #[schemars(title = "PROXY protocol")]
    pub proxy_protocol: bool,
    /// Serves HTTPS.
    #[serde(default, with = "formats::TlsServer")]
    #[schemars(extend("x-group" = "HTTPS", "x-advanced" = true))]
    pub tls: Option<ServerTls>,
}

impl SourceSettings for As2Receiver {
    fn listen_address(&self) -> Option<SocketAddr> {
        Some(self.listen)
    }

    fn as2_address(&self) -> Option<As2Address> {
        let is_public = self.public_url.is_some();
        Some(As2Address { url: self.url(), is_public, has_tls: self.tls.is_some() })
    }
}

impl As2Receiver {
    /// Whether a request for this path (without its query) is ours. A final `/` does not count.
    pub fn serves(&self, path: &str) -> bool {
        self.path == "*" || self.path.trim_end_matches('/') == path.trim_end_matches('/')
    }

    /// How partners reach this receiver, if the configuration tells.
    pub fn url(&self) -> Option<Url> {
        if self.public_url.is_some() || self.listen.ip().is_unspecified() {
            return self.public_url.clone();
        }
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        let path = if self.path == "*" { "/as2" } else { &self.path };
        Url::parse(&format!("{scheme}://{}{path}", self.listen)).ok()
    }
}

define_formats! {
    UrlPath: String = url_path, written as String {};
}

fn url_path(setting: &Setting) -> Option<String> {
    let path = setting.text()?;
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#*".contains(&byte));
    if path == "*" || (path.starts_with('/') && is_plain) {
        return Some(path.into());
    }
    setting.refuse(format!(
        "{path:?} is not a URL path; write one such as \"/as2\", or \"*\" for every path"
    ))
}
