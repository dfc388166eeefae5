//! Finds the files of a folder that have stopped changing.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

/// A file as a listing shows it.
pub trait Listed: Clone {
    type Name: Clone + Eq + Hash;
    /// Changes whenever the content does.
    type Version: Clone + PartialEq;

    fn name(&self) -> &Self::Name;

    fn version(&self) -> &Self::Version;

    /// Seconds and nanoseconds.
    fn modified(&self) -> (i64, i64);

    /// False if it is known to have replaced the `earlier` file of its name.
    fn is_same_file(&self, _earlier: &Self::Version) -> bool {
        true
    }

    /// Whether it is ahead of the others, however late it was first seen.
    fn goes_first(&self) -> bool {
        false
    }
}

struct Sighting<V> {
    version: V,
    since: Instant,
    is_growing: bool,
    /// Files are taken in the order of this, and by age within it. It is the number of the listing
    /// that first showed the file as it is now, so that later arrivals cannot keep overtaking it.
    rank: u64,
}

/// Judges by our own clock alone: a file server's may be far off.
pub struct QuietTimes<F: Listed> {
    sightings: HashMap<F::Name, Sighting<F::Version>>,
    listings: u64,
    /// The newest of the files that the last listing was the first to show.
    newest_arrival: Option<(i64, i64)>,
}

impl<F: Listed> Default for QuietTimes<F> {
    fn default() -> Self {
        Self { sightings: HashMap::new(), listings: 0, newest_arrival: None }
    }
}

impl<F: Listed> QuietTimes<F> {
    /// Takes a listing, and returns those of its files that may be taken now, in their order.
    pub fn settled(&mut self, listing: &[F], min_age: Duration, now: Instant) -> Vec<F> {
        let (mut before, newest_before) =
            (std::mem::take(&mut self.sightings), self.newest_arrival.take());
        self.listings += 1;
        let mut ranked = Vec::new();
        for found in listing {
            let sighting = match before.remove(found.name()) {
                Some(sighting) if sighting.version == *found.version() => sighting,
                other => {
                    self.newest_arrival = self.newest_arrival.max(Some(found.modified()));
                    // A listing can miss a file and see the one that was written just after it.
                    let was_missed = Some(found.modified()) <= newest_before;
                    Sighting {
                        version: found.version().clone(),
                        since: now,
                        is_growing: other.is_some_and(|it| found.is_same_file(&it.version)),
                        rank: self.listings - u64::from(was_missed),
                    }
                }
            };
            let is_quiet = now.duration_since(sighting.since) >= min_age;
            // A file that has just arrived is waited for, to keep the order. One that grows is not.
            if is_quiet || !sighting.is_growing {
                ranked.push(((!found.goes_first(), sighting.rank), is_quiet.then_some(found)));
            }
            self.sightings.insert(found.name().clone(), sighting);
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map_while(|(_, quiet)| quiet.cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Name, time of modification and size.
    type TestFile = (&'static str, i64, u64);

    impl Listed for TestFile {
        type Name = &'static str;
        type Version = TestFile;

        fn name(&self) -> &&'static str {
            &self.0
        }

        fn version(&self) -> &TestFile {
            self
        }

        fn modified(&self) -> (i64, i64) {
            (self.1, 0)
        }
    }

    fn settled(
        watch: &mut QuietTimes<TestFile>,
        now: Instant,
        listing: &[TestFile],
    ) -> Vec<&'static str> {
        watch.settled(listing, Duration::from_secs(1), now).into_iter().map(|it| it.0).collect()
    }

    #[test]
    fn files_settle_once_quiet_and_in_order_of_age() {
        let (mut watch, start) = (QuietTimes::default(), Instant::now());
        let scans: [(u64, &[TestFile], &[&str]); 5] = [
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
