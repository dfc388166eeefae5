//! Redeliver, Redispatch, Move, Discard and the corrected copy.

use consign_core::Selector;
use consign_model::{DeliveryState, Resolution};

use super::*;

pub const REDELIVER: Action = Action::Redeliver(Selector::Named(0));
pub const DISCARD: Action = Action::Discard(Selector::All);
pub const MOVE: Action = Action::Move { which: Selector::All, to: None };

/// How the first request ended.
#[derive(Debug, Clone, Copy)]
pub enum Past {
    NeverArrived,
    Unanswered,
    Awaiting,
    TimedOut,
    Answered(ReceiptVerdict),
}

pub fn message_with(hub: &Hub, past: Past) -> MessageId {
    let (id, attempt) = (hub.send("as2"), hub.attempt());
    hub.pack(&attempt, "<1>").unwrap();
    let (outcome, may_have_arrived) = match past {
        Past::NeverArrived => (TRANSIENT, false),
        Past::Unanswered => (TRANSIENT, true),
        _ => (Ending::AwaitingReceipt, false),
    };
    hub.report(&attempt, AttemptReport { may_have_arrived, ..outcome.report("sent") });
    match past {
        Past::TimedOut => hub.run(DAY),
        Past::Answered(finding) => hub.receipt(id, "<1>", finding).unwrap(),
        _ => {}
    }
    id
}

#[test]
fn redeliver_repeats_the_request_unless_it_was_answered_or_the_profile_has_changed() {
    for (past, has_new_profile, is_afresh, needs_confirming) in [
        (Past::NeverArrived, false, false, false),
        (Past::Unanswered, false, false, false),
        (Past::Awaiting, false, false, false),
        (Past::TimedOut, false, false, false),
        (Past::Answered(ReceiptVerdict::Rejected), false, true, false),
        (Past::Answered(ReceiptVerdict::Confirmed), false, true, false),
        (Past::NeverArrived, true, true, false),
        (Past::Unanswered, true, true, true),
        (Past::Awaiting, true, true, true),
        (Past::TimedOut, true, true, true),
    ] {
        let hub = Hub::new(|_| ());
        let id = message_with(&hub, past);
        hub.configure(|config| config.profile += u64::from(has_new_profile));
        let row = format!("{past:?}, new profile: {has_new_profile}");
        match hub.act(id, REDELIVER) {
            Err(Rejection::NeedsConfirmation(why)) if needs_confirming => {
                assert!(why.contains("second copy") && hub.attempts().is_empty(), "{row}");
                hub.confirm(id, REDELIVER).unwrap();
            }
            result => assert_eq!((result, needs_confirming), (Ok(true), false), "{row}"),
        }
        assert_eq!(hub.attempt().delivery.request_to_repeat().is_none(), is_afresh, "{row}");
    }
}

#[test]
fn a_retry_repeats_the_stored_request_even_after_a_crash() {
    let hub = Hub::new(|_| ());
    let id = message_with(&hub, Past::Unanswered);
    hub.restart_after(DAY);
    let request = hub.attempt().delivery.request_to_repeat().cloned().unwrap();
    assert_eq!((&*request.message_id, &*hub.read(id, &request.body)), ("<1>", &b"packed"[..]));
}

#[test]
fn redeliver_in_bulk_leaves_what_is_delivered_awaited_or_ended() {
    let hub = Hub::new(|_| ());
    let discarded = message_with(&hub, Past::NeverArrived);
    hub.act(discarded, DISCARD).unwrap();
    let delivered = message_with(&hub, Past::Answered(ReceiptVerdict::Confirmed));
    for id in [discarded, delivered, message_with(&hub, Past::Awaiting)] {
        let bulk = hub.act(id, Action::Redeliver(Selector::All));
        assert!(matches!(bulk, Err(Rejection::Conflict(_))), "{bulk:?}");
        assert_eq!(hub.act(id, REDELIVER), Ok(true));
        assert_eq!(hub.deliver_all(), [id]);
    }
}

#[test]
fn redeliver_gives_a_fresh_budget_and_a_dry_run_changes_nothing() {
    let hub = Hub::new(|config| config.target("post").retry.attempts = 3);
    let id = hub.send("post");
    assert_eq!(hub.serve(DAY, |_| TRANSIENT).len(), 3);
    let before = hub.message(id);
    for action in [REDELIVER, MOVE, DISCARD] {
        assert_eq!(
            hub.order(id, ActionRequest { dry_run: true, ..ActionRequest::new(action, None) }),
            Ok(true)
        );
        assert_eq!(hub.message(id), before);
    }
    hub.act(id, REDELIVER).unwrap();
    assert_eq!(hub.serve(DAY, |_| TRANSIENT).len(), 3);
    let line = hub.message(id).history.into_iter().find(|line| line.text().contains("redelivery"));
    assert_eq!(line.unwrap().user.as_deref(), Some("admin"));
}

