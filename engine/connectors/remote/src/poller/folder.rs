//! What a kind of remote poller implements.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::listing::Listing;

/// One folder on a server. The poller calls it on the `remote` threads, for up to 16 files at once.
///
/// Each call must bound its own waits, and may be dropped at any of them. None may repeat a request
/// that changes something: after a lost answer, the poller finds out what has happened. Names have no `/`.
pub trait RemoteFolder: Send + Sync + 'static {
    /// If so, a file is claimed by a rename before it is read.
    const CAN_RENAME: bool;

    /// The folder's URL, with a `/` at its end and without secrets. It is for people.
    fn url(&self) -> String;

    /// Tells this folder from every other, also after a restart.
    fn identity(&self) -> String {
        self.url()
    }

    /// Adds each regular file as the server names it, hidden ones too.
    fn list(&self, listing: &mut Listing) -> impl Future<Output = Result<(), RemoteError>> + Send;

    /// The file as `list` would show it now, or `None` if there is no regular file of that name.
    fn stat(
        &self,
        name: &str,
    ) -> impl Future<Output = Result<Option<RemoteFile>, RemoteError>> + Send;

    /// Sends the content, up to its end. If the file has a `tag`, it must be that version's.
    fn read(
        &self,
        file: &RemoteFile,
        chunks: &Chunks,
    ) -> impl Future<Output = Result<(), RemoteError>> + Send;

    /// Never replaces a file. [`RemoteErrorKind::Unsupported`] makes the poller take the file in place.
    fn rename(&self, from: &str, to: &str) -> impl Future<Output = Result<(), RemoteError>> + Send;

    /// If the file has a `tag`, asks the server to remove only that version.
    fn remove(&self, file: &RemoteFile) -> impl Future<Output = Result<(), RemoteError>> + Send;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteFile {
    pub name: String,
    pub size: u64,
    /// Milliseconds since the Unix epoch by the server's clock, or 0 if the server does not tell.
    pub modified: i64,
    /// What the server calls this content, such as an ETag.
    pub tag: Option<String>,
}

/// Takes a file's content to the shard.
pub struct Chunks(pub(super) async_channel::Sender<Bytes>);

impl Chunks {
    /// Waits while the shard is behind. A chunk should have at most 1 MiB.
    pub async fn send(&self, chunk: Bytes) {
        // The shard cancels the read when it stops listening.
        let _ = self.0.send(chunk).await;
    }
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct RemoteError {
    pub kind: RemoteErrorKind,
    /// What was tried, the cause and the remedy.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RemoteErrorKind {
    /// No connection, no login or no answer, so other files would fare no better. The request may
    /// have taken effect.
    Unavailable,
    /// The server has refused this for this file, and has changed nothing.
    Refused,
    /// The file is gone, or is no longer the version with that tag.
    Gone,
    /// The server cannot rename, or does not allow this account to.
    Unsupported,
}

impl RemoteError {
    pub fn new(kind: RemoteErrorKind, text: impl ToString) -> Self {
        Self { kind, text: text.to_string() }
    }
}
