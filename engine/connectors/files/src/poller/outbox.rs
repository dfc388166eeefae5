//! What a poller knows of its directory, and the blocking look that brings that up to date.

use std::ffi::OsStr;
use std::io;
use std::time::Instant;

use crate::poller::settings::FilePoller;
use consign_config::{Config, SourceSettings};

use super::claim::ClaimName;
use super::kept::Kept;
use super::scan::{self, ListedFile, QuietTimes};
use crate::folder::{FileError, Folder, readable};

#[derive(Default)]
pub struct Outbox {
    /// Of the directory that `kept` was found in.
    identity: Option<String>,
    /// A directory that vanishes after this is reported, and not created again.
    has_existed: bool,
    pub is_remote: bool,
    pub kept: Kept,
    watch: QuietTimes,
}

pub struct OutboxContents {
    pub files: Vec<ListedFile>,
    /// Those of `files` that have stopped changing, in the order in which to take them.
    pub settled: Vec<ListedFile>,
    /// What a crash or a stop has left, oldest file first: this source's claims, and those of
    /// sources that are no longer configured.
    pub claims: Vec<(ClaimName, Vec<ListedFile>)>,
}

impl Outbox {
    /// Creates the directory if it has never been there, and makes sure that it may be polled.
    pub fn open(
        &mut self,
        folder: &Folder,
        source: &str,
        settings: &FilePoller,
        config: &Config,
    ) -> Result<(), FileError> {
        if !folder.may_be_used() {
            folder.check_sharing()?;
        }
        // A shared one was there when its marker was written, whichever node polled it since.
        self.has_existed |= folder.is_in_cluster()
            && config.sources.get(source).is_some_and(|it| it.node.is_none());
        let known = self.identity.take();
        let open = if self.has_existed { Folder::open } else { Folder::open_or_create };
        let directory = open(folder, &folder.path)?;
        self.has_existed = true;
        self.is_remote = directory.is_remote;
        if known.as_ref() != Some(&directory.identity) {
            if let Some(danger) = config.danger_of_polling(settings) {
                return Err(FileError::new(
                    "directory_unsafe",
                    format!("{} {danger}", readable(&folder.path)),
                ));
            }
            self.kept = Kept::find(&folder.path, |name| is_ours(name, source, config))?;
        }
        self.identity = Some(directory.identity);
        Ok(())
    }

    pub fn look(
        &mut self,
        folder: &Folder,
        source: &str,
        settings: &FilePoller,
        config: &Config,
    ) -> Result<OutboxContents, FileError> {
        self.open(folder, source, settings, config)?;
        let is_wanted = |name: &OsStr| settings.takes_file(&readable(name));
        let listing = scan::list(&folder.path, is_wanted)?;
        let settled = self.watch.settled(&listing.files, settings.min_age, Instant::now());
        let mut claims = Vec::new();
        let names = listing.hidden.iter().filter_map(|name| ClaimName::parse(name));
        for name in names.filter(|name| is_ours(&name.source, source, config)) {
            let directory = folder.path.join(&name.directory);
            if !directory.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                continue;
            }
            match scan::list(&directory, |file| name.source == source || is_wanted(file)) {
                Err(error) if error.kind == io::ErrorKind::NotFound => {}
                listed => claims.push((name, listed?.files)),
            }
        }
        claims.sort_by_key(|(_, files)| files.first().map(|file| file.version));
        Ok(OutboxContents { files: listing.files, settled, claims })
    }
}

/// What a source that is no longer configured has left would otherwise lie hidden for ever.
fn is_ours(owner: &str, source: &str, config: &Config) -> bool {
    owner == source || !config.sources.contains_key(owner)
}
