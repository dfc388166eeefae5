//! How many deliveries a queue makes at once, where its target does not say.
//!
//! No fixed number suits both a slow partner and a local folder at thousands of files a second. So
//! the limit rises while it is needed and attempts are quick, and falls back when they are not.

use std::time::Duration;

use consign_model::Time;

use crate::shard_message::Reachability;

pub const AUTOMATIC_CONCURRENCY_MIN: u32 = 16;
const AUTOMATIC_CONCURRENCY_MAX: u32 = 1024;
/// An attempt that ends within this time shows that the other side copes.
const QUICK: Duration = Duration::from_millis(250);
/// After so long without the end of an attempt, what earlier ones showed no longer counts.
const MEMORY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct AutomaticConcurrency {
    /// Above the least.
    gained: u32,
    last_end: Time,
}

impl AutomaticConcurrency {
    pub fn limit(&self, now: Time) -> u32 {
        let gained = if now.since(self.last_end) > MEMORY { 0 } else { self.gained };
        AUTOMATIC_CONCURRENCY_MIN + gained
    }

    /// One of `running` attempts has ended. A round of quick ones doubles the limit.
    pub fn observe(&mut self, reach: Reachability, took: Duration, running: u32, now: Time) {
        let limit = self.limit(now);
        let limit = match reach {
            Reachability::Down => 0,
            Reachability::Up if took > QUICK => limit - 1,
            Reachability::Up if running >= limit / 2 => limit + 1,
            Reachability::Up | Reachability::Unknown => limit,
        };
        self.gained =
            limit.min(AUTOMATIC_CONCURRENCY_MAX).saturating_sub(AUTOMATIC_CONCURRENCY_MIN);
        self.last_end = now;
    }
}
