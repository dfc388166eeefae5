//! Lists a directory, and finds the files in it that have stopped changing. It blocks.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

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

#[derive(Clone, Copy)]
struct Sighting {
    version: FileVersion,
    since: Instant,
    is_growing: bool,
    /// Files are taken in the order of this, and by age within it. It is the number of the listing
    /// that first showed the file as it is now, so that later arrivals cannot keep overtaking it.
    rank: u64,
}

/// Judges by our own clock alone: a file server's may be far off.
#[derive(Default)]
pub struct QuietTimes {
    sightings: HashMap<OsString, Sighting>,
    listings: u64,
    /// The newest of the files that the last listing was the first to show.
    newest_arrival: Option<Modified>,
}

impl QuietTimes {
    /// Takes a listing, and returns those of its files that may be taken now, in their order.
    pub fn settled(
        &mut self,
        listing: &[ListedFile],
        min_age: Duration,
        now: Instant,
    ) -> Vec<ListedFile> {
        let (before, newest_before) =
            (std::mem::take(&mut self.sightings), self.newest_arrival.take());
        self.listings += 1;
        let mut ranked = Vec::new();
        for found in listing {
            let version = found.version;
            let sighting = match before.get(&found.name) {
                Some(sighting) if sighting.version == version => *sighting,
                other => {
                    self.newest_arrival = self.newest_arrival.max(Some(version.modified));
                    // A listing can miss a file and see the one that was written just after it.
                    let was_missed = Some(version.modified) <= newest_before;
                    let is_growing = other.is_some_and(|it| it.version.inode == version.inode);
                    Sighting {
                        version,
                        since: now,
                        is_growing,
                        rank: self.listings - u64::from(was_missed),
                    }
                }
            };
            self.sightings.insert(found.name.clone(), sighting);
            ranked.push((sighting, found));
        }
        ranked.sort_by_key(|(sighting, _)| sighting.rank);
        let is_quiet = |sighting: &Sighting| now.duration_since(sighting.since) >= min_age;
        // A file that has just arrived is waited for, to keep the order. One that grows is not.
        let in_turn = ranked.into_iter().take_while(|(it, _)| is_quiet(it) || it.is_growing);
        in_turn.filter(|(sighting, _)| is_quiet(sighting)).map(|(_, found)| found.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Name, time of modification and size.
    type TestFile<'a> = (&'a str, i64, u64);

    fn settled(watch: &mut QuietTimes, now: Instant, listing: &[TestFile<'_>]) -> Vec<String> {
        let found = |&(name, modified, size): &TestFile<'_>| ListedFile {
            name: name.into(),
            version: FileVersion { modified: (modified, 0), size, inode: 0 },
        };
        let listing: Vec<_> = listing.iter().map(found).collect();
        let settled = watch.settled(&listing, Duration::from_secs(1), now);
        settled.into_iter().map(|it| it.name.into_string().unwrap()).collect()
    }

    #[test]
    fn files_settle_once_quiet_and_in_order_of_age() {
        let (mut watch, start) = (QuietTimes::default(), Instant::now());
        let scans: [(u64, &[TestFile<'_>], &[&str]); 5] = [
            (0, &[("growing", 0, 1), ("b", 2, 1)], &[]),
            (500, &[("growing", 0, 2), ("missed", 1, 1), ("b", 2, 1)], &[]),
            (1000, &[("growing", 0, 3), ("missed", 1, 1), ("b", 2, 1)], &[]),
            (1500, &[("growing", 0, 4), ("missed", 1, 1), ("b", 2, 1)], &["missed", "b"]),
            (2500, &[("growing", 0, 4)], &["growing"]),
        ];
        for (millis, listing, expected) in scans {
            let now = start + Duration::from_millis(millis);
            assert_eq!(settled(&mut watch, now, listing), expected, "at {millis} ms");
        }
    }

    #[test]
    fn old_files_that_keep_arriving_do_not_keep_overtaking_a_newer_one() {
        let (mut watch, start) = (QuietTimes::default(), Instant::now());
        let (mut listing, mut order) = (vec![("new", 100, 1)], Vec::new());
        for (second, arrival) in (0..).zip(["a", "b", "c", "d"]) {
            order = settled(&mut watch, start + Duration::from_secs(second), &listing);
            listing.insert(listing.len() - 1, (arrival, second as i64, 1));
        }
        assert_eq!(order, ["a", "new", "b"]);
    }
}
