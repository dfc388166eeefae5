//! Makes a message's state tell the truth after a salvage or a restore.

use consign_log::{
    Alert, AlertKind, Content, Delivery, DeliveryState, Fault, FaultKind, Line, Message, Time,
    Verdict,
};

use crate::reading::Losses;

const DOCUMENT_LOST: &str = "the document was lost with damaged storage; have it sent again";
const OUTCOME_LOST: &str = "its latest record may have been lost with damaged storage, so it may \
    have been delivered already; check at the target, then redeliver or discard it";

/// It would be attempted with nobody's help.
pub(crate) fn goes_by_itself(delivery: &Delivery) -> bool {
    use DeliveryState::{Delivering, Queued, Retrying, Stalled};
    matches!(delivery.state, Queued | Delivering | Retrying | Stalled)
}

pub(crate) fn say(message: &mut Message, user: &str, text: String, now: Time) {
    message.history.push(Line { at: now, text, user: Some(user.into()) });
    let state = &mut message.state;
    (state.revision, state.modified_at, state.modified_by) = (state.revision + 1, now, user.into());
}

/// For a delivery that may have gone further than its record says.
pub(crate) fn distrust(delivery: &mut Delivery) {
    delivery.may_have_arrived = true;
    let progress = delivery.progress.get_or_insert_default();
    progress.posting.is_unanswered = true;
    // That a temporary file is gone proves its delivery only to the log that saw it all, and only on
    // the disk where it was made. So it is written again.
    progress.files.clear();
    if let Some(request) = progress.requests.last_mut().filter(|it| it.receipt.is_none()) {
        request.unanswered = true;
    }
}

/// Says whether the message is worth keeping.
pub(crate) fn after_losses(message: &mut Message, losses: &Losses, now: Time) -> bool {
    let Some(loss) = losses.describe() else { return true };
    // A repeat then gets a new receipt.
    message.facts.receipt.take_if(|it| matches!(it, Content::Blob(blob) if blob.is_lost()));
    if matches!(message.state.verdict, Verdict::Expired | Verdict::UnmatchedReceipt) {
        return !losses.facts;
    }
    say(message, "salvage", format!("salvaged from damaged storage: {loss}"), now);
    let state = &mut message.state;
    if losses.lacks_document() {
        // Unless the document has gone everywhere, the sender's next copy must be taken.
        state.holds_key &= !losses.facts && state.is_finished();
    }
    if losses.lacks_content() || losses.latest && state.verdict == Verdict::Pending {
        (state.verdict, state.dismissed) = (Verdict::Failed, false);
    }
    let mut lines = Vec::new();
    for delivery in state.deliveries.iter_mut().filter(|delivery| !delivery.is_finished()) {
        if losses.latest || losses.facts {
            distrust(delivery);
        }
        let cause = match (losses.lacks_document(), losses.latest && !delivery.is_receipt()) {
            _ if !goes_by_itself(delivery) => continue,
            (true, _) => DOCUMENT_LOST,
            (_, true) => OUTCOME_LOST,
            _ => continue,
        };
        (delivery.state, delivery.deadline) = (DeliveryState::Failed, None);
        delivery.last_error =
            Some(Box::new(Fault { kind: FaultKind::Operation, text: cause.into() }));
        let queue = if delivery.is_receipt() { "receipt" } else { &delivery.target };
        lines.push(format!("{queue}: failed: {cause}"));
    }
    lines.into_iter().for_each(|line| say(message, "salvage", line, now));
    raise_alerts(message, now);
    true
}

fn raise_alerts(message: &mut Message, now: Time) {
    let state = &mut message.state;
    let is_failed = state.verdict == Verdict::Failed && !state.dismissed;
    let failed = (0..).zip(&state.deliveries).filter(|(_, delivery)| delivery.needs_a_person());
    let mut causes: Vec<_> = failed
        .map(|(index, delivery)| match delivery.is_receipt() {
            true => (AlertKind::ReceiptUndelivered, Some(index)),
            false => (AlertKind::MessageFailed, Some(index)),
        })
        .collect();
    causes.extend(is_failed.then_some((AlertKind::MessageFailed, None)));
    state.alerts.retain(|alert| {
        causes.iter().all(|&(kind, delivery)| delivery != alert.delivery || kind == alert.kind)
    });
    for (kind, delivery) in causes {
        if !state.alerts.iter().any(|alert| alert.delivery == delivery) {
            let revision = state.revision;
            state.alerts.push(Alert {
                kind,
                delivery,
                revision,
                raised_at: now,
                acknowledged: None,
            });
        }
    }
}
