//! What a poller knows of its directory, and the blocking look that brings that up to date.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use crate::poller::settings::FilePoller;
use consign_config::{Config, SourceSettings};
use consign_hub::split::FullQueues;
use consign_model::SmolStr;

use super::claim::ClaimName;
use super::kept::Kept;
use super::partner_folders::PartnerFolders;
use super::progress;
use super::scan::{self, ListedFile, Listing, QuietTimes};
use crate::folder::{Directory, FileError, Folder, readable};

#[derive(Default)]
pub(super) struct Outbox {
    /// Of the directory that `kept` was found in.
    identity: Option<String>,
    /// A directory that vanishes after this is reported, and not created again.
    has_existed: bool,
    pub is_remote: bool,
    pub kept: Kept,
    watch: QuietTimes,
    pub partner_folders: PartnerFolders,
}

/// What one look goes by.
pub(super) struct Look {
    pub folder: Arc<Folder>,
    pub source: SmolStr,
    pub settings: Arc<FilePoller>,
    pub config: Arc<Config>,
    /// The folders that still have batches from an earlier look.
    pub busy: HashSet<PathBuf>,
    pub full_queues: FullQueues,
    pub now: Instant,
}

/// Each folder is named by its path below the outbox, which is empty for the outbox itself.
#[derive(Default)]
pub(super) struct Looked {
    pub folders: Vec<FolderContents>,
    /// What is known of these still holds. Any other folder that is not in `folders` has nothing.
    pub unlisted: HashSet<PathBuf>,
    pub faults: BTreeMap<PathBuf, FileError>,
}

pub(super) struct FolderContents {
    pub folder: PathBuf,
    /// `None` if it should be named for a partner, and is not.
    pub to: Option<SmolStr>,
    pub files: Vec<ListedFile>,
    /// Those of `files` that have stopped changing, in the order in which to take them.
    pub settled: Vec<ListedFile>,
    /// What a crash, a stop or a full queue has left, oldest file first: this source's claims, and
    /// those of sources that are no longer configured.
    pub claims: Vec<OldClaim>,
}

pub(super) struct OldClaim {
    pub name: ClaimName,
    pub files: Vec<ListedFile>,
    /// Its files have begun to be split, so they must not go whole if `to` has been changed since.
    pub is_split: bool,
}

impl Outbox {
    /// Creates the directory if it has never been there, and makes sure that it may be polled.
    fn open(&mut self, look: &Look) -> Result<Directory, FileError> {
        let Look { folder, config, .. } = look;
        if !folder.may_be_used() {
            folder.check_sharing()?;
        }
        // A shared one was there when its marker was written, whichever node polled it since.
        self.has_existed |= folder.is_in_cluster()
            && config.sources.get(&look.source).is_some_and(|it| it.node.is_none());
        let known = self.identity.take();
        let open = if self.has_existed { Folder::open } else { Folder::open_or_create };
        let directory = open(folder, &folder.path)?;
        self.has_existed = true;
        if known.as_ref() != Some(&directory.identity) {
            if let Some(danger) = config.danger_of_polling(&*look.settings) {
                return Err(FileError::new(
                    "directory_unsafe",
                    format!("{} {danger}", readable(&folder.path)),
                ));
            }
            self.partner_folders = PartnerFolders::default();
            self.kept = Kept::default();
            self.kept.find(&folder.path, Path::new(""), |owner| look.is_ours(owner))?;
        }
        self.is_remote = directory.is_remote;
        self.identity = Some(directory.identity.clone());
        Ok(directory)
    }

    /// For the start, after which producers expect their folders.
    pub fn prepare(&mut self, look: &Look) -> Result<(), FileError> {
        match look.settings.has_partner_folders {
            true => self.look(look).map(drop),
            false => self.open(look).map(drop),
        }
    }

    pub fn look(&mut self, look: &Look) -> Result<Looked, FileError> {
        let (directory, top) = (self.open(look)?, Path::new(""));
        if look.settings.has_partner_folders {
            let looked = self.partner_folders.look(look, &directory, &mut self.kept);
            self.is_remote |= self.partner_folders.has_remote;
            return looked;
        } else if look.busy.contains(top) {
            return Ok(Looked { unlisted: look.busy.clone(), ..Looked::default() });
        }
        let contents =
            look.contents(top, look.settings.polling.to.clone(), look.list(top)?, &mut self.watch)?;
        Ok(Looked { folders: vec![contents], ..Looked::default() })
    }
}

impl Look {
    /// What a source that is no longer configured has left would otherwise lie hidden for ever.
    pub fn is_ours(&self, owner: &str) -> bool {
        owner == self.source || !self.config.sources.contains_key(owner)
    }

    fn is_wanted(&self, name: &OsStr) -> bool {
        self.settings.takes_file(&readable(name))
    }

    pub fn list(&self, folder: &Path) -> Result<Listing, FileError> {
        scan::list(&self.folder.path_of(folder), |name| self.is_wanted(name))
    }

    pub fn contents(
        &self,
        folder: &Path,
        to: Option<SmolStr>,
        listing: Listing,
        watch: &mut QuietTimes,
    ) -> Result<FolderContents, FileError> {
        let settled = watch.settled(&listing.files, self.settings.polling.min_age, Instant::now());
        let mut claims = Vec::new();
        let names = listing.hidden.iter().filter_map(|name| ClaimName::parse(name));
        for name in names.filter(|name| self.is_ours(&name.source)) {
            let directory = self.folder.path_of(folder).join(&name.directory);
            if !directory.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                continue;
            }
            match scan::list(&directory, |file| name.source == self.source || self.is_wanted(file))
            {
                Err(error) if error.kind == io::ErrorKind::NotFound => {}
                listed => {
                    let Listing { files, hidden, .. } = listed?;
                    let is_split = hidden.iter().any(|name| progress::is_record(name));
                    claims.push(OldClaim { name, files, is_split });
                }
            }
        }
        claims.sort_by_key(|claim| claim.files.first().map(|file| file.version));
        Ok(FolderContents { folder: folder.to_owned(), to, files: listing.files, settled, claims })
    }
}
