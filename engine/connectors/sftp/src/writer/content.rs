//! Sends a document's content, and compares it with a file on the server.

use bytes::{Buf, Bytes};

use super::job::{Failure, Job, unless_refused};
use super::names::split;
use super::resume::Remark;
use crate::client::{Cause, Download, Opening, SftpError, Upload};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    Same,
    /// The file is the document's beginning.
    Beginning,
    /// It differs, is missing, or cannot be read.
    Unknown,
}

impl Job<'_, '_> {
    /// Makes the folders that the template names. The one in `url` must exist, since a mistyped one
    /// would take files that nobody collects.
    pub async fn create(&self, path: &str, opening: Opening) -> Result<Upload, SftpError> {
        match Upload::open(self.connection, path, opening).await {
            Err(error) if error.cause == Cause::Missing => {
                let base = &self.target.settings.server.url.folder;
                let Some(below) = split(path).0.strip_prefix(base) else { return Err(error) };
                self.connection.make_folders(base, below).await?;
                Upload::open(self.connection, path, opening).await
            }
            opened => opened,
        }
    }

    /// Leaves the file open. The remark is present if it is not synced.
    pub async fn send(&self, part: usize, upload: &mut Upload) -> Result<Option<Remark>, Failure> {
        let mut reader = self.attempt.shard.read(self.documents[part].contents.clone());
        while let Some(chunk) = reader.next().await? {
            upload.write(&chunk).await?;
        }
        Ok((!upload.sync().await?).then_some(Remark::NotSynced))
    }

    pub async fn compare(&self, part: usize, path: &str) -> Result<Likeness, Failure> {
        let size = self.documents[part].size();
        let opened = unless_refused(Download::open(self.connection, path, size).await)?;
        let Some(mut download) = opened else { return Ok(Likeness::Unknown) };
        let mut reader = self.attempt.shard.read(self.documents[part].contents.clone());
        let (mut ours, mut theirs, mut compared) = (Bytes::new(), Bytes::new(), 0);
        loop {
            if theirs.is_empty() {
                theirs = match unless_refused(download.next().await)? {
                    Some(Some(chunk)) => chunk,
                    Some(None) if compared == size => return Ok(Likeness::Same),
                    Some(None) => return Ok(Likeness::Beginning),
                    None => return Ok(Likeness::Unknown),
                };
            }
            if ours.is_empty() {
                let Some(chunk) = reader.next().await? else { return Ok(Likeness::Unknown) };
                ours = chunk;
            }
            let length = ours.len().min(theirs.len());
            if ours[..length] != theirs[..length] {
                return Ok(Likeness::Unknown);
            }
            ours.advance(length);
            theirs.advance(length);
            compared += length as u64;
        }
    }
}
