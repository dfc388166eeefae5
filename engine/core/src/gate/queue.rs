//! One queue's gate: it hands out tickets, and credits as order and flow control allow.

use std::ops::Bound;
use std::time::Duration;

use consign_model::{MessageId, Ticket, Time};

use super::WaitReason;
use super::backlog::{Backlog, Group, Member};
use super::breaker::Breaker;
use super::concurrency::AutomaticConcurrency;
use super::mailbox::LEASES_MAX;
use super::outage::Outage;
use crate::shard_message::{FromGate, Phase, Reachability, ToGate};
use crate::{QueuePolicy, QueuePosition, SpareCredits};

/// A start this late still counts as on time, so that late timers do not lower the rate.
const LATENESS_MICROS_MAX: u64 = 20_000;

#[derive(Default)]
pub(super) struct Gate {
    pub backlog: Backlog,
    pub breaker: Breaker,
    pub outage: Outage,
    /// It has sent `Claimable` since the last claim.
    pub has_announced: bool,
    /// The spare ones count too.
    credits_out: u32,
    spare: Option<SpareCredits>,
    automatic: AutomaticConcurrency,
    /// The next in line is held on purpose. Reminders count from when that was last so.
    is_held: bool,
    held_until: Time,
    last_ticket: Option<Ticket>,
    last_start_micros: Option<u64>,
}

impl Gate {
    /// Holds are not stored. So a queue that may have been held before the start counts as held until
    /// now, and its backlog does not stall at once.
    pub fn open(&mut self, policy: &QueuePolicy, now: Time) {
        if policy.is_running && (policy.can_hold() || self.backlog.count(Phase::AwaitingRetry) > 0)
        {
            self.held_until = now;
        }
    }

    pub fn handle(
        &mut self,
        request: ToGate,
        policy: &QueuePolicy,
        is_local: impl Fn(MessageId) -> bool,
        now: Time,
    ) -> Option<FromGate> {
        self.backlog.set_sequential(policy.is_sequential);
        match request {
            ToGate::Reserve { message, group, token, is_intake } => {
                let is_full =
                    policy.high_threshold.is_some_and(|high| self.backlog.depth() >= high.into());
                let next = self.last_ticket.map_or(Ticket::MIN, |last| last.saturating_add(1));
                let ticket = (!(is_full && is_intake)).then_some(next);
                if ticket.is_some() {
                    self.update(
                        QueuePosition { ticket, message },
                        0,
                        group,
                        Phase::Committing,
                        true,
                    );
                }
                return Some(FromGate::Reserved { message, token, ticket });
            }
            ToGate::Void(position) => {
                if self.backlog.entries.get(&position).is_some_and(|e| e.phase == Phase::Committing)
                {
                    self.backlog.remove(position);
                }
            }
            ToGate::Update { position, index, group, phase } => {
                self.update(position, index, group, phase, is_local(position.message))
            }
            ToGate::Leave(position) => {
                self.backlog.remove(position);
                self.breaker.forget(position);
                if self.backlog.entries.is_empty() {
                    self.outage.forget_failures();
                }
            }
            ToGate::Release(position, reach, took) => {
                self.automatic.observe(reach, took, self.running(), now);
                self.credits_out -= 1;
                self.backlog.flag(position, |entry| entry.is_granted = false);
                self.observe(position, reach, policy, now);
            }
            ToGate::Remind(position) => {
                if self.backlog.eligible.contains(&position) && !self.is_held {
                    return Some(FromGate::Unclaimed { position, held_until: self.held_until });
                }
                self.backlog.flag(position, |entry| entry.is_asleep = true);
            }
            ToGate::ClaimedElsewhere(position) => {
                self.backlog.flag(position, |entry| entry.is_granted = false);
                // So that the rate holds if this node takes the queue over.
                self.last_start_micros = Some(now.0 * 1000);
            }
            ToGate::EndedElsewhere(position, reach) => self.observe(position, reach, policy, now),
            ToGate::TryNow => self.breaker = Breaker::default(),
        }
        None
    }

