//! One queue's gate: it hands out tickets, and credits as order and flow control allow.

use std::ops::Bound;
use std::time::Duration;

use consign_log::Time;

use super::Hold;
use super::breaker::Breaker;
use super::line::{Entry, Group, Line};
use super::outage::Outage;
use crate::note::{FromGate, Phase, ToGate};
use crate::{Place, QueuePolicy};

/// A start this late still counts as on time, so that late timers do not lower the rate.
const LATENESS_MICROS_MAX: u64 = 20_000;

#[derive(Default)]
pub(super) struct Gate {
    pub line: Line,
    pub breaker: Breaker,
    pub outage: Outage,
    pub credits_out: u32,
    last_ticket: u64,
    last_start_micros: Option<u64>,
}

impl Gate {
    pub fn handle(&mut self, note: ToGate, policy: &QueuePolicy, now: Time) -> Option<FromGate> {
        self.line.set_sequential(policy.is_sequential);
        match note {
            ToGate::Reserve { message, group, token, is_intake } => {
                let is_full =
                    policy.high_threshold.is_some_and(|high| self.line.depth() >= high.into());
                let ticket = (!(is_full && is_intake)).then_some(self.last_ticket + 1);
                if let Some(ticket) = ticket {
                    self.update(Place { ticket, message }, 0, group, Phase::Committing);
                }
                return Some(FromGate::Reserved { message, token, ticket });
            }
            ToGate::Void(place) => {
                if self.line.entries.get(&place).is_some_and(|e| e.phase == Phase::Committing) {
                    self.line.remove(place);
                }
            }
            ToGate::Update { place, index, group, phase } => {
                self.update(place, index, group, phase)
            }
            ToGate::Leave(place) => {
                self.line.remove(place);
                self.breaker.forget(place);
                if self.line.entries.is_empty() {
                    self.outage.forget_failures();
                }
            }
            ToGate::Release(place, reach) => {
                self.credits_out -= 1;
                self.line.flag(place, |entry| entry.is_granted = false);
                self.breaker.observe(place, reach, &policy.retry, now);
                let entry = self.line.entries.get(&place);
                let has_failed = entry.is_some_and(|entry| entry.phase == Phase::Failed);
                self.outage.observe(reach, has_failed && policy.is_sequential, now);
                if self.line.depth() == 0 && self.outage.down_since().is_none() {
                    self.outage.forget_failures();
                }
            }
            ToGate::Remind(place) => {
                let is_held = self.brake(policy, now).is_some_and(Hold::is_on_purpose);
                if self.line.eligible.contains(&place) && !is_held {
                    return Some(FromGate::Unclaimed(place));
                }
                self.line.flag(place, |entry| entry.is_asleep = true);
            }
            ToGate::Urge => self.breaker = Breaker::default(),
        }
        None
    }

    fn update(&mut self, place: Place, index: u16, group: consign_log::SmolStr, phase: Phase) {
        self.last_ticket = self.last_ticket.max(place.ticket);
        let is_granted = self.line.entries.get(&place).is_some_and(|entry| entry.is_granted);
        let group = Group::new(group);
        self.line.put(place, Entry { group, index, phase, is_granted, is_asleep: false });
    }

    /// Grants what may go now. Returns when to try again, if only time stands in the way.
    pub fn pump(
        &mut self,
        policy: &QueuePolicy,
        now: Time,
        mut send: impl FnMut(FromGate),
    ) -> Option<Time> {
        self.line.set_sequential(policy.is_sequential);
        while let Some(&first) = self.line.eligible.first() {
            let (place, is_probe) = match self.limit(policy, now) {
                None if self.breaker.down_since.is_none() => (first, false),
                None if self.credits_out > 0 => return None,
                None => match self.choose_while_down(first, now) {
                    Some(choice) => choice,
                    None => return Some(self.breaker.next_probe),
                },
                Some(Hold::Rate) => return Some(Time(self.next_start_micros(policy, now) / 1000)),
                Some(_) => break,
            };
            let (due, now_micros) = (self.next_start_micros(policy, now), now.0 * 1000);
            let is_on_time = now_micros.saturating_sub(due) <= LATENESS_MICROS_MAX;
            self.last_start_micros = Some(if is_on_time { due } else { now_micros });
            self.credits_out += 1;
            self.line.flag(place, |entry| entry.is_granted = true);
            send(FromGate::Grant { place, is_probe });
        }
        if self.brake(policy, now).is_some_and(|hold| !hold.is_on_purpose()) {
            while let Some(&place) = self.line.sleepers.first() {
                self.line.flag(place, |entry| entry.is_asleep = false);
                send(FromGate::Resume(place));
            }
        }
        None
    }

    /// The scout when its retry is due; else now and then another, as a probe. The probes take
    /// turns, or documents that the other side chokes on would hold up all behind them.
    fn choose_while_down(&mut self, first: Place, now: Time) -> Option<(Place, bool)> {
        let is_active = |scout: &Place| {
            let phase = self.line.entries.get(scout).map(|entry| entry.phase);
            phase == Some(Phase::AwaitingRetry) || self.line.eligible.contains(scout)
        };
        let scout = self.breaker.scout.filter(is_active).unwrap_or(first);
        self.breaker.scout = Some(scout);
        if self.line.eligible.contains(&scout) {
            return Some((scout, false));
        }
        if !self.breaker.is_probe_due(now) {
            return None;
        }
        let start = self.breaker.last_probed.map_or(Bound::Unbounded, Bound::Excluded);
        let probe = *self.line.eligible.range((start, Bound::Unbounded)).next().unwrap_or(&first);
        self.breaker.last_probed = Some(probe);
        Some((probe, true))
    }

    /// Why the next in line does not go.
    pub fn brake(&self, policy: &QueuePolicy, now: Time) -> Option<Hold> {
        match self.limit(policy, now) {
            Some(Hold::Stopped) => Some(Hold::Stopped),
            _ if self.breaker.down_since.is_some() => Some(Hold::PartnerDown),
            limit => limit,
        }
    }

    fn limit(&self, policy: &QueuePolicy, now: Time) -> Option<Hold> {
        // Each attempt under way may end up awaiting a receipt.
        let outstanding = self.line.count(Phase::AwaitingReceipt) + u64::from(self.credits_out);
        if !policy.is_running {
            Some(Hold::Stopped)
        } else if policy.awaiting_max.is_some_and(|most| outstanding >= most.into()) {
            Some(Hold::ReceiptCap)
        } else if self.next_start_micros(policy, now) / 1000 > now.0 {
            Some(Hold::Rate)
        } else {
            (self.credits_out >= policy.concurrency).then_some(Hold::Concurrency)
        }
    }

    fn next_start_micros(&self, policy: &QueuePolicy, now: Time) -> u64 {
        let micros = |spacing: Duration| u64::try_from(spacing.as_micros()).unwrap_or(u64::MAX);
        match (self.last_start_micros, policy.spacing) {
            // A last start in the future means that the clock has been set back.
            (Some(last), Some(spacing)) if last / 1000 <= now.0 => {
                last.saturating_add(micros(spacing))
            }
            _ => now.0 * 1000,
        }
    }
}
