//! One attempt at a delivery: the claim, what it stores on the way, and how it ends.

use std::time::Duration;

use consign_log::{DeliveryState, FaultKind, Request, StagedFile};

use super::{Draft, Rejection, StoredReceipt, phase};
use crate::Lease;
use crate::QueuePolicy;
use crate::gate::OUTAGE_FAILURES;
use crate::note::Phase;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Done, and confirmed if a receipt was asked for.
    Delivered,
    /// The partner has the request and owes an asynchronous receipt.
    AwaitingReceipt,
    /// The fault looks temporary.
    Transient { retry_after: Option<Duration> },
    /// Trying again would not help.
    Failed(FaultKind),
}

/// How an attempt ended.
#[derive(Debug, Clone)]
pub struct Report {
    pub outcome: Outcome,
    /// For the history: what was done, or what went wrong and what to change.
    pub text: String,
    /// The other side may have the request, although the outcome is not `Delivered`.
    pub may_have_arrived: bool,
    /// How many documents, from the first on, the other side has accepted, if not all.
    pub parts_accepted: u16,
    /// The fault is the hub's own, such as a full disk, and says nothing about the other side.
    pub is_own_fault: bool,
    /// The partner's synchronous receipt, good or bad.
    pub receipt: Option<StoredReceipt>,
}

