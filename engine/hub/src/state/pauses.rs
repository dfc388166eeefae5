//! The partners that a person has paused, and when they were paused before.
//!
//! Times are in milliseconds since the Unix epoch.

use std::collections::BTreeMap;
use std::ops::Range;

use consign_model::Time;
use serde::{Deserialize, Serialize};

/// For each partner. Beyond this the oldest two become one, which can only lengthen a retry expiry.
const ENDED_PAUSES_MAX: usize = 32;

/// A pause that is in force.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    since: u64,
    until: Option<u64>,
    /// Who last set its end.
    pub user: String,
}

impl Pause {
    pub fn since(&self) -> Time {
        Time(self.since)
    }

    /// `None` if it lasts until a person resumes the partner.
    pub fn until(&self) -> Option<Time> {
        self.until.map(Time)
    }
}

/// By the partner's name.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pauses {
    pub in_force: BTreeMap<String, Pause>,
    /// Oldest first. They are kept because a retry expiry does not count their time.
    ended: BTreeMap<String, Vec<Range<u64>>>,
}

impl Pauses {
    /// A pause that is in force keeps its start.
    pub fn pause(&mut self, partner: &str, until: Option<Time>, user: &str, now: Time) -> Pause {
        let since = self.in_force.get(partner).map_or(now.0, |pause| pause.since);
        let pause = Pause { since, until: until.map(|until| until.0), user: user.into() };
        self.in_force.insert(partner.into(), pause.clone());
        pause
    }

    /// Says whether the partner was paused.
    pub fn resume(&mut self, partner: &str, now: Time) -> bool {
        let Some(pause) = self.in_force.remove(partner) else { return false };
        let ended = self.ended.entry(partner.into()).or_default();
        ended.push(pause.since..now.0);
        if ended.len() > ENDED_PAUSES_MAX {
            ended[0].start = ended.remove(0).start;
        }
        true
    }

    /// The partners whose pause has reached its `until`.
    pub fn due(&self, now: Time) -> Vec<String> {
        let is_due = |pause: &Pause| pause.until().is_some_and(|until| until <= now);
        let due = self.in_force.iter().filter(|(_, pause)| is_due(pause));
        due.map(|(partner, _)| partner.clone()).collect()
    }

    /// Returns the partners that it has resumed.
    pub fn resume_due(&mut self, now: Time) -> Vec<String> {
        let mut due = self.due(now);
        due.retain(|partner| self.resume(partner, now));
        due
    }

    pub fn forget_ended(&mut self, is_removed: impl Fn(&str) -> bool) {
        self.ended.retain(|partner, _| !is_removed(partner));
    }

    /// Oldest first. A pause that is in force ends at `now`.
    pub fn periods(&self, partner: &str, now: Time) -> Vec<Range<Time>> {
        let ended = self.ended.get(partner).into_iter().flatten();
        let in_force = self.in_force.get(partner).map(|pause| pause.since()..now);
        ended.map(|pause| Time(pause.start)..Time(pause.end)).chain(in_force).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_pause_replaces_the_end_and_keeps_the_start() {
        let mut pauses = Pauses::default();
        pauses.pause("acme", Some(Time(20)), "first", Time(10));
        pauses.pause("acme", Some(Time(40)), "second", Time(15));
        assert_eq!(pauses.resume_due(Time(39)), [""; 0]);
        assert_eq!(pauses.resume_due(Time(40)), ["acme"]);
        pauses.pause("acme", None, "first", Time(50));
        assert_eq!(pauses.periods("acme", Time(60)), [Time(10)..Time(40), Time(50)..Time(60)]);
    }

    #[test]
    fn the_oldest_pauses_are_merged() {
        let mut pauses = Pauses::default();
        for start in (10..).step_by(10).take(ENDED_PAUSES_MAX + 2) {
            pauses.pause("acme", None, "admin", Time(start));
            pauses.resume("acme", Time(start + 1));
        }
        let periods = pauses.periods("acme", Time(1000));
        assert_eq!(periods.len(), ENDED_PAUSES_MAX);
        assert_eq!(periods[..2], [Time(10)..Time(31), Time(40)..Time(41)]);
    }
}
