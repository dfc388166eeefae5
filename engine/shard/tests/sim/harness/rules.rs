//! A configuration with the hub's defaults.
//!
//! A message's `to` spells its route: `post,files` goes to both, `post>files` to one and then the
//! other. Names that are no target match nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use consign_core::{Plan, PlannedTarget, QueuePolicy, ResendPolicy, Rules};
use consign_model::{Facts, QueueKey, SmolStr, Time};

use super::secs;

const REMINDER_DELAYS: [Duration; 4] = [secs(10), secs(30), secs(120), secs(600)];

#[derive(Clone)]
pub struct Config {
    pub targets: BTreeMap<&'static str, QueuePolicy>,
    /// By target. The last one of a target that is paused has no end yet.
    pub pauses: BTreeMap<&'static str, Vec<(Time, Option<Time>)>>,
    pub profile: u64,
    pub receipt_timeout: (Duration, SmolStr),
    pub resend: Option<ResendPolicy>,
    pub reminders: u32,
    pub retention: Duration,
    pub repeat_window: Duration,
}

impl Default for Config {
    fn default() -> Config {
        let targets = ["as2", "files", "post", "spare"].map(|name| (name, QueuePolicy::default()));
        Config {
            targets: targets.into(),
            pauses: BTreeMap::new(),
            profile: 1,
            receipt_timeout: (Duration::from_hours(24), "24h".into()),
            resend: None,
            reminders: 5,
            retention: Duration::from_hours(90 * 24),
            repeat_window: Duration::from_hours(30 * 24),
        }
    }
}

impl Config {
    pub fn target(&mut self, name: &'static str) -> &mut QueuePolicy {
        self.targets.entry(name).or_default()
    }

    pub fn set_paused(&mut self, target: &'static str, is_paused: bool, now: Time) {
        if std::mem::replace(&mut self.target(target).is_paused, is_paused) == is_paused {
            return;
        }
        let pauses = self.pauses.entry(target).or_default();
        match pauses.last_mut() {
            Some((_, end @ None)) => *end = Some(now),
            _ => pauses.push((now, None)),
        }
    }

    pub fn queue_of(target: &str) -> QueueKey {
        let partner = target.starts_with("as2").then(|| "acme".into());
        QueueKey::Target { target: target.into(), partner }
    }
}

impl Rules for Config {
    fn route(&self, facts: &Facts, group: &str) -> Plan {
        let (mut targets, mut follows) = (Vec::new(), Vec::new());
        for step in facts.to.split('>') {
            let names = step.split(',').filter(|name| self.has_target(name));
            let names: Vec<SmolStr> = names.map(SmolStr::new).collect();
            let planned =
                |name| PlannedTarget { name, follows: follows.clone(), ..Default::default() };
            targets.extend(names.iter().cloned().map(planned));
            follows = names;
        }
        Plan { targets, group: group.into(), routes: vec!["main".into()] }
    }

    fn has_target(&self, target: &str) -> bool {
        self.targets.contains_key(target)
    }

    fn partner(&self, target: &str, _: &Facts) -> Option<SmolStr> {
        Config::queue_of(target).partner().cloned()
    }

    fn station(&self, target: &str, _: &Facts) -> Option<SmolStr> {
        target.starts_with("as2").then(|| "hub".into())
    }

    fn queue(&self, queue: &QueueKey) -> QueuePolicy {
        let other = || QueuePolicy { is_running: queue.target().is_none(), ..Default::default() };
        queue
            .target()
            .and_then(|target| self.targets.get(target.as_str()))
            .copied()
            .unwrap_or_else(other)
    }

    fn pauses(&self, queue: &QueueKey, now: Time) -> Vec<Range<Time>> {
        let pauses = queue.target().and_then(|target| self.pauses.get(target.as_str()));
        pauses.into_iter().flatten().map(|&(start, end)| start..end.unwrap_or(now)).collect()
    }

    fn exception_target(&self, target: &str) -> Option<SmolStr> {
        (target != "spare").then(|| "spare".into())
    }

    fn profile(&self, _: &str, _: &Facts) -> u64 {
        self.profile
    }

    fn receipt_timeout(&self, _: &str) -> (Duration, SmolStr) {
        self.receipt_timeout.clone()
    }

    fn resend(&self, _: &str) -> Option<ResendPolicy> {
        self.resend
    }

    fn has_partner(&self, _partner: &str) -> bool {
        true
    }

    fn expects_ack(&self, _partner: &str, _facts: &Facts) -> bool {
        false
    }

    fn ack_within(&self, _partner: &str) -> Option<Duration> {
        None
    }

    fn holds_partners_acks(&self, _facts: &Facts) -> bool {
        false
    }

    fn reminders(&self) -> u32 {
        self.reminders
    }

    fn stall_after(&self) -> Duration {
        let delay = |given: u32| REMINDER_DELAYS[(given as usize).min(REMINDER_DELAYS.len() - 1)];
        (0..self.reminders).map(delay).sum()
    }

    fn retention(&self) -> Duration {
        self.retention
    }

    fn repeat_window(&self) -> Duration {
        self.repeat_window
    }
}
