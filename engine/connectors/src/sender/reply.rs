//! What the partner's HTTP answer means for the request that we sent.

use consign_as2::{Headers, Request};
use consign_config::Partner;
use consign_log::FaultKind;
use consign_net::client::{Ending, Response};
use consign_runtime::{Finding, Outcome, Report};

use super::Outgoing;
use crate::attempt::Setback;
use crate::receipt::Arrived;
use crate::{answer, coding, mask};

pub(super) fn judge(
    sent: &Outgoing,
    partner: &Partner,
    place: &str,
    response: &Response,
) -> Result<Report, Setback> {
    let answered = format!("{place} answered HTTP {}", response.status.as_u16());
    let lines = coding::lines_after_decoding(&mask::credentials(response.head.header_lines()));
    // Servers put receipts into error responses too, and refusals into the answer to any request.
    let arrived = Arrived::read(partner, &lines, &response.body, consign_runtime::now());
    if let Ok(arrived) = &arrived
        && arrived.receipt.answers(&sent.message_id)
        && let Some(report) = settle(sent, arrived, &answered, response)
    {
        return Ok(report);
    }
    Setback::of_response(place, response).map_or(Ok(()), Err)?;

    let asked = Request::new(Headers::parse(&sent.header_lines)).ok().and_then(|it| it.receipt);
    let setback = match (asked, arrived) {
        (None, _) => {
            return Ok(Report::new(Outcome::Delivered, answered + "; no receipt was asked for"));
        }
        (Some(asked), _) if asked.url.is_some() => {
            let report = Report::new(Outcome::AwaitingReceipt, answered);
            return Ok(Report { may_have_arrived: response.repeated, ..report });
        }
        _ if response.ending == Ending::BrokenOff => {
            Setback::temporary(answered + ", but the answer broke off before its receipt was whole")
        }
        (_, Ok(Arrived { receipt, .. })) => Setback::lasting(format!(
            "{answered} with a receipt for another message: its Original-Message-ID is {}, not {}, \
             and it says {}; ask the partner what arrived",
            answer::excerpt(receipt.original_message_id.as_deref().unwrap_or("missing").as_bytes()),
            sent.message_id,
            answer::excerpt(receipt.disposition.to_string().as_bytes()),
        )),
        (_, Err(error)) => Setback::lasting(format!(
            "{answered}, but {error}; check `url`, and whether the partner sends synchronous receipts"
        )),
    };
    Err(setback.may_have_arrived(true))
}

/// `None` if the status says more than the receipt does.
fn settle(
    sent: &Outgoing,
    arrived: &Arrived,
    answered: &str,
    response: &Response,
) -> Option<Report> {
    let (finding, verdict) = arrived.judge(&sent.header_lines, &sent.mics);
    let mut text = format!("{answered}; {verdict}");
    let outcome = match finding {
        Finding::Confirmed => Outcome::Delivered,
        Finding::Untrusted if answer::is_temporary(response.status) => return None,
        Finding::Rejected | Finding::Untrusted => Outcome::Failed(FaultKind::Operation),
    };
    let is_repeat = sent.unanswered || response.repeated;
    if finding == Finding::Rejected && is_repeat {
        text.push_str("; an earlier attempt may have arrived, and some servers refuse any repeat");
    }
    // A positive receipt that we cannot accept still means that the partner has the document.
    let may_have_arrived =
        outcome != Outcome::Delivered && (is_repeat || arrived.receipt.disposition.is_positive());
    let receipt = Some(arrived.to_stored());
    Some(Report { may_have_arrived, receipt, ..Report::new(outcome, text) })
}