    /// Notes what an attempt has shown about the other side.
    fn observe(
        &mut self,
        position: QueuePosition,
        reach: Reachability,
        policy: &QueuePolicy,
        now: Time,
    ) {
        self.breaker.observe(position, reach, &policy.retry, now);
        let entry = self.backlog.entries.get(&position);
        let has_failed = entry.is_some_and(|entry| entry.phase == Phase::Failed);
        self.outage.observe(reach, has_failed && policy.is_sequential, now);
        if self.backlog.depth() == 0 && self.outage.down_since().is_none() {
            self.outage.forget_failures();
        }
    }

    fn update(
        &mut self,
        position: QueuePosition,
        index: u16,
        group: consign_model::SmolStr,
        phase: Phase,
        is_local: bool,
    ) {
        self.last_ticket = self.last_ticket.max(position.ticket);
        let is_granted = match self.backlog.entries.get(&position) {
            Some(entry) => entry.is_granted,
            None => self.spare.is_some() && phase == Phase::Delivering,
        };
        let group = Group::new(group);
        self.backlog
            .put(position, Member { group, index, phase, is_granted, is_asleep: false, is_local });
    }

    /// Grants what may go now. If the next delivery only waits for a time, returns that time.
    pub fn grant(
        &mut self,
        policy: &QueuePolicy,
        now: Time,
        mut send: impl FnMut(FromGate),
    ) -> Option<Time> {
        self.backlog.set_sequential(policy.is_sequential);
        if policy.is_paused {
            // Failures from before a pause say nothing about the partner after it.
            self.outage.forget_failures();
        }
        let may_lend = policy.allows_spare_credits() && self.breaker.down_since.is_none();
        let concurrency = self.concurrency(policy, now);
        if !may_lend || !self.backlog.eligible.is_empty() || self.credits_out > concurrency {
            self.credits_out -= self.spare.as_ref().map_or(0, SpareCredits::take_all);
        }
        let wake = match policy.is_mailbox {
            true => self.announce(policy, now, &mut send),
            false => self.grant_eligible(policy, now, &mut send),
        };
        if may_lend && self.backlog.eligible.is_empty() && self.credits_out < concurrency {
            let spare = self.spare.get_or_insert_with(|| {
                let spare = SpareCredits::default();
                send(FromGate::Spare(spare.clone()));
                spare
            });
            spare.add(concurrency - self.credits_out);
            self.credits_out = concurrency;
        }
        self.follow_hold(policy, now, send);
        wake
    }

    fn concurrency(&self, policy: &QueuePolicy, now: Time) -> u32 {
        let automatic = || if policy.is_mailbox { LEASES_MAX } else { self.automatic.limit(now) };
        policy.concurrency.unwrap_or_else(automatic)
    }

    /// What counts against the concurrency.
    fn under_way(&self, policy: &QueuePolicy) -> u64 {
        let leased = if policy.is_mailbox { self.backlog.count(Phase::Delivering) } else { 0 };
        leased + u64::from(self.credits_out)
    }

    fn has_room(&self, policy: &QueuePolicy, now: Time) -> bool {
        self.under_way(policy) < self.concurrency(policy, now).into()
    }

    /// Notes whether the queue is held on purpose, and restarts the reminders that were suspended.
    fn follow_hold(&mut self, policy: &QueuePolicy, now: Time, mut send: impl FnMut(FromGate)) {
        let is_held = !self.backlog.eligible.is_empty()
            && match self.limit_or_outage(policy, now) {
                // With every credit out, the next one could not go at any rate.
                Some(WaitReason::Rate) => self.has_room(policy, now),
                reason => reason.is_some_and(WaitReason::is_on_purpose),
            };
        if std::mem::replace(&mut self.is_held, is_held) || is_held {
            self.held_until = now;
        }
        while !is_held && let Some(&position) = self.backlog.sleepers.first() {
            self.backlog.flag(position, |entry| entry.is_asleep = false);
            send(FromGate::Resume(position));
        }
    }

    fn grant_eligible(
        &mut self,
        policy: &QueuePolicy,
        now: Time,
        mut send: impl FnMut(FromGate),
    ) -> Option<Time> {
        while let Some(&first) = self.backlog.eligible.first() {
            let (position, is_probe) = match self.limit(policy, now) {
                None if self.breaker.down_since.is_none() => (first, false),
                None if self.credits_out > 0 => return None,
                None => match self.choose_while_down(first, now) {
                    Some(choice) => choice,
                    None => return Some(self.breaker.next_probe),
                },
                Some(WaitReason::Rate) => {
                    return Some(Time(self.next_start_micros(policy, now) / 1000));
                }
                Some(_) => break,
            };
            self.give_credit(position, policy, now);
            send(FromGate::Grant { position, is_probe });
        }

        None
    }

