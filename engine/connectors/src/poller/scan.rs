//! Finds the files in a directory that have stopped changing. It blocks.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::files::FileError;

/// However short the interval, a file must have been left alone for this long.
pub const QUIET_TIME: Duration = Duration::from_secs(1);
const UNFINISHED_ENDINGS: [&[u8]; 2] = [b".tmp", b".part"];

/// Changes whenever the content does. Sorts oldest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    modified: (i64, i64),
    size: u64,
    inode: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = (metadata.mtime(), metadata.mtime_nsec());
        Self { modified, size: metadata.len(), inode: metadata.ino() }
    }

    pub fn size(self) -> u64 {
        self.size
    }
}

#[derive(Debug, Clone)]
pub struct Found {
    pub name: OsString,
    pub stamp: Stamp,
}

/// The regular files that `wanted` accepts, oldest first. Links are not followed: whoever can
/// write here must not be able to send any file that the hub can read.
pub fn list(directory: &Path, wanted: impl Fn(&OsStr) -> bool) -> Result<Vec<Found>, FileError> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory).map_err(FileError::of("list", directory))? {
        let entry = entry.map_err(FileError::of("list", directory))?;
        let name = entry.file_name();
        if wanted(&name)
            && let Ok(metadata) = entry.metadata()
            && metadata.is_file()
        {
            found.push(Found { name, stamp: Stamp::of(&metadata) });
        }
    }
    found.sort_unstable_by(|a, b| (a.stamp.modified, &a.name).cmp(&(b.stamp.modified, &b.name)));
    Ok(found)
}

pub fn is_finished_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes().to_ascii_lowercase();
    !name.starts_with(b".") && !UNFINISHED_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

struct Sighting {
    stamp: Stamp,
    since: Instant,
    has_changed: bool,
}

/// Judges by our own clock alone: a file server's may be far off.
#[derive(Default)]
pub struct Watch(HashMap<OsString, Sighting>);

impl Watch {
    /// Takes a listing, and returns those of its files that may be taken now, oldest first.
    pub fn settled(&mut self, listing: Vec<Found>, now: Instant) -> Vec<Found> {
        let mut before = std::mem::take(&mut self.0);
        let (mut settled, mut held_back) = (Vec::new(), false);
        for found in listing {
            let sighting = match before.remove(&found.name) {
                Some(sighting) if sighting.stamp == found.stamp => sighting,
                other => Sighting { stamp: found.stamp, since: now, has_changed: other.is_some() },
            };
            let is_quiet = now.duration_since(sighting.since) >= QUIET_TIME;
            // A listing can miss a file and see the one written just after it. That one waits.
            held_back |= !is_quiet && !sighting.has_changed;
            if is_quiet && !held_back {
                settled.push(found.clone());
            }
            self.0.insert(found.name, sighting);
        }
        settled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_and_unfinished_names_are_skipped_in_any_case() {
        for name in [".a", "a.tmp", "a.edi.TMP", "a.Part"] {
            assert!(!is_finished_name(name.as_ref()), "{name}");
        }
        for name in ["a", "tmp", "a.tmp.edi", "depart"] {
            assert!(is_finished_name(name.as_ref()), "{name}");
        }
    }

    #[test]
    fn files_settle_once_quiet_and_in_order_of_age() {
        let (mut watch, start) = (Watch::default(), Instant::now());
        type Listing<'a> = &'a [(&'a str, u64)];
        let scans: [(u64, Listing, &[&str]); 5] = [
            (0, &[("b", 1), ("growing", 1)], &[]),
            (500, &[("b", 1), ("growing", 2)], &[]),
            (1000, &[("missed", 1), ("b", 1), ("growing", 3)], &[]),
            (2000, &[("growing", 4), ("missed", 1), ("b", 1)], &["missed", "b"]),
            (3000, &[("growing", 4)], &["growing"]),
        ];
        for (millis, listing, expected) in scans {
            let found = |&(name, size): &(&str, u64)| Found {
                name: name.into(),
                stamp: Stamp { modified: (0, 0), size, inode: 0 },
            };
            let now = start + Duration::from_millis(millis);
            let settled = watch.settled(listing.iter().map(found).collect(), now);
            let names: Vec<_> = settled.iter().map(|it| it.name.to_str().unwrap()).collect();
            assert_eq!(names, expected, "at {millis} ms");
        }
    }
}
