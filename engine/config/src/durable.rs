//! Durable writes whose errors name the file and the remedy.

use std::io;
use std::path::Path;

pub(crate) use consign_durable::{OWNER_ONLY, WORLD_READABLE};

/// Fails if the file exists.
pub(crate) fn create(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    consign_durable::create_file(path, content, mode).map_err(|error| naming(path, &error))
}

pub(crate) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    consign_durable::replace_file(path, content).map_err(|error| naming(path, &error))
}

pub(crate) fn create_directory(path: &Path) -> io::Result<()> {
    consign_durable::create_directory(path, 0o777).map_err(|error| naming(path, &error))
}

pub(crate) fn naming(path: &Path, error: &io::Error) -> io::Error {
    let remedy = match error.kind() {
        io::ErrorKind::AlreadyExists => "move it away or choose another name",
        _ => "check that its directory exists, is writable and has room",
    };
    io::Error::new(error.kind(), format!("cannot write {}: {error}; {remedy}", path.display()))
}
