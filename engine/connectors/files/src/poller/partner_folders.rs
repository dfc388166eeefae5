//! `directory = "outbox/{to}"`: finds and creates the partners' folders, and lists those that may
//! have work. All of this blocks.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use consign_config::Config;
use consign_model::SmolStr;
use consign_reactor::pool;

use super::idle::IdleWatch;
use super::kept::Kept;
use super::outbox::{Look, Looked};
use super::scan::{Listing, QuietTimes};
use crate::folder::{Directory, FileError, readable};

/// The root of a file system has it, and only root may read it.
const LOST_AND_FOUND: &str = "lost+found";

#[derive(Default)]
pub(super) struct PartnerFolders {
    /// The one that the folders were matched with.
    config: Option<Arc<Config>>,
    /// The outbox itself.
    top: PartnerFolder,
    below: BTreeMap<PathBuf, PartnerFolder>,
    /// Some folder is a share that is mounted there.
    pub has_remote: bool,
}

#[derive(Default)]
struct PartnerFolder {
    partner: Option<SmolStr>,
    /// It is no partner's, and another source takes its files.
    is_left_alone: bool,
    /// The inode of the directory whose kept files have been found.
    inode: Option<u64>,
    idle: IdleWatch,
    quiet_times: QuietTimes,
}

impl PartnerFolder {
    fn match_with(&mut self, name: &Path, look: &Look) {
        self.partner = look.config.partner_by_folder(&readable(name)).map(|it| it.name.clone());
        let path = look.folder.path.join(name);
        let mut others = look.config.sources.values().filter(|source| source.name != look.source);
        let is_polled = others.any(|source| {
            let is_tree_here = source.settings.has_partner_folders() && name.as_os_str().is_empty();
            source.settings.directory() == Some(&path) && !is_tree_here
        });
        self.is_left_alone = self.partner.is_none() && (is_polled || name == LOST_AND_FOUND);
        self.idle = IdleWatch::default();
    }

    fn note(&mut self, name: &Path, listing: Listing, look: &Look, looked: &mut Looked) {
        match look.contents(name, self.partner.clone(), listing, &mut self.quiet_times) {
            Ok(contents) if contents.files.is_empty() && contents.claims.is_empty() => {
                self.idle.note_empty(look.now);
            }
            Ok(contents) => looked.folders.push(contents),
            Err(error) => drop(looked.faults.insert(name.to_owned(), error)),
        }
    }
}

impl PartnerFolders {
    pub fn partner_of(&self, folder: &Path) -> Option<SmolStr> {
        self.below.get(folder)?.partner.clone()
    }

    /// A folder that fails is noted in the result, and holds up no other.
    pub fn look(
        &mut self,
        look: &Look,
        top: &Directory,
        kept: &mut Kept,
    ) -> Result<Looked, FileError> {
        let mut looked = Looked::default();
        if self.config.as_ref().is_none_or(|known| !Arc::ptr_eq(known, &look.config)) {
            self.top.match_with(Path::new(""), look);
            self.below.iter_mut().for_each(|(name, folder)| folder.match_with(name, look));
            self.config = Some(look.config.clone());
        }
        if !self.top.idle.is_idle(top.version_of(Path::new("."))?, look.now) {
            let mut listing = look.list(Path::new(""))?;
            self.follow(&listing, look, top, &mut looked)?;
            if self.top.is_left_alone {
                listing = Listing::default();
            }
            self.top.note(Path::new(""), listing, look, &mut looked);
            if !looked.faults.is_empty() {
                self.top.idle = IdleWatch::default();
            }
        }
        for (name, folder) in self.below.iter_mut().filter(|(_, it)| !it.is_left_alone) {
            let must_wait =
                folder.partner.as_ref().is_some_and(|it| look.full_queues.must_wait(it));
            if must_wait || look.busy.contains(name) {
                looked.unlisted.insert(name.clone());
                continue;
            }
            pool::note_progress();
            let listed = top.version_of(name).and_then(|version| {
                // A link in its place is not followed. The next listing of the outbox reports it.
                if !version.is_directory || folder.idle.is_idle(version, look.now) {
                    return Ok(None);
                }
                if folder.inode != Some(version.inode) {
                    self.has_remote |= look.folder.open(&top.path.join(name))?.is_remote;
                    kept.find(&top.path, name, |owner| look.is_ours(owner))?;
                    folder.inode = Some(version.inode);
                }
                look.list(name).map(Some)
            });
            match listed {
                Ok(Some(listing)) => folder.note(name, listing, look, &mut looked),
                Err(error) if error.kind != ErrorKind::NotFound => {
                    looked.faults.insert(name.clone(), error);
                }
                _ => {}
            }
        }
        Ok(looked)
    }

    /// Takes up the folders that the outbox has, and creates those that partners lack.
    fn follow(
        &mut self,
        listing: &Listing,
        look: &Look,
        top: &Directory,
        looked: &mut Looked,
    ) -> Result<(), FileError> {
        let mut before = std::mem::take(&mut self.below);
        let mut add = |below: &mut BTreeMap<_, _>, name: PathBuf| {
            let folder = before.remove(&name).unwrap_or_else(|| {
                let mut folder = PartnerFolder::default();
                folder.match_with(&name, look);
                folder
            });
            below.insert(name, folder);
        };
        listing.directories.iter().for_each(|name| add(&mut self.below, name.into()));
        let served: HashSet<_> = self.below.values().filter_map(|it| it.partner.clone()).collect();
        let mut has_created = false;
        for name in look.config.partners.keys().filter(|name| !served.contains(*name)) {
            pool::note_progress();
            let name = PathBuf::from(name.as_str());
            match top.create_directory(&name) {
                Ok(()) => {
                    add(&mut self.below, name);
                    has_created = true;
                }
                Err(error) if error.kind != ErrorKind::AlreadyExists => {
                    looked.faults.insert(name, error);
                }
                Err(_) if top.version_of(&name).is_ok_and(|it| it.is_directory) => {}
                Err(_) => {
                    let text = format!(
                        "{} is a file or a link, and links are not followed; remove it, and the \
                         partner's folder is created",
                        readable(top.path.join(&name))
                    );
                    looked.faults.insert(name, FileError::new("file_in_the_way", text));
                }
            }
        }
        if has_created { top.sync() } else { Ok(()) }
    }
}
