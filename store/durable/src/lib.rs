//! Small files and directories that outlast a power cut. Everything here blocks until it is durable.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

pub const OWNER_ONLY: u32 = 0o600;
pub const WORLD_READABLE: u32 = 0o644;

/// Fails if the file exists. A crash leaves all of the content, or no file.
pub fn create_file(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let temporary = temporary_beside(path, content)?;
    temporary.as_file().set_permissions(Permissions::from_mode(mode))?;
    temporary.as_file().sync_all()?;
    temporary.persist_noclobber(path)?;
    sync(parent(path))
}

/// A crash leaves the old content or the new. A file that exists keeps its mode, its owner, and any
/// symbolic link to it. A new one is for its owner only.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = match path.canonicalize() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => path.to_owned(),
        real => real?,
    };
    stage_file(&path, content, &path)?;
    sync(parent(&path))
}

/// Writes what is to replace `path` as `staged`, in the same directory, with the mode and owner
/// that [`replace_file`] would give it. The name is durable once the caller syncs the directory.
pub fn stage_file(path: &Path, content: &[u8], staged: &Path) -> io::Result<()> {
    let temporary = temporary_beside(path, content)?;
    if let Ok(old) = path.metadata() {
        // Only root may give a file away. Anyone else keeps at least the group, if they are in it.
        let _ = fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(temporary.as_file(), None, Some(old.gid())));
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.as_file().sync_all()?;
    temporary.persist(staged)?;
    Ok(())
}

/// Creates what is missing of the path.
pub fn create_directory(path: &Path, mode: u32) -> io::Result<()> {
    let is_missing = |path: &&Path| !path.as_os_str().is_empty() && !path.is_dir();
    let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
    DirBuilder::new().recursive(true).mode(mode).create(path)?;
    missing.into_iter().try_for_each(|created| sync(parent(created)))
}

/// For a directory, this makes the names in it durable.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_beside(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut temporary = NamedTempFile::new_in(parent(path))?;
    temporary.write_all(content)?;
    Ok(temporary)
}
