//! Requests about names: looking, listing, renaming and removing.

use std::sync::Arc;

use russh_sftp::client::error::Error;
use russh_sftp::protocol::{File, FileAttributes, StatusCode};

use super::transfer::OpenFile;
use super::{Cause, Connection, SftpError};

/// The path of `name` in `folder`, which is empty for the user's home.
pub fn join(folder: &str, name: &str) -> String {
    match folder {
        "" | "/" => format!("{folder}{name}"),
        _ => format!("{folder}/{name}"),
    }
}

/// Takes the server's "end of file" for an answer.
pub(super) fn unless_at_end<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::Status(status)) if status.status_code == StatusCode::Eof => Ok(None),
        result => result.map(Some),
    }
}

fn unless_missing<T>(result: Result<T, SftpError>) -> Result<Option<T>, SftpError> {
    match result {
        Err(error) if error.cause == Cause::Missing => Ok(None),
        result => result.map(Some),
    }
}

impl Connection {
    /// Follows a link. `None` if there is no such file.
    pub async fn stat(&self, path: &str) -> Result<Option<FileAttributes>, SftpError> {
        let answer = self.ask(self.sftp.stat(path), || format!("look at {path}")).await;
        unless_missing(answer.map(|it| it.attrs))
    }

    /// Does not follow a link, unless the server knows no other way.
    pub async fn lstat(&self, path: &str) -> Result<Option<FileAttributes>, SftpError> {
        match self.ask(self.sftp.lstat(path), || format!("look at {path}")).await {
            Err(error) if error.cause == Cause::Denied => self.stat(path).await,
            answer => unless_missing(answer.map(|it| it.attrs)),
        }
    }

    pub async fn set_modified(&self, path: &str, seconds: u32) -> Result<(), SftpError> {
        let times =
            FileAttributes { atime: Some(seconds), mtime: Some(seconds), ..Default::default() };
        self.ask(self.sftp.setstat(path, times), || format!("set the time of {path}"))
            .await
            .map(drop)
    }

    /// By the protocol it fails if `to` exists. Some servers replace that file all the same.
    pub async fn rename(&self, from: &str, to: &str) -> Result<(), SftpError> {
        self.ask(self.sftp.rename(from, to), || format!("rename {from} to {to}")).await.map(drop)
    }

    /// Returns whether there was such a file.
    pub async fn remove(&self, path: &str) -> Result<bool, SftpError> {
        let answer = self.ask(self.sftp.remove(path), || format!("remove {path}")).await;
        Ok(unless_missing(answer)?.is_some())
    }

    /// Makes the folders of the path `below` within `base`, as far as they are missing.
    pub async fn make_folders(&self, base: &str, below: &str) -> Result<(), SftpError> {
        let mut path = base.to_owned();
        for name in below.split('/').filter(|name| !name.is_empty()) {
            path = join(&path, name);
            let request = self.sftp.mkdir(&path, FileAttributes::empty());
            let made = self.ask(request, || format!("make the folder {path}")).await;
            // It may have been there before, or another transfer may just have made it.
            if made.is_err() && self.stat(&path).await?.is_none() {
                return made.map(drop);
            }
        }
        Ok(())
    }

    pub async fn list(self: &Arc<Self>, folder: &str) -> Result<Listing, SftpError> {
        let folder = if folder.is_empty() { "." } else { folder };
        let opened = self.ask(self.sftp.opendir(folder), || format!("list {folder}")).await?;
        Ok(Listing(OpenFile::new(self, folder, opened.handle)))
    }
}

pub struct Listing(OpenFile);

impl Listing {
    /// The next entries. Their names are the server's word, and may hold anything.
    pub async fn next(&mut self) -> Result<Option<Vec<File>>, SftpError> {
        let OpenFile { connection, path, handle, .. } = &self.0;
        let request = async { unless_at_end(connection.sftp.readdir(handle).await) };
        let page = connection.ask(request, || format!("list {path}")).await?;
        Ok(page.map(|page| page.files).filter(|files| !files.is_empty()))
    }
}
