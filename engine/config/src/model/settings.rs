//! The sections that exist once: `[api]`, `[settings]` and `[smtp]`.

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use openssl::x509::X509;
use smol_str::SmolStr;

use super::{BasicAuth, Endpoint, ServerTls};

#[derive(Debug, Clone, PartialEq)]
pub struct Api {
    pub listen: SocketAddr,
    pub tls: Option<ServerTls>,
    /// The largest document that can be posted, in bytes.
    pub max_size: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// An unclaimed delivery is Stalled at this many reminders. At least 1.
    pub reminders: u32,
    /// Never empty; the last one repeats.
    pub reminder_delays: Vec<Duration>,
    pub retention: Duration,
    pub repeat_window: Duration,
    /// E-mail addresses for errors whose target names none.
    pub notify: Vec<String>,
    pub webhook: Option<Endpoint>,
    /// Notices that follow another within this time are gathered into a digest.
    pub notify_interval: Duration,
    /// New messages are refused while the data directory has fewer free bytes than this.
    pub min_free_space: u64,
    /// Partners and HTTP posters have this already in their own `proxy`, unless they override it.
    pub proxy: Option<Endpoint>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Smtp {
    pub host: String,
    pub port: u16,
    pub security: SmtpSecurity,
    /// `edi@example.com`, or `Name <edi@example.com>`.
    pub from: String,
    pub auth: Option<BasicAuth>,
    /// If there are any, they are trusted in place of the system's authorities.
    pub ca: Vec<X509>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SmtpSecurity {
    /// `smtps://`: TLS from the first byte.
    Tls,
    StartTlsRequired,
    StartTlsOpportunistic,
    Off,
}

/// A duration that displays as it was written, for messages that quote the setting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WrittenDuration {
    pub duration: Duration,
    pub text: SmolStr,
}

impl fmt::Display for WrittenDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