    pub fn give_credit(&mut self, position: QueuePosition, policy: &QueuePolicy, now: Time) {
        let (due, now_micros) = (self.next_start_micros(policy, now), now.0 * 1000);
        let is_on_time = now_micros.saturating_sub(due) <= LATENESS_MICROS_MAX;
        self.last_start_micros = Some(if is_on_time { due } else { now_micros });
        self.credits_out += 1;
        self.backlog.flag(position, |entry| entry.is_granted = true);
    }

    /// While the other side is down, one delivery keeps retrying. The others take turns as probes that
    /// cost no attempt, so that a document which the other side chokes on does not hold up the rest.
    /// Returns the delivery to try now, and whether it is a probe.
    fn choose_while_down(
        &mut self,
        first: QueuePosition,
        now: Time,
    ) -> Option<(QueuePosition, bool)> {
        let is_active = |retrier: &QueuePosition| {
            let phase = self.backlog.entries.get(retrier).map(|entry| entry.phase);
            phase == Some(Phase::AwaitingRetry) || self.backlog.eligible.contains(retrier)
        };
        let retrier = self.breaker.retrier.filter(is_active).unwrap_or(first);
        self.breaker.retrier = Some(retrier);
        if self.backlog.eligible.contains(&retrier) {
            return Some((retrier, false));
        }
        if !self.breaker.is_probe_due(now) {
            return None;
        }
        let start = self.breaker.last_probed.map_or(Bound::Unbounded, Bound::Excluded);
        let probe =
            *self.backlog.eligible.range((start, Bound::Unbounded)).next().unwrap_or(&first);
        self.breaker.last_probed = Some(probe);
        Some((probe, true))
    }

    /// Why the next in line does not go.
    pub fn limit_or_outage(&self, policy: &QueuePolicy, now: Time) -> Option<WaitReason> {
        match self.limit(policy, now) {
            halt @ Some(WaitReason::Paused | WaitReason::Stopped) => halt,
            _ if self.breaker.down_since.is_some() => Some(WaitReason::PartnerDown),
            limit => limit,
        }
    }

    /// Why the next in line does not go, where that is another node's. Its credits and its clock are
    /// not known here, so this goes by what limits the queue has.
    pub fn limit_elsewhere(&self, policy: &QueuePolicy, now: Time) -> Option<WaitReason> {
        if policy.is_mailbox {
            return self.limit(policy, now);
        }
        let delivering = self.backlog.count(Phase::Delivering);
        let outstanding = self.backlog.count(Phase::AwaitingReceipt) + delivering;
        if !policy.is_running {
            Some(WaitReason::Stopped)
        } else if policy.awaiting_max.is_some_and(|most| outstanding >= most.into()) {
            Some(WaitReason::ReceiptCap)
        } else if policy.spacing.is_some() && delivering < self.concurrency(policy, now).into() {
            Some(WaitReason::Rate)
        } else {
            Some(WaitReason::Concurrency)
        }
    }

    /// The attempts that run on this gate's credits, or are about to.
    pub fn running(&self) -> u32 {
        self.credits_out - self.spare.as_ref().map_or(0, SpareCredits::count)
    }

    pub fn limit(&self, policy: &QueuePolicy, now: Time) -> Option<WaitReason> {
        // Each attempt under way may end up awaiting a receipt.
        let outstanding = self.backlog.count(Phase::AwaitingReceipt) + self.under_way(policy);
        if policy.is_paused {
            Some(WaitReason::Paused)
        } else if !policy.is_running {
            Some(WaitReason::Stopped)
        } else if policy.awaiting_max.is_some_and(|most| outstanding >= most.into()) {
            Some(WaitReason::ReceiptCap)
        } else if self.next_start_micros(policy, now) / 1000 > now.0 {
            Some(WaitReason::Rate)
        } else if !self.has_room(policy, now) {
            Some(WaitReason::Concurrency)
        } else {
            policy.is_mailbox.then_some(WaitReason::Claim)
        }
    }

    pub fn next_start_micros(&self, policy: &QueuePolicy, now: Time) -> u64 {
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
