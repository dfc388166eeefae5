//! What the partner's HTTP answer means for the request that we sent.

use consign_as2::{Headers, Request};
use consign_config::Partner;
use consign_connector::{AttemptError, AttemptReport, Outcome};
use consign_connector_http::{answer, check_response, mask};
use consign_hub::ReceiptVerdict;
use consign_model::Fault;
use consign_net::client::{Ending, Response};

use super::Outgoing;
use crate::coding;
use crate::receipt::Arrived;

pub(super) fn judge(
    sent: &Outgoing,
    partner: &Partner,
    place: &str,
    response: &Response,
) -> Result<AttemptReport, AttemptError> {
    let answered = format!("{place} answered HTTP {}", response.status.as_u16());
    let lines = coding::lines_after_decoding(&mask::credentials(response.head.header_lines()));
    // Servers put receipts into error responses too, and refusals into the answer to any request.
    let arrived = Arrived::read(partner, &lines, &response.body, consign_model::Time::now());
    if let Ok(arrived) = &arrived
        && arrived.receipt.answers(&sent.message_id)
        && let Some(report) = settle(sent, partner, arrived, &answered, response)
    {
        return Ok(report);
    }
    check_response(place, place, response)?;
    let fault = |code, text: String| Fault::new(code, text).about(&partner.name);

    let asked = Request::new(Headers::parse(&sent.header_lines)).ok().and_then(|it| it.receipt);
    let error = match (asked, arrived) {
        (None, _) => {
            return Ok(AttemptReport::delivered(answered + "; no receipt was asked for"));
        }
        (Some(asked), _) if asked.url.is_some() => {
            let report = AttemptReport::new(Outcome::AwaitingReceipt(answered.into()));
            return Ok(AttemptReport { may_have_arrived: response.repeated, ..report });
        }
        _ if response.ending == Ending::BrokenOff => {
            let text = answered + ", but the answer broke off before its receipt was whole";
            AttemptError::temporary(fault("receipt_cut_short", text))
        }
        (_, Ok(Arrived { receipt, .. })) => AttemptError::permanent(fault(
            "receipt_for_other_message",
            format!(
                "{answered} with a receipt for another message: its Original-Message-ID is {}, not {}, \
             and it says {}; ask the partner what arrived",
                answer::excerpt(
                    receipt.original_message_id.as_deref().unwrap_or("missing").as_bytes()
                ),
                sent.message_id,
                answer::excerpt(receipt.disposition.to_string().as_bytes()),
            ),
        )),
        (_, Err(error)) => AttemptError::permanent(fault(
            "receipt_missing",
            format!(
                "{answered}, but {error}; check `url`, and whether the partner sends synchronous receipts"
            ),
        )),
    };
    Err(error.may_have_arrived(true))
}

/// `None` if the status says more than the receipt does.
fn settle(
    sent: &Outgoing,
    partner: &Partner,
    arrived: &Arrived,
    answered: &str,
    response: &Response,
) -> Option<AttemptReport> {
    let (verdict, says) = arrived.judge(&sent.header_lines, &sent.mics);
    if verdict == ReceiptVerdict::Untrusted && answer::is_temporary(response.status) {
        return None;
    }
    let mut text = format!("{answered}; {says}");
    let is_repeat = sent.unanswered || response.repeated;
    if verdict == ReceiptVerdict::Rejected && is_repeat {
        text.push_str("; an earlier attempt may have arrived, and some servers refuse any repeat");
    }
    // A positive receipt that we cannot accept still means that the partner has the document.
    let may_have_arrived = verdict != ReceiptVerdict::Confirmed
        && (is_repeat || arrived.receipt.disposition.is_positive());
    let outcome = match verdict {
        ReceiptVerdict::Confirmed => Outcome::Delivered(text.into()),
        _ => Outcome::Failed(Fault::new(arrived.fault_code(verdict), text).about(&partner.name)),
    };
    let receipt = Some(arrived.to_stored());
    Some(AttemptReport { may_have_arrived, receipt, ..AttemptReport::new(outcome) })
}
