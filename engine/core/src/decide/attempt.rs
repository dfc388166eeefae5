//! One attempt at a delivery: the claim, what it stores on the way, and how it ends.

use std::time::Duration;

use consign_model::{
    Delivery, DeliveryId, DeliveryState, Event, Fault, FaultKind, Request, Resume, SmolStr, Text,
    Time,
};

use super::{Draft, Rejection, StoredReceipt, phase};

use crate::QueuePolicy;
use crate::gate::OUTAGE_FAILURES;
use crate::shard_message::{Phase, Reachability};

/// A server cannot put a delivery off for longer than this.
const RETRY_AFTER_MAX: Duration = Duration::from_hours(24);
/// Between these, the head of a sequential queue probes after a tenth of the time it has waited.
const HEAD_PROBE_DELAY_MIN: Duration = Duration::from_secs(1);
const HEAD_PROBE_DELAY_MAX: Duration = Duration::from_mins(5);
/// A delivery that was under way at so many crashes in a row may be their cause, and fails.
const INTERRUPTIONS_MAX: u8 = 5;
/// From this many on, the next attempt waits for a random part of `INTERRUPTED_WAIT_MAX`. That
/// parts the deliveries which were merely under way from the one that brings the hub down.
const INTERRUPTIONS_TO_WAIT: u8 = 3;
const INTERRUPTED_WAIT_MAX: Duration = Duration::from_secs(3);

/// One worker's sole right to a delivery. It lasts until the attempt ends or the process does: a
/// lease that ran out by the clock would let a second attempt start beside the first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lease {
    pub delivery: DeliveryId,
    /// Counts the delivery's claims from 1.
    pub number: u32,
}

/// A claimed delivery. Its worker must finish the lease.
#[derive(Debug, Clone)]
pub struct ClaimedDelivery {
    pub lease: Lease,
    pub delivery: Delivery,
    pub group: SmolStr,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// Done, and confirmed if a receipt was asked for. The text says what was done.
    Delivered(Text),
    /// The partner has the request and owes an asynchronous receipt. The text is its answer.
    AwaitingReceipt(Text),
    /// The fault looks temporary.
    Transient { fault: Fault, retry_after: Option<Duration> },
    /// Trying again would not help.
    Failed(Fault),
}

impl Outcome {
    fn text(&self) -> &Text {
        match self {
            Outcome::Delivered(text) | Outcome::AwaitingReceipt(text) => text,
            Outcome::Transient { fault, .. } | Outcome::Failed(fault) => &fault.text,
        }
    }
}

/// How an attempt ended.
#[derive(Debug, Clone)]
pub struct AttemptReport {
    pub outcome: Outcome,

    /// The other side may have the request, although the outcome is not `Delivered`.
    pub may_have_arrived: bool,
    /// How many documents, from the first on, the other side has accepted, if not all.
    pub parts_accepted: u16,
    /// The fault is the hub's own, such as a full disk, and says nothing about the other side.
    pub is_own_fault: bool,
    /// The partner's synchronous receipt, good or bad.
    pub receipt: Option<StoredReceipt>,
}

impl AttemptReport {
    pub fn delivered(how: impl Into<Text>) -> AttemptReport {
        AttemptReport::new(Outcome::Delivered(how.into()))
    }

    pub fn reachability(&self) -> Reachability {
        match &self.outcome {
            _ if self.is_own_fault => Reachability::Unknown,
            Outcome::Transient { .. } => Reachability::Down,
            Outcome::Failed(fault) if fault.kind == FaultKind::Incomplete => Reachability::Unknown,
            _ => Reachability::Up,
        }
    }

    pub fn new(outcome: Outcome) -> AttemptReport {
        AttemptReport {
            outcome,
            may_have_arrived: false,
            parts_accepted: 0,
            is_own_fault: false,
            receipt: None,
        }
    }
}

/// What an attempt stores before it acts, so that the next one makes no second copy.
#[derive(Debug, Clone)]
pub enum Preparation {
    /// Replaces the connector's own state. `what` is for the history.
    Resume { state: Option<Resume>, what: Text },
    /// A request that a receipt will answer.
    Request(Box<Request>),
}

