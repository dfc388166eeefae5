//! Status, alerts and being finished, stated a second time and apart from the engine.

use consign_model::DeliveryState::{
    AwaitingReceipt, Delivered, Delivering, Failed, Queued, Retrying, Stalled,
};
use consign_model::{AlertKind, Delivery, MessageId, State, Status, Verdict};

/// The receipts that we owe do not count.
fn to_targets(state: &State) -> impl Iterator<Item = (u16, &Delivery)> {
    (0..).zip(&state.deliveries).filter(|(_, delivery)| delivery.target().is_some())
}

pub fn has_ended(delivery: &Delivery) -> bool {
    delivery.state == Delivered || delivery.state == Failed && delivery.resolution.is_some()
}

pub fn is_finished(state: &State) -> bool {
    let needs_nothing = matches!(state.verdict, Verdict::Refused | Verdict::Expired)
        || state.dismissed
        || to_targets(state).next().is_some();
    needs_nothing && state.deliveries.iter().all(has_ended)
}

/// It is delivered, or it is clear that it will not be.
pub fn is_settled(state: &State) -> bool {
    matches!(state.verdict, Verdict::Refused | Verdict::Failed)
        || state.dismissed
        || status(state) == Status::Delivered
        || to_targets(state).any(|(_, delivery)| delivery.resolution.is_some())
}

fn status(state: &State) -> Status {
    let any = |wanted| to_targets(state).any(|(_, delivery)| delivery.state == wanted);
    match state.verdict {
        Verdict::Pending => Status::Received,
        Verdict::Refused => Status::Refused,
        Verdict::Failed => Status::Error,
        _ if any(Failed) => Status::Error,
        _ if any(Stalled) => Status::Stalled,
        _ if any(Retrying) => Status::Retrying,
        _ if any(Queued) || any(Delivering) => Status::InProgress,
        _ if any(AwaitingReceipt) => Status::AwaitingReceipt,
        _ if any(Delivered) => Status::Delivered,
        _ => Status::NotRouted,
    }
}

pub fn check(id: MessageId, state: &State) {
    assert_eq!(state.status(), Some(status(state)), "the status of {id}");
    let mut due = match status(state) {
        _ if state.dismissed => vec![],
        Status::NotRouted => vec![(AlertKind::MessageNotRouted, None)],
        _ if state.verdict == Verdict::Failed => vec![(AlertKind::MessageFailed, None)],
        _ => vec![],
    };
    for (index, delivery) in (0..).zip(&state.deliveries) {
        let is_receipt = delivery.target().is_none();
        let is_accepted = state.verdict == Verdict::Accepted;
        assert!(is_accepted || is_receipt, "{id} is not accepted, and has a delivery");
        assert!(delivery.resolution.is_none() || delivery.state == Failed, "{id}: {delivery:?}");
        let waits = matches!(delivery.state, Retrying | AwaitingReceipt);
        assert!(!waits || delivery.deadline.is_some(), "{id} waits with no deadline");
        match delivery.state {
            Stalled => due.push((AlertKind::DeliveryStalled, Some(index))),
            Failed if is_receipt && !has_ended(delivery) => {
                assert!(is_accepted, "the receipt for the refusal {id} needs a person");
                due.push((AlertKind::ReceiptUndelivered, Some(index)));
            }
            Failed if !has_ended(delivery) => due.push((AlertKind::MessageFailed, Some(index))),
            _ => {}
        }
    }
    let open: Vec<_> = state.alerts.iter().map(|alert| (alert.kind, alert.delivery)).collect();
    assert_eq!(open, due, "the alerts of {id}");
}
