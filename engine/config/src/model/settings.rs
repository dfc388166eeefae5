//! `[api]` and `[settings]`.

use std::net::SocketAddr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::oidc::{Oidc, OidcTable};
use crate::define_formats;
use crate::formats::{self, Format, List};
use crate::read::Setting;
use crate::values::{Endpoint, Networks, ServerTls};

/// The console and the REST API.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Api {
    /// Their address and port.
    #[serde(with = "formats::ListenAddress")]
    #[schemars(title = "Listen on", extend("default" = "127.0.0.1:4081"))]
    pub listen: SocketAddr,
    /// Serves HTTPS.
    #[serde(default, with = "formats::TlsServer")]
    pub tls: Option<ServerTls>,
    /// The largest document that can be posted.
    #[serde(with = "formats::Size")]
    #[schemars(title = "Largest document", extend("default" = "4GiB"))]
    pub max_size: u64,
    /// Addresses and networks whose word counts for who a client is, here and at every receiver.
    #[serde(default, with = "formats::TrustedProxies")]
    #[schemars(example = &["10.0.0.0/8"])]
    pub trusted_proxies: Networks,
    /// Single sign-on by OpenID Connect.
    #[serde(default, with = "OidcTable")]
    #[schemars(title = "Single sign-on")]
    pub oidc: Option<Oidc>,
}

/// What holds for the whole hub.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Settings {
    /// A delivery that nobody claims is Stalled at this many.
    #[serde(with = "formats::Count")]
    #[schemars(extend("default" = 5, "x-group" = "Delivery"))]
    pub reminders: u32,
    /// The time before each reminder. The last one repeats.
    #[serde(with = "Delays")]
    #[schemars(extend("default" = ["10s", "30s", "2m", "10m"]))]
    pub reminder_delays: Vec<Duration>,
    /// For partners and HTTP posters.
    #[serde(default, with = "formats::Proxy")]
    #[schemars(example = &"http://proxy:3128")]
    pub proxy: Option<Endpoint>,
    /// How long finished messages are kept.
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "90d", "x-group" = "Storage"))]
    pub retention: Duration,
    /// How long a resend is recognised.
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "30d"))]
    pub repeat_window: Duration,
    /// How long the audit list keeps logins and reads. It keeps changes for ever.
    #[serde(with = "formats::Duration")]
    #[schemars(extend("default" = "400d"))]
    pub audit_retention: Duration,
    /// With less in the data directory, new messages get 503.
    #[serde(with = "formats::SizeOrZero")]
    #[schemars(title = "Least free space", extend("default" = "1GiB"))]
    pub min_free_space: u64,
    /// For errors that need a person. Needs a mail server.
    #[serde(default, with = "formats::MailRecipients")]
    #[schemars(title = "E-mail errors to", extend("x-group" = "Notices"))]
    pub notify: Vec<String>,
    /// The same notices are posted to this URL.
    #[serde(default, with = "formats::WebhookUrl")]
    pub webhook: Option<Endpoint>,
    /// Notices within this time are gathered.
    #[serde(with = "formats::Duration")]
    #[schemars(title = "Digest interval", extend("default" = "1m"))]
    pub notify_interval: Duration,
}

define_formats! {
    Delays: Vec<Duration> = delays, written as List<formats::Duration> {};
}

fn delays(setting: &Setting) -> Option<Vec<Duration>> {
    if setting.elements().is_empty() {
        return setting.refuse("is empty; give at least one delay, such as [\"10s\"]");
    }
    List::<formats::Duration>::read(setting)
}
