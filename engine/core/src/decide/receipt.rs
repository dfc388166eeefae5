//! What an asynchronous receipt does to the delivery it answers, early, late or repeated.

use consign_model::{Attributes, Content, DeliveryState, Event, Fault, SmolStr};

use super::{Draft, Rejection};

/// The name, among a request's details, of what its receipt said.
const RESULT: &str = "receipt_result";
const CONFIRMED: &str = "confirmed";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReceiptVerdict {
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
    pub verdict: ReceiptVerdict,
    /// It says that the partner has the document, whatever else is wrong with it.
    pub is_positive: bool,
    /// That of the fault, if it fails the delivery.
    pub code: SmolStr,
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
        let partner = delivery.queue.recipient().clone();
        let is_current = delivery.request_to_repeat() == Some(request);
        let is_open = delivery.state != DeliveryState::Delivered && delivery.resolution.is_none();
        let is_repeat = match report.verdict {
            ReceiptVerdict::Confirmed => request.details.get(RESULT) == Some(CONFIRMED),
            _ => request.receipt.is_some(),
        };
        let ignored_as = match report.verdict {
            ReceiptVerdict::Untrusted => Some("a receipt that does not verify"),
            _ if is_repeat => Some("a further receipt"),
            ReceiptVerdict::Confirmed if is_open => None,
            ReceiptVerdict::Rejected if is_open && is_current => None,
            _ if is_open => Some("a receipt for an earlier request"),
            _ => Some("a receipt after the delivery had ended"),
        };
        if report.verdict != ReceiptVerdict::Untrusted && !is_repeat {
            self.store_receipt(
                index,
                at,
                report.receipt.clone(),
                report.verdict == ReceiptVerdict::Confirmed,
            );
        }
        if report.verdict != ReceiptVerdict::Untrusted && report.is_positive {
            let delivery = self.delivery(index);
            delivery.may_have_arrived = true;
            if report.verdict == ReceiptVerdict::Rejected && is_current {
                self.mark_unanswered(index);
            }
        }
        match (ignored_as, report.verdict) {
            (Some(which), _) => self.record_for(
                index,
                Event::ReceiptIgnored { which: which.into(), says: text.into() },
            ),
            (None, ReceiptVerdict::Confirmed) => self.deliver(index, text.into()),
            (None, _) => self.fail(index, Fault::new(report.code.clone(), text).about(partner)),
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
