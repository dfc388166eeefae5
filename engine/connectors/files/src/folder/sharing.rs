//! Shows that a node of a cluster has the same folder as the others. The hub has the rule.

use std::io::ErrorKind;
use std::path::Path;

use consign_hub::{MarkedFolder, SharingError};
use consign_reactor::pool;

use super::{FileError, Folder};

impl Folder {
    /// Other nodes may be at work in it, also on what this one has begun.
    pub fn is_in_cluster(&self) -> bool {
        self.hub.cluster().is_some()
    }

    /// Whether it is known, without I/O, that this hub may work in it.
    pub fn may_be_used(&self) -> bool {
        self.hub.may_use_folder(self.role, &self.service, &self.path)
    }

    /// Finds out whether this hub may work in it, and keeps its marker in place. It blocks.
    pub fn check_sharing(&self) -> Result<(), FileError> {
        self.hub.check_shared_folder(self.role, &self.service, &self.path, self)
    }

    /// The look that each node takes every few seconds. It blocks.
    ///
    /// The hub shows why a folder is not shared. One that cannot be registered fails in its work.
    pub fn check_on_node(&self) -> Result<(), FileError> {
        match self.check_sharing() {
            Err(error) if error.is_unshared() => Ok(()),
            _ => self.check(),
        }
    }
}

impl MarkedFolder for Folder {
    type Error = FileError;

    fn new_token(&self) -> String {
        consign_connector::random_token()
    }

    fn has_marker(&self, name: &str) -> Result<bool, FileError> {
        match self.open(&self.path) {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(false),
            directory => Ok(directory?.inode_of(Path::new(name))?.is_some()),
        }
    }

    fn write_marker(&self, name: &str, may_create_folder: bool) -> Result<(), FileError> {
        let open = if may_create_folder { Folder::open_or_create } else { Folder::open };
        let directory = open(self, &self.path)?;
        directory.create_file(Path::new(name))?;
        directory.sync().inspect_err(|_| self.remove_marker(name))
    }

    fn remove_marker(&self, name: &str) {
        let _ = std::fs::remove_file(self.path.join(name));
    }

    fn wait_for_store<T>(&self, call: impl FnOnce() -> T) -> T {
        pool::unwatched(call)
    }
}

const NOT_SHARED: &str = "directory_not_shared";

impl FileError {
    fn is_unshared(&self) -> bool {
        self.code() == NOT_SHARED
    }
}

impl From<SharingError> for FileError {
    fn from(error: SharingError) -> Self {
        let code = match error {
            SharingError::NotShared { .. } | SharingError::TiedElsewhere(_) => NOT_SHARED,
            SharingError::Control(_) => "storage_failed",
        };
        FileError::new(code, error.to_string())
    }
}
