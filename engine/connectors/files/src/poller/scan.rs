//! Lists a directory. It blocks.

use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use consign_connector::polling::{self, Listed};
use consign_reactor::pool;

use crate::folder::FileError;

/// Seconds and nanoseconds.
pub type Modified = (i64, i64);

/// Changes whenever the content does. Sorts oldest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileVersion {
    pub modified: Modified,
    pub size: u64,
    inode: u64,
}

impl FileVersion {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self { modified, size: metadata.len(), inode: metadata.ino() }
    }

    pub fn still_fits(self, path: &Path) -> bool {
        path.symlink_metadata().is_ok_and(|metadata| Self::of(&metadata) == self)
    }
}

#[derive(Debug, Clone)]
pub struct ListedFile {
    pub name: OsString,
    pub version: FileVersion,
}

#[derive(Default)]
pub struct Listing {
    /// Oldest first.
    pub files: Vec<ListedFile>,
    /// The names that start with a dot.
    pub hidden: Vec<OsString>,
    /// The subdirectories that are not hidden.
    pub directories: Vec<OsString>,
}

/// The files are the regular ones that `is_wanted` accepts. Links are not followed: whoever can
/// write here must not be able to send any file that the hub can read.
pub fn list(directory: &Path, is_wanted: impl Fn(&OsStr) -> bool) -> Result<Listing, FileError> {
    let mut listing = Listing::default();
    for entry in fs::read_dir(directory).map_err(FileError::of("list", directory))? {
        pool::note_progress();
        let entry = entry.map_err(FileError::of("list", directory))?;
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(b".") {
            listing.hidden.push(name);
        } else if entry.file_type().is_ok_and(|it| it.is_dir()) {
            listing.directories.push(name);
        } else if is_wanted(&name) {
            match entry.metadata() {
                Ok(metadata) if metadata.is_file() => {
                    listing.files.push(ListedFile { name, version: FileVersion::of(&metadata) });
                }
                // The directory may be read but not entered, so none of its files can be taken.
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                    return Err(FileError::of("list", directory)(error));
                }
                _ => {}
            }
        }
    }
    listing
        .files
        .sort_unstable_by(|a, b| (a.version.modified, &a.name).cmp(&(b.version.modified, &b.name)));
    Ok(listing)
}

impl Listed for ListedFile {
    type Name = OsString;
    type Version = FileVersion;

    fn name(&self) -> &OsString {
        &self.name
    }

    fn version(&self) -> &FileVersion {
        &self.version
    }

    fn modified(&self) -> Modified {
        self.version.modified
    }

    fn is_same_file(&self, earlier: &FileVersion) -> bool {
        self.version.inode == earlier.inode
    }
}

pub type QuietTimes = polling::QuietTimes<ListedFile>;
