//! Where messages enter.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use smol_str::SmolStr;
use url::Url;

use super::{Direction, Globs, ServerTls};

/// The name of the built-in source that takes `POST /messages`.
pub const API_SOURCE: &str = "api";

#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub name: SmolStr,
    pub enabled: bool,
    pub kind: SourceKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SourceKind {
    As2Receiver(As2Receiver),
    FilePoller(FilePoller),
}

impl SourceKind {
    /// The value of `type`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::As2Receiver(_) => "as2-receiver",
            Self::FilePoller(_) => "file-poller",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct As2Receiver {
    pub listen: SocketAddr,
    /// Starts with `/`, or is `*` for every path. Test requests with [`Self::serves`].
    pub path: String,
    pub public_url: Option<Url>,
    /// In bytes: on the wire, and once inflated.
    pub max_size: u64,
    /// Over all shards.
    pub max_connections: u32,
    /// How long a client may stay silent.
    pub read_timeout: Duration,
    pub tls: Option<ServerTls>,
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

#[derive(Debug, Clone, PartialEq)]
pub struct FilePoller {
    pub directory: PathBuf,
    /// The name of a station or partner.
    pub from: SmolStr,
    /// The name of a station or partner.
    pub to: SmolStr,
    pub interval: Duration,
    pub direction: Direction,
    pub group: Option<SmolStr>,
    pub content_type: Option<SmolStr>,
    /// Files that do not match are left alone.
    pub file_name: Option<Globs>,
    /// How long a file must have been seen unchanged before it is taken.
    pub min_age: Duration,
    /// How long a taken file is kept aside, in case its producer goes on writing to it.
    pub keep_for: Duration,
}

/// What programs add to the name of a file that they are still writing.
const UNFINISHED_ENDINGS: &[&str] = &[
    ".tmp",
    ".temp",
    ".part",
    ".partial",
    ".filepart",
    ".crdownload",
    ".opdownload",
    ".download",
    ".uploading",
    ".inprogress",
    "._copying_",
];
/// Editors' backups and swap files, and what Windows leaves beside a download.
const LITTER_ENDINGS: &[&str] = &["~", ".swp", ":zone.identifier"];
const LITTER_NAMES: &[&str] = &["thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r"];
/// Hidden files, and the lock files of Microsoft Office.
const SKIPPED_STARTS: &[&str] = &[".", "~$"];

impl FilePoller {
    /// Whether a file of this name is a document for this poller.
    pub fn takes(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        let is_skipped = SKIPPED_STARTS.iter().any(|start| lower.starts_with(start))
            || UNFINISHED_ENDINGS.iter().chain(LITTER_ENDINGS).any(|end| lower.ends_with(end))
            || LITTER_NAMES.contains(&lower.as_str());
        !is_skipped && self.file_name.as_ref().is_none_or(|patterns| patterns.is_match(name))
    }
}
