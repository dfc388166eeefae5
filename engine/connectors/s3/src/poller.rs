//! The S3 poller: the shared poller, on a prefix of a bucket.

use std::rc::Rc;
use std::time::Duration;

use consign_connector::{Shard, SourceConnector};
use consign_connector_remote::poller::{
    Chunks, Listing, RemoteError, RemoteErrorKind, RemoteFile, RemoteFolder, RemotePoller,
};
use consign_hub::ServiceRole;
use consign_model::SmolStr;

use crate::client::{Cause, Client, S3Error};
use crate::settings::S3Poller;

/// S3's limit.
const PAGE_KEYS_MAX: u32 = 1000;
/// A store that never ends its listing must not keep the poller for ever.
const PAGES_MAX: usize = 1000;

pub struct S3PollerSource(RemotePoller);

impl SourceConnector for S3PollerSource {
    const TYPE: &'static str = "s3-poller";
    type Settings = S3Poller;

    async fn start(shard: Rc<Shard>, name: SmolStr, settings: &S3Poller) -> Result<Self, String> {
        let metrics = shard.hub().metrics().transfers(ServiceRole::Source, &name);
        let prefix = Prefix(Client::new(&settings.store, metrics));
        Ok(Self(RemotePoller::start(shard, name, &settings.polling, prefix)))
    }

    async fn stop(self, grace: Duration) {
        self.0.stop(grace).await;
    }
}

struct Prefix(Client);

impl RemoteFolder for Prefix {
    const CAN_RENAME: bool = false;

    fn url(&self) -> String {
        self.0.store.url.url_of(&self.0.store.url.prefix)
    }

    fn identity(&self) -> String {
        format!("{}/{}", self.0.bucket_url, self.0.store.url.prefix)
    }

    async fn list(&self, listing: &mut Listing) -> Result<(), RemoteError> {
        let mut token = None;
        for _ in 0..PAGES_MAX {
            let page = self.0.list("", PAGE_KEYS_MAX, token.as_deref()).await?;
            for file in page.files {
                listing.add(file);
            }
            token = page.next;
            if token.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// A `HEAD` would cut the time to whole seconds. No key that begins with the name sorts before it.
    async fn stat(&self, name: &str) -> Result<Option<RemoteFile>, RemoteError> {
        Ok(self.0.list(name, 1, None).await?.files.into_iter().find(|file| file.name == name))
    }

    async fn read(&self, file: &RemoteFile, chunks: &Chunks) -> Result<(), RemoteError> {
        Ok(self.0.get(&self.0.store.url.key(&file.name), file.tag.as_deref(), chunks).await?)
    }

    async fn rename(&self, _from: &str, _to: &str) -> Result<(), RemoteError> {
        Err(RemoteError::new(RemoteErrorKind::Unsupported, "S3 cannot rename"))
    }

    async fn remove(&self, file: &RemoteFile) -> Result<(), RemoteError> {
        Ok(self.0.delete(&self.0.store.url.key(&file.name), file.tag.as_deref()).await?)
    }
}

impl From<S3Error> for RemoteError {
    fn from(error: S3Error) -> Self {
        let kind = match &error.cause {
            cause if cause.is_refused_login() || cause.may_pass_soon() => {
                RemoteErrorKind::Unavailable
            }
            Cause::Answer { status, code, .. } => match (status.as_u16(), code.as_str()) {
                (_, "NoSuchKey") | (409 | 412, _) => RemoteErrorKind::Gone,
                (400 | 403 | 405, _) => RemoteErrorKind::Refused,
                _ => RemoteErrorKind::Unavailable,
            },
            _ => RemoteErrorKind::Unavailable,
        };
        RemoteError::new(kind, error)
    }
}