impl Report {
    pub fn new(outcome: Outcome, text: impl Into<String>) -> Report {
        Report {
            outcome,
            text: text.into(),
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
    Files(Vec<StagedFile>),
    Request(Box<Request>),
}

impl Draft<'_> {
    /// Returns the number of the lease, or `None` if the delivery is no longer ready.
    pub fn claim(&mut self, index: u16, is_probe: bool) -> Option<u32> {
        if phase(&self.state, index.into()) != Some(Phase::Ready) {
            return None;
        }
        self.enter(index, DeliveryState::Delivering, None);
        let now = self.now;
        let delivery = self.delivery(index);
        if !delivery.other_side_may_have_it() {
            delivery.attempted_at = now;
        }
        delivery.attempts += 1;
        delivery.lease += 1;
        let (attempts, lease) = (delivery.attempts, delivery.lease);
        match is_probe {
            true => self.say_of(index, "probing whether the other side is back"),
            false => self.say_of(index, format_args!("attempt {attempts} started")),
        }
        Some(lease)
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
        progress.repack = false;
        let text = match preparation {
            Preparation::Files(files) if files.is_empty() => {
                progress.files.clear();
                "the temporary file is given up".to_owned()
            }
            Preparation::Files(files) => {
                progress.files = files;
                "content synced under a temporary name".to_owned()
            }
            Preparation::Request(request) => {
                let text =
                    format!("packed as {}, {} bytes", request.message_id, request.body.len());
                progress.requests.push(*request);
                text
            }
        };
        self.say_of(index, text);
        Ok(())
    }

    /// The lease was held to the end, but a receipt may have overtaken the answer.
    pub fn finish(&mut self, lease: Lease, report: Report, is_probe: bool) {
        let (index, text) = (lease.delivery.index, report.text.as_str());
        if !self.holds(lease) {
            return self.say_of(index, format_args!("the attempt ended after the receipt: {text}"));
        }
        self.delivery(index).interruptions = 0;
        if self.delivery(index).partner.is_empty() && report.outcome != Outcome::Delivered {
            self.note_posting(index, &report);
        }
        if report.may_have_arrived {
            self.mark_unanswered(index);
        }
        if let Some(receipt) = report.receipt {
            let last = self.delivery(index).requests().len().saturating_sub(1);
            self.store_receipt(index, last, receipt, report.outcome == Outcome::Delivered);
        }
        match report.outcome {
            Outcome::Delivered => self.deliver(index, text),
            Outcome::Failed(kind) => self.fail(index, kind, text),
            Outcome::AwaitingReceipt => {
                let until = self.start_receipt_timeout(index);
                self.enter(index, DeliveryState::AwaitingReceipt, Some(until));
                self.delivery(index).last_error = None;
                self.say_of(index, format_args!("{text}; awaiting the receipt until {until}"));
            }
            Outcome::Transient { .. } if self.delivery(index).is_test => {
                self.fail(index, FaultKind::Operation, text);
            }
            Outcome::Transient { .. } if is_probe => {
                self.enter(index, DeliveryState::Queued, None);
                self.delivery(index).attempts -= 1;
                self.blame(index, FaultKind::Operation, text);
                self.say_of(index, format_args!("the other side is still down: {text}"));
            }
            Outcome::Transient { retry_after } => {
                self.retry(index, text, retry_after, report.is_own_fault);
            }
        }
    }

    fn note_posting(&mut self, index: u16, report: &Report) {
        let delivery = self.delivery(index);
        let mut posting = delivery.posting();
        if report.parts_accepted > posting.parts_accepted {
            posting.parts_accepted = report.parts_accepted;
            posting.is_unanswered = false;
            delivery.may_have_arrived = true;
        }
        posting.is_refused = report.outcome == Outcome::Failed(FaultKind::Operation);
        if posting != delivery.posting() {
            delivery.progress.get_or_insert_default().posting = posting;
        }
    }

    /// From 0 to 1. The ID is random, so it spreads retries without making the decision impure.
    fn jitter(&self, attempts: u32) -> f64 {
        f64::from(self.id.hash.rotate_right(attempts.wrapping_mul(7)) as u16) / 65536.0
    }

    fn retry(&mut self, index: u16, text: &str, retry_after: Option<Duration>, is_own_fault: bool) {
        let QueuePolicy { retry: policy, is_sequential, .. } = self.rules.queue(&self.queue(index));
        let now = self.now;
        let delivery = self.delivery(index);
        let (attempts, used) = (delivery.attempts, delivery.attempts - delivery.budget_attempts);
        let budget_since = delivery.budget_since;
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
        let next = now + delay.max(asked);
        let has_expired = policy.expiry.is_some_and(|expiry| next > budget_since + expiry);
        if used >= policy.attempts || has_expired {
            let why = if has_expired {
                "the retry policy's expiry has come"
            } else {
                "no attempts are left"
            };
            self.fail(index, FaultKind::Operation, text);
            if let Some(line) = self.lines.last_mut() {
                line.text.push_str(&format!("; after attempt {attempts}, {why}"));
            }
            return;
        }
        self.enter(index, DeliveryState::Retrying, Some(next));
        self.blame(index, FaultKind::Operation, text);
        self.say_of(
            index,
            format_args!("attempt {attempts} failed: {text}; next attempt at {next}"),
        );
    }

    /// The hub is stopping and cancels the attempt, which is therefore not to blame.
    pub fn cancel(&mut self, lease: Lease) {
        if self.holds(lease) {
            self.delivery(lease.delivery.index).interruptions = 0;
            self.say_of(lease.delivery.index, "the hub stops with the attempt still under way");
        }
    }

    /// The hub ended in mid-attempt. That is our fault, so it costs the delivery none of its budget.
    pub fn interrupt(&mut self, index: u16) {
        self.mark_unanswered(index);
        self.say("attempt interrupted: lease expired");
        let delivery = self.delivery(index);
        delivery.budget_attempts += 1;
        delivery.interruptions = delivery.interruptions.saturating_add(1);
        let (interruptions, attempts) = (delivery.interruptions, delivery.attempts);
        if interruptions >= INTERRUPTIONS_MAX {
            let text = format!(
                "the hub crashed during {interruptions} attempts in a row, so this delivery may be \
                 the cause; look at the hub's log, then redeliver or discard it"
            );
            self.fail(index, FaultKind::Operation, &text);
        } else if interruptions >= INTERRUPTIONS_TO_WAIT {
            let next = self.now + INTERRUPTED_WAIT_MAX.mul_f64(self.jitter(attempts));
            self.enter(index, DeliveryState::Retrying, Some(next));
        } else {
            self.enter(index, DeliveryState::Queued, None);
        }
    }
}
