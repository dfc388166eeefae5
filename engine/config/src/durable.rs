//! Writes a file so that a crash leaves the old content or the new, never a part.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

pub(crate) const OWNER_ONLY: u32 = 0o600;
pub(crate) const WORLD_READABLE: u32 = 0o644;

/// Fails if the file exists.
pub(crate) fn create(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let write = || {
        let path = std::path::absolute(path)?;
        let temporary = temporary_beside(&path, content)?;
        temporary.as_file().set_permissions(Permissions::from_mode(mode))?;
        temporary.as_file().sync_all()?;
        temporary.persist_noclobber(&path)?;
        File::open(directory(&path))?.sync_all()
    };
    write().map_err(|error| naming(path, &error))
}

/// Keeps the file's mode and owner, and a symbolic link to it.
pub(crate) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let write = || {
        let path = path.canonicalize()?;
        let old = path.metadata()?;
        let temporary = temporary_beside(&path, content)?;
        // Only root may give a file away. Anyone else keeps at least the group, if they are in it.
        let _ = fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(temporary.as_file(), None, Some(old.gid())));
        temporary.as_file().set_permissions(old.permissions())?;
        temporary.as_file().sync_all()?;
        temporary.persist(&path)?;
        File::open(directory(&path))?.sync_all()
    };
    write().map_err(|error| naming(path, &error))
}

pub(crate) fn create_directory(path: &Path) -> io::Result<()> {
    let create = || {
        std::fs::create_dir_all(path)?;
        File::open(directory(&path.canonicalize()?))?.sync_all()
    };
    if path.is_dir() { Ok(()) } else { create().map_err(|error| naming(path, &error)) }
}

fn directory(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

fn temporary_beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut temporary = NamedTempFile::new_in(directory(path))?;
    temporary.write_all(content)?;
    Ok(temporary)
}

fn naming(path: &Path, error: &io::Error) -> io::Error {
    let remedy = match error.kind() {
        io::ErrorKind::AlreadyExists => "move it away or choose another name",
        _ => "check that its directory exists, is writable and has room",
    };
    io::Error::new(error.kind(), format!("cannot write {}: {error}; {remedy}", path.display()))
}
