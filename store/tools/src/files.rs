//! The tools' calls to the file system, with errors that name the path.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::ToolError;
use crate::error::failed;

pub fn create_directory(path: &Path) -> Result<(), ToolError> {
    consign_durable::create_directory(path, 0o700).map_err(failed("create", path))
}

pub fn sync(path: &Path) -> Result<(), ToolError> {
    consign_durable::sync(path).map_err(failed("sync", path))
}

/// Creates the file if need be, and keeps what it holds.
pub fn open_to_write(path: &Path) -> Result<File, ToolError> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600).open(path).map_err(failed("write", path))
}

pub fn write(path: &Path, content: &[u8]) -> Result<(), ToolError> {
    path.parent().map_or(Ok(()), create_directory)?;
    consign_durable::replace_file(path, content).map_err(failed("write", path))
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), ToolError> {
    let text =
        serde_json::to_vec_pretty(value).map_err(|error| failed("write", path)(error.into()));
    write(path, &text?)
}

pub fn read(path: &Path) -> Result<Vec<u8>, ToolError> {
    fs::read(path).map_err(failed("read", path))
}

/// The names in a directory, in order. A missing directory has none.
pub fn names(directory: &Path) -> Result<Vec<String>, ToolError> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(failed("list", directory))?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>().map_err(failed("list", directory))?;
    names.sort_unstable();
    Ok(names)
}

/// Removes a file or a whole directory, if it is there.
pub fn remove(path: &Path) -> Result<(), ToolError> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(failed("remove", path)),
    }
}
