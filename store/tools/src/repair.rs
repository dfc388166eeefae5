//! Makes a message's state tell the truth after a salvage or a restore.

use consign_model::{
    Content, Delivery, DeliveryState, Event, Fault, Line, Message, QueueKey, Time, Verdict,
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

/// Adds a line to the history, as a change of its own by `user`.
pub(crate) fn record(
    message: &mut Message,
    user: &str,
    queue: Option<QueueKey>,
    event: Event,
    now: Time,
) {
    message.history.push(Line { at: now, user: Some(user.into()), queue, event });
    message.state.revision += 1;
    message.state.modified_at = now;
    message.state.modified_by = user.into();
}

/// For a delivery that may have gone further than its record says.
pub(crate) fn mark_outcome_unknown(delivery: &mut Delivery) {
    delivery.may_have_arrived = true;
    let progress = delivery.progress.get_or_insert_default();
    progress.posting.is_unanswered = true;
    // A resume state, such as the name of a temporary file, proves something only together with the
    // whole log and on the machine where it was made. So the connector starts over.
    progress.resume = None;
    if let Some(request) = progress.requests.last_mut().filter(|it| it.receipt.is_none()) {
        request.unanswered = true;
    }
}

/// Says whether the message is worth keeping.
pub(crate) fn after_losses(message: &mut Message, losses: &Losses, now: Time) -> bool {
    let Some(loss) = losses.describe() else { return true };
    // A repeat then gets a new receipt.
    message.facts.receipt.take_if(|it| matches!(it, Content::Lost { .. }));
    if matches!(message.state.verdict, Verdict::Expired | Verdict::UnmatchedReceipt) {
        return !losses.facts;
    }
    record(message, "salvage", None, Event::Salvaged { loss: loss.into() }, now);
    let state = &mut message.state;
    if losses.lacks_document() {
        // Unless the document has gone everywhere, the sender's next copy must be taken.
        state.holds_key &= !losses.facts && state.is_finished();
    }
    if losses.lacks_content() || losses.latest && state.verdict == Verdict::Pending {
        state.verdict = Verdict::Failed;
        state.dismissed = false;
        // Finding its receiver would not bring its content back.
        state.links.iter_mut().for_each(|links| links.intake_fault = None);
    }
    let mut lines = Vec::new();
    for delivery in state.deliveries.iter_mut().filter(|delivery| !delivery.is_finished()) {
        if losses.latest || losses.facts {
            mark_outcome_unknown(delivery);
        }
        let fault = match (losses.lacks_document(), losses.latest && !delivery.is_receipt()) {
            _ if !goes_by_itself(delivery) => continue,
            (true, _) => Fault::new("document_lost", DOCUMENT_LOST),
            (_, true) => Fault::new("outcome_lost", OUTCOME_LOST),
            _ => continue,
        };
        delivery.state = DeliveryState::Failed;
        delivery.deadline = None;
        delivery.ready_since = None;
        let fault = delivery.last_error.insert(Box::new(fault)).clone();
        lines.push((delivery.queue.clone(), Event::Failed { fault }));
    }
    for (queue, event) in lines {
        record(message, "salvage", Some(queue), event, now);
    }
    message.state.update_alerts(now);
    true
}
