//! What an asynchronous receipt does to the delivery it answers, early, late or repeated.

use consign_log::{Attributes, Content, DeliveryState, FaultKind};

use super::{Draft, Rejection};

/// The name, among a request's details, of what its receipt said.
const RESULT: &str = "receipt_result";
const CONFIRMED: &str = "confirmed";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    Confirmed,
    /// It is the partner's, and negative or with the wrong MIC.
    Rejected,
    /// It does not verify as the partner's.
    Untrusted,
}

#[derive(Debug, Clone)]
pub struct StoredReceipt {
    /// Header lines, an empty line, the body. Held, never a blob.
    pub content: Content,
    /// Added to the request's details.
    pub details: Attributes,
}

#[derive(Debug, Clone)]
pub struct ReceiptReport {
    /// The Message-ID of the request it answers, as that is stored.
    pub request_id: String,
    pub finding: Finding,
    /// It says that the partner has the document, whatever else is wrong with it.
    pub is_positive: bool,
    pub text: String,
    pub receipt: StoredReceipt,
}

impl Draft<'_> {
    pub fn receipt(&mut self, index: u16, report: &ReceiptReport) -> Result<(), Rejection> {
        let unknown = || Rejection::NotFound(format!("no request {} was sent", report.request_id));
        let delivery = self.state.deliveries.get(usize::from(index)).ok_or_else(unknown)?;
        let requests = delivery.requests();
        let at =
            requests.iter().position(|r| r.message_id == report.request_id).ok_or_else(unknown)?;
        let (request, text) = (&requests[at], report.text.as_str());
        let is_current = delivery.request_to_repeat() == Some(request);
        let is_open = delivery.state != DeliveryState::Delivered && delivery.resolution.is_none();
        let is_repeat = match report.finding {
            Finding::Confirmed => request.details.get(RESULT) == Some(CONFIRMED),
            _ => request.receipt.is_some(),
        };
        let why_not = match report.finding {
            Finding::Untrusted => "a receipt that does not verify",
            _ if is_repeat => "a further receipt",
            Finding::Confirmed if is_open => "",
            Finding::Rejected if is_open && is_current => "",
            _ if is_open => "a receipt for an earlier request",
            _ => "a receipt after the delivery had ended",
        };
        if report.finding != Finding::Untrusted && !is_repeat {
            self.store_receipt(
                index,
                at,
                report.receipt.clone(),
                report.finding == Finding::Confirmed,
            );
        }
        if report.finding != Finding::Untrusted && report.is_positive {
            let delivery = self.delivery(index);
            delivery.may_have_arrived = true;
            if report.finding == Finding::Rejected && is_current {
                self.mark_unanswered(index);
            }
        }
        match report.finding {
            _ if !why_not.is_empty() => {
                self.say_of(index, format_args!("{why_not} changes nothing: {text}"))
            }
            Finding::Confirmed => self.deliver(index, text),
            _ => self.fail(index, FaultKind::Operation, text),
        }
        Ok(())
    }

    pub(super) fn store_receipt(
        &mut self,
        index: u16,
        at: usize,
        receipt: StoredReceipt,
        is_good: bool,
    ) {
        let progress = self.delivery(index).progress.as_mut();
        let Some(request) = progress.and_then(|progress| progress.requests.get_mut(at)) else {
            return;
        };
        let is_replaced = |name: &str| name == RESULT || receipt.details.get(name).is_some();
        request.details.0.retain(|(name, _)| !is_replaced(name));
        request.details.0.extend(receipt.details.0);
        request.details.push(RESULT, if is_good { CONFIRMED } else { "rejected" });
        request.receipt = Some(receipt.content);
        request.unanswered &= !is_good;
    }
}
