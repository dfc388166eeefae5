//! Where messages go, and the queue in front of each.

use std::path::PathBuf;
use std::time::Duration;

use http::{HeaderMap, Method};
use smol_str::SmolStr;
use url::Url;

use super::{Auth, ClientTls, Endpoint, Template};

#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub name: SmolStr,
    pub enabled: bool,
    pub queue: QueueKind,
    /// Deliveries at once, per queue. At least 1, as are the other limits.
    pub concurrency: u32,
    pub retry: Retry,
    pub rate: Option<Rate>,
    pub max_awaiting_receipt: Option<u32>,
    pub high_threshold: Option<u32>,
    /// The name of another target.
    pub exception_target: Option<SmolStr>,
    /// E-mail addresses that replace the system's.
    pub notify: Vec<String>,
    pub kind: TargetKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QueueKind {
    Continuous,
    Sequential,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Retry {
    /// Counts the first one.
    pub attempts: u32,
    pub interval: Duration,
    /// Finite, and at least 1.
    pub backoff: f64,
    /// At least `interval`.
    pub max_interval: Duration,
    pub expiry: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rate {
    /// Finite, and above zero.
    pub per_second: f64,
}

impl Rate {
    /// The time from one delivery's start to the next.
    pub fn interval(self) -> Duration {
        Duration::try_from_secs_f64(self.per_second.recip()).unwrap_or(Duration::MAX)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum TargetKind {
    FileWriter(FileWriter),
    HttpPoster(Box<HttpPoster>),
    As2Sender(As2Sender),
}

impl TargetKind {
    /// The value of `type`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::FileWriter(_) => "file-writer",
            Self::HttpPoster(_) => "http-poster",
            Self::As2Sender(_) => "as2-sender",
        }
    }
}

/// The stages that a target can deliver: all but `receipt`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Unpacked,
    Received,
    Headers,
    Message,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileWriter {
    pub directory: PathBuf,
    /// Its own text may hold `/` for subdirectories, and stays inside `directory`. The values put
    /// into it are untrusted: make each safe as a single path component.
    pub file_name: Template,
    pub stage: Stage,
}

#[derive(Debug, Clone, PartialEq)]
pub struct HttpPoster {
    pub url: Url,
    pub stage: Stage,
    pub method: Method,
    /// Values are marked sensitive, so `Debug` hides them.
    pub headers: HeaderMap,
    pub auth: Option<Auth>,
    /// How long the server may stay silent.
    pub timeout: Duration,
    pub connect_timeout: Duration,
    pub tls: ClientTls,
    /// The proxy to use: its own, or that of `[settings]`.
    pub proxy: Option<Endpoint>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct As2Sender {
    /// Sends as this station instead of the message's `from`.
    pub station: Option<SmolStr>,
    /// Sends to this partner instead of the message's `to`.
    pub partner: Option<SmolStr>,
}
