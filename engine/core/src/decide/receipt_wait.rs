//! The wait for an asynchronous receipt: its timeout, and the resends before that.
//!
//! The delivery's deadline is the next of the two. What must outlast a resend is kept among the
//! details of the request, so a request that is packed afresh starts with all its resends.

use consign_model::{DeliveryState, Event, Fault, RECEIPT_DUE_AT, Text, Time};

use super::Draft;
use crate::ResendPolicy;

/// The timeout as it was configured when the wait began.
const RECEIPT_TIMEOUT: &str = "receipt_timeout";
/// How often the request has been queued for a resend.
const RESENDS: &str = "resends";

impl Draft<'_> {
    /// A later change of the setting moves neither the timeout nor its wording.
    pub(super) fn await_receipt(&mut self, index: u16, answer: Text) {
        let (timeout, text) = self.rules.receipt_timeout(self.queue(index).recipient());
        let until = self.now + timeout;
        self.set_detail(index, RECEIPT_TIMEOUT, Some(text.into()));
        self.wait_until(index, until);
        self.delivery(index).last_error = None;
        self.record_for(index, Event::AwaitingReceipt { answer, until });
    }

    /// The deadline of a delivery that awaits its receipt has passed.
    pub(super) fn receipt_is_overdue(&mut self, index: u16) {
        let is_resend_planned = self.delivery(index).timeout_after_resend().is_some();
        // The timeout may have passed as well, while the hub was down and could take no receipt.
        if is_resend_planned && let Some(policy) = self.resend_policy(index) {
            self.queue_resend(index, policy);
        } else if let Some(until) = self.unexpired_timeout(index) {
            self.wait_until(index, until);
            let answer = "the profile no longer asks for a resend".into();
            self.record_for(index, Event::AwaitingReceipt { answer, until });
        } else {
            let text = format!("no receipt within {}", self.receipt_timeout_in_force(index));
            self.mark_unanswered(index);
            self.fail(index, Fault::new("receipt_timeout", text));
        }
    }

    /// Each resend has a retry budget of its own.
    fn queue_resend(&mut self, index: u16, policy: ResendPolicy) {
        let resend = self.resends(index) + 1;
        self.set_detail(index, RESENDS, Some(resend.to_string()));
        self.mark_unanswered(index);
        self.enter(index, DeliveryState::Queued, None);
        let now = self.now;
        self.delivery(index).restart_retry_budget(now);
        self.record_for(index, Event::ResendDue { resend, times: policy.times });
    }

    /// A resend that fails says nothing about the copy that the partner took, so the wait for its
    /// receipt goes on. Returns false if the attempt was no resend, or that wait is over.
    pub(super) fn resume_wait_after_resend(&mut self, index: u16, fault: &Fault) -> bool {
        let request = self.delivery(index).request_to_repeat();
        let is_open = request.is_some_and(|request| request.receipt.is_none());
        let is_resend = is_open && self.resends(index) > 0;
        let Some(until) = self.unexpired_timeout(index).filter(|_| is_resend) else { return false };
        self.wait_until(index, until);
        let fault = self.set_last_error(index, fault.clone());
        self.record_for(index, Event::ResendFailed { fault, until });
        true
    }

    fn wait_until(&mut self, index: u16, until: Time) {
        let resend_at = self.resend_policy(index).map(|policy| self.now + policy.after);
        let resend_at = resend_at.filter(|&at| at < until);
        self.set_detail(index, RECEIPT_DUE_AT, resend_at.map(|_| until.to_string()));
        self.enter(index, DeliveryState::AwaitingReceipt, Some(resend_at.unwrap_or(until)));
    }

    /// `None` if no resend is left.
    fn resend_policy(&self, index: u16) -> Option<ResendPolicy> {
        let delivery = &self.state.deliveries[usize::from(index)];
        let policy = self.rules.resend(delivery.queue.recipient())?;
        let can_repeat = !delivery.is_test && delivery.request_to_repeat().is_some();
        (can_repeat && self.resends(index) < policy.times).then_some(policy)
    }

    fn resends(&self, index: u16) -> u32 {
        self.detail(index, RESENDS).and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// The end of the wait, if a resend came before it and it is still ahead.
    fn unexpired_timeout(&self, index: u16) -> Option<Time> {
        let delivery = &self.state.deliveries[usize::from(index)];
        delivery.timeout_after_resend().filter(|&until| until > self.now)
    }

    fn receipt_timeout_in_force(&self, index: u16) -> String {
        self.detail(index, RECEIPT_TIMEOUT).map_or_else(
            || self.rules.receipt_timeout(self.queue(index).recipient()).1.into(),
            str::to_owned,
        )
    }

    fn detail(&self, index: u16, name: &str) -> Option<&str> {
        self.state.deliveries[usize::from(index)].requests().last()?.details.get(name)
    }

    /// `None` removes it.
    fn set_detail(&mut self, index: u16, name: &str, value: Option<String>) {
        let progress = self.delivery(index).progress.as_mut();
        if let Some(request) = progress.and_then(|progress| progress.requests.last_mut()) {
            request.details.set(name, value);
        }
    }
}
