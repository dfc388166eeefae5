//! A rate limit that allows a burst.

use std::time::{Duration, Instant};

pub struct TokenBucket {
    capacity: u32,
    refill_interval: Duration,
    left: u32,
    refilled_at: Instant,
}

impl TokenBucket {
    /// It starts full, and gains one token for each `refill_interval`.
    pub fn new(capacity: u32, refill_interval: Duration, now: Instant) -> Self {
        Self { capacity, refill_interval, left: capacity, refilled_at: now }
    }

    /// Takes all or none.
    pub fn take(&mut self, tokens: u32, now: Instant) -> bool {
        let elapsed = now.duration_since(self.refilled_at);
        let earned = elapsed.div_duration_f64(self.refill_interval) as u32;
        self.refilled_at += self.refill_interval * earned;
        self.put(earned);
        let Some(left) = self.left.checked_sub(tokens) else { return false };
        self.left = left;
        true
    }

    pub fn put(&mut self, tokens: u32) {
        self.left = self.left.saturating_add(tokens).min(self.capacity);
    }
}
