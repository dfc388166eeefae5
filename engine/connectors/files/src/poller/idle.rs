//! Spares the listing of a directory that was empty and has not changed since.
//!
//! Its own times show a change at the cost of one call, and unlike inotify they also show what another
//! machine does. A share may cache them or not keep them, so every directory is still listed now and then.

use std::time::{Duration, Instant};

use crate::folder::EntryVersion;

/// A change within the same tick of the file system's clock leaves the times as they are. FAT's tick is 2 s.
const UNCHANGED_MIN: Duration = Duration::from_secs(3);
const LISTING_INTERVAL_MAX: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct IdleWatch {
    /// With the time at which it was first seen.
    version: Option<(EntryVersion, Instant)>,
    idle_until: Option<Instant>,
}

impl IdleWatch {
    /// Whether the listing can be spared.
    pub fn is_idle(&mut self, version: EntryVersion, now: Instant) -> bool {
        if self.version.is_none_or(|(known, _)| known != version) {
            *self = IdleWatch { version: Some((version, now)), idle_until: None };
        }
        self.idle_until.is_some_and(|until| now < until)
    }

    /// A listing that began at `now` has found nothing to do.
    pub fn note_empty(&mut self, now: Instant) {
        if self.version.is_some_and(|(_, since)| now.duration_since(since) >= UNCHANGED_MIN) {
            self.idle_until = Some(now + LISTING_INTERVAL_MAX);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_directory_is_listed_after_a_change_and_now_and_then_without_one() {
        let (mut watch, start) = (IdleWatch::default(), Instant::now());
        let is_listed = |&second: &u64| {
            let now = start + Duration::from_secs(second);
            let version =
                EntryVersion { modified: (i64::from(second >= 65), 0), ..EntryVersion::default() };
            let is_listed = !watch.is_idle(version, now);
            if is_listed {
                watch.note_empty(now);
            }
            is_listed
        };
        let listed: Vec<_> = (0..80).filter(is_listed).collect();
        assert_eq!(listed, [0, 1, 2, 3, 33, 63, 65, 66, 67, 68]);
    }
}
