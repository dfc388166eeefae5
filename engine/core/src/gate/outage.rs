//! Decides when the other side of a queue counts as down, so that a person is told.
//!
//! The breaker needs several different deliveries to fail before it holds a backlog. A sequential
//! queue, or one with a single delivery, never gets that far, so this counts attempts instead.

use std::time::Duration;

use consign_model::Time;

use crate::shard_message::Reachability;

/// After so many attempts in a row have met a temporary fault, the other side is down.
pub const OUTAGE_FAILURES: u32 = 5;
/// Where attempts are far apart, two that failed over this span are enough.
const FAILING_SPAN_MAX: Duration = Duration::from_mins(5);

#[derive(Default)]
pub(super) struct Outage {
    /// Attempts that met a temporary fault since the last answer.
    failures: u32,
    first_failure: Time,
    is_down: bool,
    /// The other side has answered since the hub started.
    pub has_answered: bool,
}

impl Outage {
    /// `was_last_chance`: the attempt has left its group without a delivery that could try again.
    pub fn observe(&mut self, reach: Reachability, was_last_chance: bool, now: Time) {
        match reach {
            Reachability::Unknown => {}
            Reachability::Up => *self = Outage { has_answered: true, ..Outage::default() },
            Reachability::Down => {
                if self.failures == 0 {
                    self.first_failure = now;
                }
                self.failures = self.failures.saturating_add(1);
                self.is_down |= was_last_chance
                    || self.failures >= OUTAGE_FAILURES
                    || now.since(self.first_failure) >= FAILING_SPAN_MAX;
            }
        }
    }

    /// Old failures say nothing about the next delivery, which may come days later.
    pub fn forget_failures(&mut self) {
        *self = Outage { has_answered: self.has_answered, ..Outage::default() };
    }

    pub fn down_since(&self) -> Option<Time> {
        self.is_down.then_some(self.first_failure)
    }
}
