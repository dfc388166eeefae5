//! Opens a folder's directories, unless the share that should hold them is not mounted. It blocks.

use std::fs::File;
use std::io;
use std::path::Path;

use consign_reactor::pool;
use rustix::fs::{OFlags, Statx};

use super::mounts::{self, FileSystem, MountTable};
use super::{Directory, FileError, Folder, directory, lock, readable};

/// While a directory is still on this mount, the mount table need not be read again.
pub(super) struct CheckedMount {
    key: (u64, u32, u32),
    system: FileSystem,
}

impl Folder {
    /// `path` is the folder or a directory within it. The error's kind is `NotFound` only if the
    /// directory is really gone, and not merely unmounted.
    pub fn open(&self, path: &Path) -> Result<Directory, FileError> {
        self.open_as(path, OFlags::RDONLY)
    }

    pub fn open_or_create(&self, path: &Path) -> Result<Directory, FileError> {
        match self.open(path) {
            Err(error) if error.kind == io::ErrorKind::NotFound => {
                let creating = lock(&self.creating);
                directory::create_all(path)?;
                drop(creating);
                self.open(path)
            }
            opened => opened,
        }
    }

    /// Succeeds if the folder is there or may be created.
    pub fn check(&self) -> Result<(), FileError> {
        match self.open_as(&self.path, OFlags::PATH) {
            Err(error) if error.kind != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    fn open_as(&self, path: &Path, access: OFlags) -> Result<Directory, FileError> {
        match directory::open(path, access) {
            Ok((file, status)) => {
                let system = self.file_system_of(&file, &status)?;
                Ok(Directory::new(file, path, &status, &system))
            }
            Err(error) => {
                if error.kind() == io::ErrorKind::NotFound {
                    self.check_mount()?;
                }
                Err(FileError::of("list", path)(error))
            }
        }
    }

    fn file_system_of(&self, file: &File, status: &Statx) -> Result<FileSystem, FileError> {
        let key = (status.stx_mnt_id, status.stx_dev_major, status.stx_dev_minor);
        if let Some(checked) = lock(&self.checked_mount).as_ref().filter(|it| it.key == key) {
            return Ok(checked.system.clone());
        }
        let table = self.check_mount()?;
        let kind = rustix::fs::fstatfs(file).map_err(FileError::of("examine", &self.path))?.f_type;
        let source = table.source_of(status.stx_mnt_id).to_owned();
        let system = FileSystem { kind: kind as u32, source };
        *lock(&self.checked_mount) = Some(CheckedMount { key, system: system.clone() });
        Ok(system)
    }

    /// Fails if the folder's share is not mounted, and otherwise remembers where it is.
    fn check_mount(&self) -> Result<MountTable, FileError> {
        *lock(&self.checked_mount) = None;
        // This comes first, since it is what makes an automounter mount the share.
        let nearest = self
            .path
            .ancestors()
            .find_map(|path| Some((path, directory::open(path, OFlags::PATH).ok()?.1.stx_mnt_id)));
        let table = MountTable::read().map_err(|error| {
            FileError::new(
                "file_operation_failed",
                format!("cannot read /proc/self/mountinfo: {error}; mount /proc"),
            )
        })?;
        let Some((nearest, mount_id)) = nearest else { return Ok(table) };

        let data = self.hub.directory();
        let not_stored = |error| {
            FileError::new("storage_failed", format!("cannot keep track of mounts: {error}"))
        };
        let expected =
            pool::unwatched(|| self.hub.expected_mount(&self.path)).map_err(not_stored)?;
        if let Some(point) = expected.as_ref().filter(|point| !table.is_mounted(point)) {
            return Err(FileError::unmounted(point.clone(), &self.service));
        }
        let real = nearest.canonicalize().map_err(FileError::of("examine", nearest))?;
        let real = real.join(self.path.strip_prefix(nearest).unwrap_or(Path::new("")));
        let is_missing = |share: &Path| real.starts_with(share) && !table.is_mounted(share);
        if let Some(share) = mounts::declared_shares().into_iter().find(|it| is_missing(it)) {
            return Err(FileError::new(
                "share_not_mounted",
                format!(
                    "{} is not mounted; mount it, or if it is gone for good, remove it from /etc/fstab",
                    readable(share)
                ),
            ));
        }

        // The mount that holds the data directory cannot be missing while the hub runs.
        let real_data = data.canonicalize().map_err(FileError::of("examine", data))?;
        let point = table.point_of(mount_id).filter(|point| !real_data.starts_with(point));
        if point != expected.as_deref() {
            pool::unwatched(|| self.hub.set_expected_mount(&self.path, point))
                .map_err(not_stored)?;
        }
        Ok(table)
    }
}
