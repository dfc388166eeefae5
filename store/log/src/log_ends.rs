//! Remembers, outside the logs, how far each has come.
//!
//! A log that has lost its end looks like one that ended there. So the file `log-N.ends` has a line
//! for each shard, and recovery and `verify` refuse a log that stops short of it.
//!
//! It only ever names what is durable already, so any version of it that a crash leaves is true.
//! That is why it is overwritten in place and synced only at a start and a stop: it costs the
//! commits nothing, and needs no space on a full disk. A torn one fails its checksum and is ignored.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::{LogEnd, Manifest};

pub fn log_ends_path(data: &Path, manifest: &Manifest) -> PathBuf {
    data.join(manifest.log_directory()).with_extension("ends")
}

/// Of one length for any ends, so that overwriting leaves nothing behind.
fn encode(manifest: &Manifest, ends: &[LogEnd]) -> String {
    let line = |end: &LogEnd| format!("{:010} {:020}\n", end.segment, end.sequence);
    let lines: String = ends.iter().map(line).collect();
    // With the epoch in it, a file from a copy that was rewritten on its own does not pass.
    let checksum = blake3::hash(format!("{}\n{lines}", manifest.epoch).as_bytes());
    format!("{lines}{checksum}\n")
}

fn decode(manifest: &Manifest, text: &str) -> Option<Vec<LogEnd>> {
    let end = |line: &str| {
        let (segment, sequence) = line.split_once(' ')?;
        Some(LogEnd { segment: segment.parse().ok()?, sequence: sequence.parse().ok()? })
    };
    let ends: Vec<_> = text.lines().take(manifest.shards).map(end).collect::<Option<_>>()?;
    (ends.len() == manifest.shards && encode(manifest, &ends) == text).then_some(ends)
}

/// One for each shard. `None` if the file is missing or torn.
pub fn read_log_ends(data: &Path, manifest: &Manifest) -> io::Result<Option<Vec<LogEnd>>> {
    match fs::read(log_ends_path(data, manifest)) {
        Ok(bytes) => Ok(decode(manifest, &String::from_utf8_lossy(&bytes))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Blocks until they are durable.
pub fn write_log_ends(data: &Path, manifest: &Manifest, ends: &[LogEnd]) -> io::Result<()> {
    let (file, text) = (open(data, manifest)?, encode(manifest, ends));
    file.write_all_at(text.as_bytes(), 0)?;
    file.set_len(text.len() as u64)?;
    file.sync_all()?;
    consign_durable::sync(data)
}

/// Without a sync, so they outlast the process but perhaps not a power cut.
pub fn overwrite_log_ends(data: &Path, manifest: &Manifest, ends: &[LogEnd]) -> io::Result<()> {
    open(data, manifest)?.write_all_at(encode(manifest, ends).as_bytes(), 0)
}

fn open(data: &Path, manifest: &Manifest) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600).open(log_ends_path(data, manifest))
}
