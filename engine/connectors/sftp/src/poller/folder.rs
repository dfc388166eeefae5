//! A folder of an SFTP server, as the shared poller uses it.

use std::sync::Arc;

use consign_connector_remote::poller::{
    Chunks, Listing, RemoteError, RemoteErrorKind, RemoteFile, RemoteFolder,
};
use consign_hub::TransferMetrics;
use russh_sftp::protocol::FileAttributes;

use super::SftpPoller;
use crate::client::{Cause, Download, Pool, SftpError, join};

/// A server that never ends its listing must not keep the poller for ever.
const LISTED_ENTRIES_MAX: usize = 1_000_000;

pub struct SftpFolder {
    pool: Arc<Pool>,
    folder: String,
    url: String,
    may_rename: bool,
}

impl SftpFolder {
    pub fn new(settings: &SftpPoller, metrics: TransferMetrics) -> Self {
        let server = &settings.server;
        let folder = server.url.folder.clone();
        let home = if folder.starts_with('/') { "" } else { "/~/" };
        let url =
            format!("sftp://{}@{}{home}{}", server.url.user, server.name(), join(&folder, ""));
        Self { pool: Pool::new(server, metrics), folder, url, may_rename: settings.rename }
    }

    fn path(&self, name: &str) -> String {
        join(&self.folder, name)
    }
}

impl RemoteFolder for SftpFolder {
    const CAN_RENAME: bool = true;

    fn url(&self) -> String {
        self.url.clone()
    }

    async fn list(&self, listing: &mut Listing) -> Result<(), RemoteError> {
        let session = self.pool.session().await?;
        let mut pages = session.list(&self.folder).await?;
        let mut entries = 0;
        while entries < LISTED_ENTRIES_MAX
            && let Some(page) = pages.next().await?
        {
            entries += page.len();
            let files = page.into_iter().filter_map(|it| regular_file(it.filename, &it.attrs));
            files.for_each(|file| listing.add(file));
        }
        Ok(())
    }

    async fn stat(&self, name: &str) -> Result<Option<RemoteFile>, RemoteError> {
        let found = self.pool.session().await?.lstat(&self.path(name)).await?;
        Ok(found.and_then(|found| regular_file(name.to_owned(), &found)))
    }

    async fn read(&self, file: &RemoteFile, chunks: &Chunks) -> Result<(), RemoteError> {
        let session = self.pool.session().await?;
        let opened = Download::open(&session, &self.path(&file.name), file.size).await;
        let mut download = opened.map_err(|error| explain(error, &file.name))?;
        while let Some(chunk) = download.next().await? {
            chunks.send(chunk).await;
        }
        Ok(())
    }

    async fn rename(&self, from: &str, to: &str) -> Result<(), RemoteError> {
        if !self.may_rename {
            return Err(RemoteError::new(RemoteErrorKind::Unsupported, "`rename` is off"));
        }
        let session = self.pool.session().await?;
        let (from_path, to_path) = (self.path(from), self.path(to));
        // Some servers let a rename replace a file. A claim's hidden name is new, so it needs no look.
        if !to.starts_with('.') && session.lstat(&to_path).await?.is_some() {
            return Err(RemoteError::new(RemoteErrorKind::Refused, format!("{to_path} exists")));
        }
        session.rename(&from_path, &to_path).await.map_err(|error| match error.cause {
            Cause::Denied => RemoteError::new(RemoteErrorKind::Unsupported, error),
            Cause::Failed => {
                let text = format!("{error}. If it cannot rename at all, set `rename = false`");
                RemoteError::new(RemoteErrorKind::Refused, text)
            }
            _ => explain(error, from),
        })
    }

    async fn remove(&self, file: &RemoteFile) -> Result<(), RemoteError> {
        self.pool.session().await?.remove(&self.path(&file.name)).await?;
        Ok(())
    }
}

/// A link is left alone, since it could lead out of the folder. Some servers name no type at all.
fn regular_file(name: String, attributes: &FileAttributes) -> Option<RemoteFile> {
    const TYPE_BITS: u32 = 0o170_000;
    const REGULAR: u32 = 0o100_000;
    let is_regular = matches!(attributes.permissions.unwrap_or(0) & TYPE_BITS, 0 | REGULAR);
    let modified = i64::from(attributes.mtime.unwrap_or(0)) * 1000;
    is_regular.then(|| RemoteFile { name, size: attributes.len(), modified, tag: None })
}

/// The library replaces the bytes of a name that is not UTF-8, so the server then knows no such file.
fn explain(error: SftpError, name: &str) -> RemoteError {
    if error.cause == Cause::Missing && name.contains(char::REPLACEMENT_CHARACTER) {
        let text = format!("the name of {name} is not UTF-8; have the file renamed");
        return RemoteError::new(RemoteErrorKind::Refused, text);
    }
    error.into()
}

impl From<SftpError> for RemoteError {
    fn from(error: SftpError) -> Self {
        let kind = match error.cause {
            Cause::Missing => RemoteErrorKind::Gone,
            Cause::Denied | Cause::Failed => RemoteErrorKind::Refused,
            _ => RemoteErrorKind::Unavailable,
        };
        RemoteError::new(kind, error)
    }
}
