//! Judges whether a file that has stopped changing is whole. It blocks.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use consign_edi::Scanner;
use consign_reactor::pool;
use rustix::fs::OFlags;

use super::open_files::OpenFiles;
use crate::folder::FileError;

/// Most files that are not EDI show so in their first bytes.
const FIRST_READ_BYTES: u64 = 8 << 10;
const READ_BYTES: u64 = 256 << 10;

/// Why a file is not taken.
#[derive(Debug, Clone)]
pub enum Obstacle {
    Empty,
    /// With the tag of the closing segment that it lacks.
    Incomplete(&'static str),
    /// With its folder below the outbox, which is empty for the outbox itself.
    NoPartner(PathBuf),
    Open,
    /// With the name of the source whose claim it is in.
    Orphaned(String),
    Unreadable(FileError),
}

/// Someone may have put a link or a pipe in the file's place.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    File::options().read(true).custom_flags(flags).open(path)
}

/// A file that is gone has no obstacle: whoever goes on to take it finds that out.
pub fn obstacle(path: &Path, open_files: &mut OpenFiles) -> Option<Obstacle> {
    pool::note_progress();
    let inspected = open(path).and_then(|file| match open_files.is_written(&file) {
        true => Ok(Some(Obstacle::Open)),
        false => Ok(missing_trailer(&file)?.map(Obstacle::Incomplete)),
    });
    inspected.unwrap_or_else(|error| match error.kind() {
        io::ErrorKind::NotFound => None,
        // Another program has a lease on it, as a file server on this machine has for its clients.
        io::ErrorKind::WouldBlock | io::ErrorKind::ResourceBusy => Some(Obstacle::Open),
        _ => Some(Obstacle::Unreadable(FileError::of("read", path)(error))),
    })
}

fn missing_trailer(file: &File) -> io::Result<Option<&'static str>> {
    let (mut scanner, mut wanted) = (Scanner::default(), FIRST_READ_BYTES);
    let mut chunk = Vec::with_capacity(FIRST_READ_BYTES as usize);
    loop {
        chunk.clear();
        let count = file.take(wanted).read_to_end(&mut chunk)?;
        scanner.push(&chunk);
        if scanner.has_given_up() || (count as u64) < wanted {
            return Ok(scanner.missing_trailer());
        }
        wanted = READ_BYTES;
        pool::note_progress();
    }
}
