//! Calls a [`RemoteFolder`] from the shard. A stop ends every call at once, but for removals.

use std::sync::Arc;
use std::time::Duration;

use async_channel::Receiver;
use bytes::Bytes;
use consign_config::Polling;
use consign_reactor::sleep;
use futures_lite::future::or;

use super::folder::{Chunks, RemoteError, RemoteErrorKind, RemoteFile, RemoteFolder};
use super::listing::Listing;
use super::take::Declined;
use crate::{Task, spawn};

/// Of one file, between the server and the shard.
const QUEUED_CHUNKS_MAX: usize = 4;
/// A stop waits this long for the removal of files that the hub has.
const REMOVAL_GRACE: Duration = Duration::from_secs(1);

pub(super) struct Server<F> {
    folder: Arc<F>,
    stop: Receiver<()>,
    pub url: String,
    pub identity: String,
}

/// Dropping it cancels the read.
pub(super) struct Reading {
    chunks: Receiver<Bytes>,
    task: Task<Result<(), RemoteError>>,
}

impl<F: RemoteFolder> Server<F> {
    pub fn new(folder: F, stop: Receiver<()>) -> Self {
        Self { url: folder.url(), identity: folder.identity(), folder: Arc::new(folder), stop }
    }

    async fn until_stop<T>(
        &self,
        call: impl Future<Output = Result<T, RemoteError>>,
    ) -> Result<T, Declined> {
        let stopped = async {
            let _ = self.stop.recv().await;
            Err(Declined::Stopped)
        };
        or(stopped, async { Ok(call.await?) }).await
    }

    /// See [`Listing::finish`].
    pub async fn list(&self, settings: Arc<Polling>) -> Result<(Vec<RemoteFile>, bool), Declined> {
        let folder = self.folder.clone();
        let list = async move {
            let mut listing = Listing::new(settings);
            let listed = folder.list(&mut listing).await;
            listed.map_err(|error| RemoteError { kind: RemoteErrorKind::Unavailable, ..error })?;
            Ok(listing.finish())
        };
        self.until_stop(spawn(list)).await
    }

    pub async fn stat(&self, name: &str) -> Result<Option<RemoteFile>, Declined> {
        let (folder, name) = (self.folder.clone(), name.to_owned());
        self.until_stop(spawn(async move { folder.stat(&name).await })).await
    }

    /// False if the server cannot rename.
    pub async fn rename(&self, from: &str, to: &str) -> Result<bool, Declined> {
        let (folder, from, to) = (self.folder.clone(), from.to_owned(), to.to_owned());
        let rename = async move {
            match folder.rename(&from, &to).await {
                Err(error) if error.kind == RemoteErrorKind::Unsupported => Ok(false),
                renamed => renamed.map(|()| true),
            }
        };
        self.until_stop(spawn(rename)).await
    }

    pub fn read(&self, file: &RemoteFile) -> Reading {
        let (folder, file) = (self.folder.clone(), file.clone());
        let (sender, chunks) = async_channel::bounded(QUEUED_CHUNKS_MAX);
        Reading { chunks, task: spawn(async move { folder.read(&file, &Chunks(sender)).await }) }
    }

    /// Must not be called again after `None` or an error.
    pub async fn next_chunk(&self, reading: &mut Reading) -> Result<Option<Bytes>, Declined> {
        let next = async {
            match reading.chunks.recv().await {
                Ok(chunk) => Ok(Some(chunk)),
                Err(_) => (&mut reading.task).await.map(|()| None),
            }
        };
        self.until_stop(next).await
    }

    /// Succeeds also if the file is gone, or has changed and so is left for the next look.
    pub async fn remove_if_unchanged(&self, file: &RemoteFile) -> Result<(), Declined> {
        let (folder, file) = (self.folder.clone(), file.clone());
        let remove = spawn(async move {
            match folder.stat(&file.name).await? {
                Some(found) if found == file => folder.remove(&file).await,
                _ => Ok(()),
            }
        });
        let stopped = async {
            let _ = self.stop.recv().await;
            sleep(REMOVAL_GRACE).await;
            Err(Declined::Stopped)
        };
        match or(async { Ok(remove.await?) }, stopped).await {
            Err(Declined::Changed) => Ok(()),
            removed => removed,
        }
    }
}
