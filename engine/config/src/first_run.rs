//! The configuration that a new data directory starts with.

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use consign_cms::KeyKind;

use crate::{durable, keys};

/// The configuration's name in the data directory.
pub const FILE_NAME: &str = "consign.toml";
const TEMPLATE: &str = include_str!("first_run.toml");

/// Writes a commented `consign.toml` and a new station key into `directory`, unless it has a
/// configuration already. Returns the files that it wrote.
pub fn first_run(directory: &Path, api_listen: SocketAddr) -> io::Result<Vec<PathBuf>> {
    let path = directory.join(FILE_NAME);
    if path.symlink_metadata().is_ok() {
        return Ok(Vec::new());
    }
    durable::create_directory(directory)?;

    // A key that is already there may be one that partners know, so it is never replaced.
    let file = |stem: &str, extension: &str| directory.join(format!("{stem}.{extension}"));
    let mut stem = "hub".to_owned();
    let mut number = 1;
    while file(&stem, "crt").exists() || file(&stem, "key").exists() {
        number += 1;
        stem = format!("hub-{number}");
    }
    let identity = keys::generate("HUB", keys::VALIDITY_DAYS_DEFAULT, KeyKind::default());
    keys::save(&identity.map_err(io::Error::other)?, &file(&stem, "crt"), &file(&stem, "key"))?;

    // Last, so that a configuration on disk always has its key. It may come to hold passwords.
    let text = TEMPLATE.replace("\"hub.", &format!("\"{stem}."));
    let text = text.replace("127.0.0.1:4081", &api_listen.to_string());
    durable::create(&path, text.as_bytes(), durable::OWNER_ONLY)?;
    Ok(vec![path, file(&stem, "crt"), file(&stem, "key")])
}