#[test]
fn move_and_discard_end_a_delivery_without_calling_the_message_delivered() {
    for (action, resolution, spare) in
        [(MOVE, Resolution::Moved, 1), (DISCARD, Resolution::Discarded, 0)]
    {
        let hub = Hub::new(|_| ());
        let (id, attempt) = (hub.send("as2"), hub.attempt());
        assert!(matches!(hub.confirm(id, action.clone()), Err(Rejection::Conflict(_))));
        hub.pack(&attempt, "<1>").unwrap();
        hub.finish(&attempt, Ending::AwaitingReceipt);
        assert!(matches!(hub.act(id, action.clone()), Err(Rejection::NeedsConfirmation(_))));
        hub.confirm(id, action).unwrap();
        assert_eq!(hub.deliver_all().len(), spare);
        hub.receipt(id, "<1>", ReceiptVerdict::Confirmed).unwrap();

        let (message, delivery) = (hub.message(id), hub.delivery(id, 0));
        assert_eq!(
            (delivery.state, delivery.resolution),
            (DeliveryState::Failed, Some(resolution))
        );
        assert_eq!((hub.status(id), hub.alerts(id)), (Status::Error, vec![]));
        assert!(message.state.is_finished());
        assert_eq!(hub.read(id, &message.facts.parts[0].content), b"ISA*00");
    }
}

#[test]
fn redispatch_adds_only_the_missing_deliveries() {
    let hub = Hub::new(|_| ());
    let (unrouted, half) = (hub.send("new"), hub.send("post,new"));
    assert_eq!(hub.deliver_all(), [half]);
    assert_eq!(hub.alerts(unrouted), [AlertKind::MessageNotRouted]);
    assert_eq!(hub.act(unrouted, Action::Redispatch), Ok(false));
    hub.configure(|config| _ = config.target("new"));
    for id in [unrouted, half] {
        assert_eq!(hub.act(id, Action::Redispatch), Ok(true));
        assert_eq!(hub.deliver_all(), [id]);
        assert_eq!((hub.status(id), hub.alerts(id)), (Status::Delivered, vec![]));
    }
}

#[test]
fn a_corrected_copy_takes_the_place_in_line_and_the_waiters() {
    let hub = Hub::new(|config| config.target("post").is_sequential = true);
    let (original, next) = (hub.send("post"), hub.send("post"));
    hub.finish(&hub.attempt(), PERMANENT);
    let waiter = hub.send_with("files", |submission| submission.after = Some(original));
    let copy = hub.replace(original, "post").unwrap();
    hub.restart_after(MILLISECOND);

    let first = hub.attempt();
    assert_eq!(first.lease.delivery.message, copy);
    hub.finish(&first, Ending::Delivered);
    let mut rest = hub.deliver_all();
    rest.sort();
    assert_eq!(rest, [next, waiter]);
    assert_eq!(hub.message(original).state.replaced_by(), Some(copy));
    assert_eq!(hub.delivery(original, 0).resolution, Some(Resolution::Replaced));
    for id in [original, copy] {
        assert!(matches!(hub.replace(id, "post"), Err(Rejection::Conflict(_))));
    }
}

#[test]
fn a_corrected_copy_of_an_unrouted_message_is_routed_itself() {
    let hub = Hub::new(|_| ());
    let original = hub.send("nowhere");
    let copy = hub.replace(original, "post").unwrap();
    assert_eq!(hub.deliver_all(), [copy]);
    assert_eq!(hub.message(original).state.replaced_by(), Some(copy));
    assert_eq!(hub.alerts(original), []);
}

#[test]
fn a_waiter_that_is_replaced_and_then_redelivered_still_waits() {
    let hub = Hub::new(|_| ());
    let first = hub.send_awaiting();
    let waiter = hub.send_with("post", |submission| submission.after = Some(first));
    hub.replace(waiter, "post").unwrap();
    hub.confirm(waiter, REDELIVER).unwrap();
    assert_eq!(hub.deliver_all(), []);
    hub.receipt(first, "<1>", ReceiptVerdict::Confirmed).unwrap();
    assert_eq!(hub.deliver_all().len(), 2);
}
