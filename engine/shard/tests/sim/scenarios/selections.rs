//! An action touches the deliveries that were meant, and no others.

use consign_core::Selector;
use consign_model::DeliveryState;

use super::actions::{DISCARD, MOVE};
use super::*;

fn open_targets(hub: &Hub, id: MessageId) -> Vec<String> {
    let deliveries = hub.message(id).state.deliveries.into_iter();
    deliveries.filter(|it| !it.is_finished()).map(|it| it.target().unwrap().to_string()).collect()
}

#[test]
fn ending_an_error_twice_leaves_the_healthy_deliveries() {
    for (action, left) in [(DISCARD, vec!["files"]), (MOVE, vec!["files", "spare"])] {
        let hub = Hub::new(|config| {
            config.target("files").is_running = false;
            config.target("spare").is_running = false;
        });
        let id = hub.send("post,files");
        hub.finish(&hub.attempt(), PERMANENT);
        assert!(hub.message(id).state.needs_attention());
        hub.act(id, action).unwrap();
        assert!(!hub.message(id).state.needs_attention());
        assert!(matches!(hub.confirm(id, DISCARD), Err(Rejection::Conflict(_))));
        assert_eq!(open_targets(&hub, id), left);
    }
}

#[test]
fn a_message_that_was_chosen_by_its_status_loses_only_deliveries_of_that_status() {
    let hub = Hub::new(|config| config.target("files").is_running = false);
    let id = hub.send("post,files");
    hub.finish(&hub.attempt(), TRANSIENT);
    let chosen_by = |status, action| ActionRequest {
        statuses: vec![status],
        ..ActionRequest::new(action, None)
    };
    for action in [DISCARD, Action::Discard(Selector::Target("files".into()))] {
        assert!(hub.order(id, chosen_by(Status::Error, action)).is_err());
    }
    hub.order(id, chosen_by(Status::Retrying, DISCARD)).unwrap();
    assert_eq!(open_targets(&hub, id), ["files"]);
}

#[test]
fn an_action_for_an_earlier_revision_is_refused() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    let shown = hub.message(id).state.revision;
    hub.finish(&hub.attempt(), PERMANENT);
    let at =
        |revision| ActionRequest { revision: Some(revision), ..ActionRequest::new(DISCARD, None) };
    assert_eq!(hub.order(id, at(shown)), Err(Rejection::Changed));
    assert_eq!(hub.order(id, at(shown + 1)), Ok(true));
}

#[test]
fn a_receipt_that_cannot_be_posted_needs_a_person_unless_it_is_for_a_refusal() {
    let hub = Hub::new(|_| ());
    let fails_receipts = |it: &ClaimedDelivery| {
        if it.delivery.is_receipt() { PERMANENT } else { Ending::Delivered }
    };
    let [id, refused] = [Intake::Accept, Intake::Refuse].map(|intake| {
        hub.send_with("post", |submission| {
            submission.intake = intake;
            submission.owes_receipt_to = Some("acme".into());
        })
    });
    hub.serve(Duration::ZERO, fails_receipts);
    assert!(hub.message(refused).state.is_finished() && hub.alerts(refused).is_empty());
    assert_eq!(hub.status(id), Status::Delivered);
    assert_eq!(hub.alerts(id), [AlertKind::ReceiptUndelivered]);
    assert!(matches!(hub.replace(id, "post"), Err(Rejection::Conflict(_))));

    hub.act(id, Action::Redeliver(Selector::All)).unwrap();
    assert_eq!(hub.serve(Duration::ZERO, fails_receipts).len(), 1);
    hub.act(id, DISCARD).unwrap();
    assert_eq!((hub.alerts(id), hub.delivery(id, 0).state), (vec![], DeliveryState::Delivered));
    let waiter = hub.send_with("files", |submission| submission.after = Some(id));
    assert_eq!(hub.deliver_all(), [waiter]);
}
