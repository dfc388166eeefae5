//! Makes message IDs that never repeat, even when the clock is set back.
//!
//! An ID is a time stamp and a hash. Stamps rise within a run, and a run starts above the stamps
//! that are stored. The hash of a message without a repeat key is different in every run, and a
//! shard refuses an ID that it has, so even a stamp that comes again overwrites nothing.

use std::hash::Hasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use consign_model::MessageId;
use siphasher::sip::SipHasher24;

/// Stamps that are further ahead of the clock than this came from a clock that was wrong. Going on
/// from them would misdate every new message for as long as it was wrong by.
const LEAD_MICROS_MAX: u64 = 3_600_000_000;

pub struct IdGenerator {
    hash_key: (u64, u64),
    run: u64,
    last_stamp: AtomicU64,
}

impl IdGenerator {
    /// `hash_key` is the data directory's secret, and `run` is random.
    pub fn new(hash_key: (u64, u64), run: u64) -> IdGenerator {
        IdGenerator { hash_key, run, last_stamp: AtomicU64::new(0) }
    }

    /// Has new IDs sort after one that is stored.
    pub fn continue_after(&self, stored: MessageId) {
        self.last_stamp.fetch_max(stored.stamp, Relaxed);
    }

    /// Messages with one repeat key get one hash, and so one shard.
    pub fn next(&self, now_micros: u64, repeat_key: Option<&str>) -> MessageId {
        let stamp = self.next_stamp(now_micros);
        let mut hasher = SipHasher24::new_with_keys(self.hash_key.0, self.hash_key.1);
        match repeat_key {
            Some(key) => hasher.write(key.as_bytes()),
            None => {
                // This byte is never in UTF-8, so the hash is that of no key.
                hasher.write(&[0xff]);
                hasher.write(&self.run.to_le_bytes());
                hasher.write(&stamp.to_le_bytes());
            }
        }
        MessageId { stamp, hash: hasher.finish() }
    }

    /// For a corrected copy, which lives on its original's shard.
    pub fn next_beside(&self, now_micros: u64, original: MessageId) -> MessageId {
        MessageId { stamp: self.next_stamp(now_micros), hash: original.hash }
    }

    fn next_stamp(&self, now_micros: u64) -> u64 {
        let next = |last: u64| match last.checked_sub(now_micros) {
            Some(lead) if lead < LEAD_MICROS_MAX => last + 1,
            _ => now_micros,
        };
        next(self.last_stamp.update(Relaxed, Relaxed, next))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 1_700_000_000_000_000;

    #[test]
    fn ids_go_on_rising_after_a_restart_with_the_clock_set_back() {
        let stored = IdGenerator::new((1, 2), 3).next(NOW, Some("key"));
        let ids = IdGenerator::new((1, 2), 4);
        ids.continue_after(stored);
        let next = ids.next(NOW - 8_000_000, Some("key"));
        assert_eq!(next, MessageId { stamp: NOW + 1, hash: stored.hash });
    }

    #[test]
    fn a_clock_that_was_far_ahead_does_not_misdate_new_messages_or_repeat_an_id() {
        let before = IdGenerator::new((1, 2), 3);
        let (first, misdated) = (before.next(NOW, None), before.next(2 * NOW, None));
        let ids = IdGenerator::new((1, 2), 4);
        ids.continue_after(misdated);
        let next = ids.next(NOW, None);
        assert_eq!(next.stamp, first.stamp);
        assert_ne!(next, first);
    }
}