impl Draft<'_> {
    pub fn is_ready(&self, index: u16) -> bool {
        phase(&self.state, index.into()) == Some(Phase::Ready)
    }

    /// `None` if the delivery is no longer ready.
    pub fn claim(&mut self, index: u16, is_probe: bool) -> Option<ClaimedDelivery> {
        if !self.is_ready(index) {
            return None;
        }
        let delivery = self.begin_attempt(index, None).clone();
        let event = match is_probe {
            true => Event::ProbeStarted,
            false => Event::AttemptStarted { attempt: delivery.attempts },
        };
        self.record_for(index, event);
        let lease =
            Lease { delivery: DeliveryId { message: self.id, index }, number: delivery.lease };
        Some(ClaimedDelivery { lease, delivery, group: self.state.group.clone() })
    }

    pub(super) fn begin_attempt(&mut self, index: u16, deadline: Option<Time>) -> &mut Delivery {
        self.enter(index, DeliveryState::Delivering, deadline);
        let now = self.now;
        let delivery = self.delivery(index);
        if !delivery.other_side_may_have_it() {
            delivery.attempted_at = now;
        }
        delivery.attempts += 1;
        delivery.lease += 1;
        delivery
    }

    fn holds(&self, lease: Lease) -> bool {
        let delivery = self.state.deliveries.get(usize::from(lease.delivery.index));
        delivery.is_some_and(|d| d.state == DeliveryState::Delivering && d.lease == lease.number)
    }

    pub fn prepare(&mut self, lease: Lease, preparation: Preparation) -> Result<(), Rejection> {
        if !self.holds(lease) {
            return Err(Rejection::LeaseExpired);
        }
        let index = lease.delivery.index;
        let progress = self.delivery(index).progress.get_or_insert_default();
        progress.starts_afresh = false;
        let event = match preparation {
            Preparation::Resume { state, what } => {
                progress.resume = state;
                Event::ProgressSaved { what }
            }
            Preparation::Request(request) => {
                let message_id = request.message_id.as_str().into();
                let event = Event::Packed { message_id, bytes: request.body.len() };
                progress.requests.push(*request);
                event
            }
        };
        self.record_for(index, event);
        Ok(())
    }

    /// Records how an attempt ended. An asynchronous receipt may have ended the delivery first.
    pub fn finish(&mut self, lease: Lease, report: AttemptReport, is_probe: bool) {
        let index = lease.delivery.index;
        if !self.holds(lease) {
            let how = report.outcome.text().clone();
            return self.record_for(index, Event::AttemptOvertaken { how });
        }
        self.delivery(index).interruptions = 0;
        let is_delivered = matches!(report.outcome, Outcome::Delivered(_));
        if self.delivery(index).partner().is_none() && !is_delivered {
            self.note_posting(index, &report);
        }
        if report.may_have_arrived {
            self.mark_unanswered(index);
        }
        if let Some(receipt) = report.receipt {
            let last = self.delivery(index).requests().len().saturating_sub(1);
            self.store_receipt(index, last, receipt, is_delivered);
        }
        match report.outcome {
            Outcome::Delivered(how) => self.deliver(index, how),
            Outcome::Failed(fault) => {
                if !self.resume_wait_after_resend(index, &fault) {
                    self.fail(index, fault);
                }
            }
            Outcome::AwaitingReceipt(answer) => self.await_receipt(index, answer),
            Outcome::Transient { fault, .. } if self.delivery(index).is_test => {
                self.fail(index, fault)
            }
            Outcome::Transient { fault, .. } if is_probe => {
                self.enter(index, DeliveryState::Queued, None);
                self.delivery(index).attempts -= 1;
                let fault = self.set_last_error(index, fault);
                self.record_for(index, Event::ProbeFailed { fault });
            }
            Outcome::Transient { fault, retry_after } => {
                self.retry(index, fault, retry_after, report.is_own_fault)
            }
        }
    }

    fn note_posting(&mut self, index: u16, report: &AttemptReport) {
        let delivery = self.delivery(index);
        let mut posting = delivery.posting();
        if report.parts_accepted > posting.parts_accepted {
            posting.parts_accepted = report.parts_accepted;
            posting.is_unanswered = false;
            delivery.may_have_arrived = true;
        }
        posting.is_refused =
            matches!(&report.outcome, Outcome::Failed(fault) if fault.kind == FaultKind::Operation);
        if posting != delivery.posting() {
            delivery.progress.get_or_insert_default().posting = posting;
        }
    }

    /// From 0 to 1. The ID is random, so it spreads retries without making the decision impure.
    pub(super) fn jitter(&self, attempts: u32) -> f64 {
        f64::from(self.id.hash.rotate_right(attempts.wrapping_mul(7)) as u16) / 65536.0
    }

    fn retry(
        &mut self,
        index: u16,
        fault: Fault,
        retry_after: Option<Duration>,
        is_own_fault: bool,
    ) {
        let QueuePolicy { retry: policy, is_sequential, .. } = self.rules.queue(&self.queue(index));
        let now = self.now;
        let budget_since = self.budget_start(index);
        let delivery = self.delivery(index);
        let (attempts, used) = (delivery.attempts, delivery.attempts - delivery.budget_attempts);
        let asked = retry_after.unwrap_or_default().min(RETRY_AFTER_MAX);
        // No other delivery can probe for the head of a sequential queue, so once the other side is
        // down it does so itself, at no cost. It goes by stored counts, so a restart changes nothing.
        let is_probing =
            is_sequential && !is_own_fault && (OUTAGE_FAILURES..policy.attempts).contains(&used);
        let delay = if is_probing {
            delivery.budget_attempts += 1;
            (now.since(budget_since) / 10).clamp(HEAD_PROBE_DELAY_MIN, HEAD_PROBE_DELAY_MAX)
        } else {
            policy.delay(used, self.jitter(attempts))
        };
        self.retry_at(index, fault, now + delay.max(asked), used);
    }

    /// Fails the delivery instead if its retry policy is spent, after `used` attempts.
    pub(super) fn retry_at(&mut self, index: u16, fault: Fault, next: Time, used: u32) {
        let policy = self.rules.queue(&self.queue(index)).retry;
        let budget_since = self.budget_start(index);
        let attempts = self.delivery(index).attempts;
        let has_expired = policy.expiry.is_some_and(|expiry| next > budget_since + expiry);
        let is_last = has_expired || used >= policy.attempts;
        if is_last && self.resume_wait_after_resend(index, &fault) {
            return;
        }
        let fault = self.set_last_error(index, fault);
        let attempt = attempts;
        let event = if has_expired {
            self.enter(index, DeliveryState::Failed, None);
            Event::RetriesExpired { attempt, fault }
        } else if used >= policy.attempts {
            self.enter(index, DeliveryState::Failed, None);
            Event::AttemptsExhausted { attempt, fault }
        } else {
            self.enter(index, DeliveryState::Retrying, Some(next));
            Event::AttemptFailed { attempt, fault, next }
        };
        self.record_for(index, event);
    }

    /// The attempt, which is about to end, costs the delivery none of its budget.
    pub fn refund(&mut self, lease: Lease) {
        if self.holds(lease) {
            self.delivery(lease.delivery.index).budget_attempts += 1;
        }
    }

    /// The hub is stopping and cancels the attempt, which is therefore not to blame.
    pub fn cancel(&mut self, lease: Lease) {
        if self.holds(lease) {
            self.delivery(lease.delivery.index).interruptions = 0;
            self.record_for(lease.delivery.index, Event::AttemptCancelled);
        }
    }

    /// The hub ended in mid-attempt. That is our fault, so it costs the delivery none of its budget.
    pub fn interrupt(&mut self, index: u16) {
        self.mark_unanswered(index);
        self.record(Event::AttemptInterrupted);
        let delivery = self.delivery(index);
        delivery.budget_attempts += 1;
        delivery.interruptions = delivery.interruptions.saturating_add(1);
        let (interruptions, attempts) = (delivery.interruptions, delivery.attempts);
        if interruptions >= INTERRUPTIONS_MAX {
            let text = format!(
                "the hub crashed during {interruptions} attempts in a row, so this delivery may be \
                 the cause; look at the hub's log, then redeliver or discard it"
            );
            self.fail(index, Fault::new("crash_loop", text));
        } else if interruptions >= INTERRUPTIONS_TO_WAIT {
            let next = self.now + INTERRUPTED_WAIT_MAX.mul_f64(self.jitter(attempts));
            self.enter(index, DeliveryState::Retrying, Some(next));
        } else {
            self.enter(index, DeliveryState::Queued, None);
        }
    }
}
