//! Keeps strangers from filling the disk with their refusals.

use std::cell::Cell;
use std::time::{Duration, Instant};

const BURST_MAX: u32 = 200;
const REFILL_INTERVAL: Duration = Duration::from_secs(10);

/// A token bucket for the records of requests whose sender has proved nothing.
pub struct Allowance {
    left: Cell<u32>,
    refilled_at: Cell<Instant>,
    unrecorded: Cell<u64>,
}

impl Allowance {
    pub fn new(now: Instant) -> Self {
        Self { left: Cell::new(BURST_MAX), refilled_at: Cell::new(now), unrecorded: Cell::new(0) }
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    /// `None` if this request is only to be counted. Otherwise, how many were since the last record.
    pub fn take(&self, now: Instant) -> Option<u64> {
        let earned =
            now.duration_since(self.refilled_at.get()).div_duration_f64(REFILL_INTERVAL) as u32;
        self.refilled_at.set(self.refilled_at.get() + REFILL_INTERVAL * earned);
        let Some(left) = self.left.get().saturating_add(earned).min(BURST_MAX).checked_sub(1)
        else {
            self.unrecorded.set(self.unrecorded.get() + 1);
            return None;
        };
        self.left.set(left);
        Some(self.unrecorded.take())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_and_the_count_comes_with_the_next_record() {
        let start = Instant::now();
        let allowance = Allowance::new(start);
        let recorded = |at| (0..1000).filter_map(|_| allowance.take(at)).collect::<Vec<_>>();
        assert_eq!(recorded(start), [0; 200]);
        assert_eq!(recorded(start + Duration::from_secs(25)), [800, 0]);
        assert_eq!(recorded(start + Duration::from_secs(86_400)).len(), 200);
    }
}
