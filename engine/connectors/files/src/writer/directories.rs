//! The directories of one batch, each opened once and synced once. All of this blocks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::folder::{Directory, FileError, Folder};

pub struct Directories<'a> {
    folder: &'a Folder,
    opened: HashMap<PathBuf, Result<Rc<Directory>, FileError>>,
    synced: HashMap<PathBuf, Result<(), FileError>>,
}

/// A file's directory and its name in there.
pub fn split(file: &Path) -> (&Path, &Path) {
    (file.parent().unwrap_or(file), Path::new(file.file_name().unwrap_or_default()))
}

impl<'a> Directories<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, opened: HashMap::new(), synced: HashMap::new() }
    }

    /// `open` is [`Folder::open`] or [`Folder::open_or_create`].
    pub fn get(
        &mut self,
        path: &Path,
        open: fn(&Folder, &Path) -> Result<Directory, FileError>,
    ) -> Result<Rc<Directory>, FileError> {
        consign_reactor::pool::note_progress();
        let entry = self.opened.entry(path.to_owned());
        entry.or_insert_with(|| open(self.folder, path).map(Rc::new)).clone()
    }

    /// All of a batch's names must be in place before the first call.
    pub fn sync(&mut self, directory: &Directory) -> Result<(), FileError> {
        consign_reactor::pool::note_progress();
        self.synced.entry(directory.path.clone()).or_insert_with(|| directory.sync()).clone()
    }
}
