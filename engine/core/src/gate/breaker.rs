//! Notices that a partner is down, so that one delivery probes it rather than the whole backlog.

use std::time::Duration;

use consign_log::Time;

use crate::note::Reach;
use crate::{Place, RetryPolicy};

/// So many different deliveries must fail in a row. Fewer could be bad documents.
const FAILURES_TO_TRIP: usize = 5;
const PROBE_INTERVAL_MIN: Duration = Duration::from_secs(1);
const PROBE_INTERVAL_MAX: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Breaker {
    failures: Vec<Place>,
    pub down_since: Option<Time>,
    /// The one delivery that goes on with its own retries.
    pub scout: Option<Place>,
    /// When to try another at no cost, since the scout's retries can be an hour apart.
    pub next_probe: Time,
    pub last_probed: Option<Place>,
}

impl Breaker {
    pub fn observe(&mut self, place: Place, reach: Reach, retry: &RetryPolicy, now: Time) {
        match reach {
            Reach::Unknown => {}
            Reach::Up => *self = Breaker::default(),
            Reach::Down => {
                if self.down_since.is_none() && !self.failures.contains(&place) {
                    self.failures.push(place);
                }
                if self.failures.len() >= FAILURES_TO_TRIP && self.down_since.is_none() {
                    (self.down_since, self.scout) = (Some(now), Some(place));
                }
                self.next_probe =
                    now + retry.interval.clamp(PROBE_INTERVAL_MIN, PROBE_INTERVAL_MAX);
            }
        }
    }

    pub fn forget(&mut self, place: Place) {
        self.scout.take_if(|scout| *scout == place);
    }

    /// The clock may have been set back since `next_probe` was chosen.
    pub fn is_probe_due(&self, now: Time) -> bool {
        now >= self.next_probe || self.next_probe.since(now) > PROBE_INTERVAL_MAX
    }
}
