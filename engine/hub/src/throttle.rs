//! Slows down the guessing of passwords.
//!
//! An attempt counts as a failure from its start, so attempts made side by side gain nothing. One
//! address gets few guesses at a user, and all addresses together get more: a stranger at one
//! address cannot lock a user out of another.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

const FREE_PER_ADDRESS: u32 = 5;
const FREE_PER_USER: u32 = 50;
const WAIT_FIRST: Duration = Duration::from_secs(5);
const WAIT_MAX: Duration = Duration::from_mins(15);
const FORGET_AFTER: Duration = Duration::from_hours(1);
const RECORDS_MAX: usize = 10_000;

/// What is guessed at, and from where; `None` is anywhere.
type Key = (String, Option<IpAddr>);

struct Failures {
    failures: u32,
    latest: Instant,
}

#[derive(Default)]
pub struct Throttle(HashMap<Key, Failures>);

fn keys(account: &str, address: IpAddr) -> [(Key, u32); 2] {
    let key = |address| (account.to_owned(), address);
    [(key(Some(address)), FREE_PER_ADDRESS), (key(None), FREE_PER_USER)]
}

impl Throttle {
    /// Counts an attempt, or says how long it must wait.
    pub fn attempt(&mut self, account: &str, from: IpAddr, now: Instant) -> Result<(), Duration> {
        self.0.retain(|_, record| now - record.latest < FORGET_AFTER);
        let keys = keys(account, from);
        if let Some(wait) = keys.iter().filter_map(|(key, free)| self.wait(key, *free, now)).max() {
            return Err(wait);
        }
        for (key, _) in keys {
            self.make_room();
            let record = self.0.entry(key).or_insert(Failures { failures: 0, latest: now });
            *record = Failures { failures: record.failures.saturating_add(1), latest: now };
        }
        Ok(())
    }

    pub fn succeeded(&mut self, account: &str, from: IpAddr) {
        for (key, _) in keys(account, from) {
            self.0.remove(&key);
        }
    }

    fn wait(&self, key: &Key, free: u32, now: Instant) -> Option<Duration> {
        let record = self.0.get(key)?;
        let doublings = record.failures.checked_sub(free)?;
        let wait = WAIT_FIRST.saturating_mul(2_u32.saturating_pow(doublings)).min(WAIT_MAX);
        wait.checked_sub(now - record.latest).filter(|left| !left.is_zero())
    }

    /// Drops the mildest record, so that a flood of other names does not clear a serious one.
    fn make_room(&mut self) {
        if self.0.len() < RECORDS_MAX {
            return;
        }
        let mildest = self.0.iter().min_by_key(|(_, record)| (record.failures, record.latest));
        if let Some(key) = mildest.map(|(key, _)| key.clone()) {
            self.0.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(number: u8) -> IpAddr {
        [127, 0, 0, number].into()
    }

    #[test]
    fn waits_double_after_the_free_guesses_up_to_a_limit() {
        let mut throttle = Throttle::default();
        let mut now = Instant::now();
        (0..5).for_each(|_| throttle.attempt("ann", address(1), now).unwrap());
        for seconds in [5, 10, 20, 40, 80, 160, 320, 640, 900, 900] {
            let wait = throttle.attempt("ann", address(1), now).unwrap_err();
            assert_eq!(wait.as_secs(), seconds);
            now += wait;
            throttle.attempt("ann", address(1), now).unwrap();
        }
        throttle.attempt("ann", address(2), now).unwrap();
        throttle.attempt("bo", address(1), now).unwrap();
        throttle.succeeded("ann", address(1));
        throttle.attempt("ann", address(1), now).unwrap();
    }

    #[test]
    fn many_addresses_share_one_allowance() {
        let mut throttle = Throttle::default();
        let now = Instant::now();
        let allowed = (0..200).filter(|&n| throttle.attempt("ann", address(n), now).is_ok());
        assert_eq!(allowed.count(), 50);
    }
}
