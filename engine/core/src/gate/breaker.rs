//! Notices that a partner is down, so that one delivery probes it rather than the whole backlog.

use std::time::Duration;

use consign_model::Time;

use crate::shard_message::Reachability;
use crate::{QueuePosition, RetryPolicy};

/// So many different deliveries must fail in a row. Fewer could be bad documents.
const FAILURES_TO_TRIP: usize = 5;
const PROBE_INTERVAL_MIN: Duration = Duration::from_secs(1);
const PROBE_INTERVAL_MAX: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Breaker {
    failures: Vec<QueuePosition>,
    pub down_since: Option<Time>,
    /// The one delivery that keeps retrying while the others wait.
    pub retrier: Option<QueuePosition>,
    /// When another delivery probes at no cost, since the retrier's attempts can be an hour apart.
    pub next_probe: Time,
    pub last_probed: Option<QueuePosition>,
}

impl Breaker {
    pub fn observe(
        &mut self,
        position: QueuePosition,
        reach: Reachability,
        retry: &RetryPolicy,
        now: Time,
    ) {
        match reach {
            Reachability::Unknown => {}
            Reachability::Up => *self = Breaker::default(),
            Reachability::Down => {
                if self.down_since.is_none() && !self.failures.contains(&position) {
                    self.failures.push(position);
                }
                if self.failures.len() >= FAILURES_TO_TRIP && self.down_since.is_none() {
                    self.down_since = Some(now);
                    self.retrier = Some(position);
                }
                self.next_probe =
                    now + retry.interval.clamp(PROBE_INTERVAL_MIN, PROBE_INTERVAL_MAX);
            }
        }
    }

    pub fn forget(&mut self, position: QueuePosition) {
        self.retrier.take_if(|retrier| *retrier == position);
    }

    /// The clock may have been set back since `next_probe` was chosen.
    pub fn is_probe_due(&self, now: Time) -> bool {
        now >= self.next_probe || self.next_probe.since(now) > PROBE_INTERVAL_MAX
    }
}
