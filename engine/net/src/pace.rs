//! A time-out that a peer extends by making progress.
//!
//! Time is counted in short steps, each at its planned length. So a process that was stopped, or a
//! machine that was suspended, does not blame the peer for the time it was away.

use std::cell::Cell;
use std::time::{Duration, Instant};

use consign_reactor::sleep;
use futures_lite::future::or;

use crate::wait::{LAST_LOOK, STEPS};

/// A time-out can come late by one step.
const STEP_MAX: Duration = Duration::from_secs(1);

/// Waiting spends the peer's time, and bytes earn it back, up to `limit`.
pub(crate) struct Pace {
    limit: Duration,
    bytes_per_second: u32,
    left: Cell<Duration>,
}

impl Pace {
    pub fn new(limit: Duration, bytes_per_second: u32) -> Self {
        Self { limit, bytes_per_second: bytes_per_second.max(1), left: Cell::new(limit) }
    }

    pub fn earn(&self, bytes: usize) {
        self.add(Duration::from_secs(bytes as u64) / self.bytes_per_second);
    }

    /// `None` if the peer runs out of time before `work` is done.
    pub async fn watch<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let expiry = async {
            self.run_out().await;
            None
        };
        or(async { Some(work.await) }, expiry).await
    }

    fn add(&self, time: Duration) {
        self.left.set(self.left.get().saturating_add(time).min(self.limit));
    }

    async fn run_out(&self) {
        loop {
            while !self.left.get().is_zero() {
                let planned = (self.limit / STEPS).clamp(LAST_LOOK, STEP_MAX).min(self.left.get());
                self.left.set(self.left.get() - planned);
                let _step = Step { pace: self, planned, started: Instant::now() };
                sleep(planned).await;
            }
            sleep(LAST_LOOK).await;
            match self.left.get().checked_sub(LAST_LOOK) {
                Some(left) => self.left.set(left),
                None => return,
            }
        }
    }
}

/// Time that is paid in advance. What is unused when the wait ends is given back.
struct Step<'a> {
    pace: &'a Pace,
    planned: Duration,
    started: Instant,
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.pace.add(self.planned.saturating_sub(self.started.elapsed()));
    }
}
