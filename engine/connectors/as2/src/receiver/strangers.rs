//! Keeps strangers from filling the disk with their refusals.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use consign_hub::TokenBucket;

const BURST_MAX: u32 = 200;
const REFILL_INTERVAL: Duration = Duration::from_secs(10);
/// A record counts once more for each so many bytes of headers.
const HEADER_BYTES_PER_RECORD: u64 = 4 << 10;

/// Limits the records of requests whose sender has proved nothing.
pub struct Allowance {
    bucket: RefCell<TokenBucket>,
    unrecorded: Cell<u64>,
}

impl Allowance {
    pub fn new(now: Instant) -> Self {
        let bucket = RefCell::new(TokenBucket::new(BURST_MAX, REFILL_INTERVAL, now));
        Self { bucket, unrecorded: Cell::new(0) }
    }

    /// Whether a request with so many bytes of headers may leave a record.
    pub fn take(&self, header_bytes: u64, now: Instant) -> bool {
        self.bucket.borrow_mut().take(cost(header_bytes), now)
    }

    /// For a request that has turned out to be the partner's.
    pub fn give_back(&self, header_bytes: u64) {
        self.bucket.borrow_mut().put(cost(header_bytes));
    }

    pub fn count_unrecorded(&self) {
        self.unrecorded.update(|count| count + 1);
    }

    /// How many refusals were only counted since this was last asked.
    pub fn take_unrecorded(&self) -> u64 {
        self.unrecorded.take()
    }
}

fn cost(header_bytes: u64) -> u32 {
    1 + (header_bytes / HEADER_BYTES_PER_RECORD) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_a_burst_of_records_and_fewer_if_they_are_large() {
        let start = Instant::now();
        let allowance = Allowance::new(start);
        let recorded = |bytes, seconds| {
            let now = start + Duration::from_secs(seconds);
            (0..1000).filter(|_| allowance.take(bytes, now)).count()
        };
        assert_eq!(recorded(500, 0), 200);
        assert_eq!(recorded(500, 25), 2);
        assert_eq!(recorded(500, 86_400), 200);
        assert_eq!(recorded(60_000, 2 * 86_400), 13);
    }
}
