//! No second copy leaves without a person's confirmation.

use consign_core::Selector;
use consign_model::Posting;

use super::actions::{DISCARD, MOVE, Past, REDELIVER, message_with};
use super::*;

fn needs_confirming<T>(result: Result<T, Rejection>) -> bool {
    match result {
        Ok(_) => false,
        Err(Rejection::NeedsConfirmation(_)) => true,
        Err(other) => panic!("{other}"),
    }
}

fn unanswered(outcome: Ending) -> AttemptReport {
    AttemptReport { may_have_arrived: true, ..outcome.report("no answer") }
}

#[test]
fn move_and_correct_ask_whenever_the_partner_may_have_the_message() {
    for (past, asks) in [
        (Past::NeverArrived, false),
        (Past::Answered(ReceiptVerdict::Rejected), false),
        (Past::Unanswered, true),
        (Past::Awaiting, true),
        (Past::TimedOut, true),
    ] {
        let hub = Hub::new(|_| ());
        let (moved, corrected) = (message_with(&hub, past), message_with(&hub, past));
        let order = ActionRequest { dry_run: true, ..ActionRequest::new(MOVE, None) };
        assert_eq!(needs_confirming(hub.order(moved, order)), asks, "{past:?}");
        assert_eq!(needs_confirming(hub.replace(corrected, "as2")), asks, "{past:?}");
    }
}

#[test]
fn redeliver_asks_if_a_receipt_confirmed_the_delivery_after_it_was_discarded() {
    for past in [Past::Awaiting, Past::TimedOut, Past::Answered(ReceiptVerdict::Rejected)] {
        let hub = Hub::new(|_| ());
        let id = message_with(&hub, past);
        hub.confirm(id, DISCARD).unwrap();
        hub.receipt(id, "<1>", ReceiptVerdict::Confirmed).unwrap();
        assert!(needs_confirming(hub.act(id, REDELIVER)), "{past:?}");
        assert_eq!(hub.confirm(id, REDELIVER), Ok(true));
    }
}

#[test]
fn a_post_that_was_cut_off_by_a_crash_may_have_arrived() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    hub.restart_after(MILLISECOND);
    hub.finish(&hub.attempt(), PERMANENT);
    assert!(needs_confirming(hub.act(id, MOVE)));
    assert!(needs_confirming(hub.replace(id, "post")));
    assert!(!needs_confirming(hub.act(id, DISCARD)), "discarding sends nothing");
}

#[test]
fn a_replaced_original_is_redelivered_only_when_confirmed() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    hub.finish(&hub.attempt(), PERMANENT);
    let copy = hub.replace(id, "post").unwrap();
    assert!(needs_confirming(hub.act(id, REDELIVER)));
    assert_eq!(hub.deliver_all(), [copy]);
}

#[test]
fn a_corrected_copy_goes_unasked_to_nobody_who_has_had_an_earlier_version() {
    let hub = Hub::new(|config| _ = config.target("as2-b"));
    let mut id = hub.send("as2,spare,post");
    for _ in 0..2 {
        hub.serve(Duration::ZERO, |it| {
            match it.delivery.target().map_or("", |name| name.as_str()) {
                "post" => PERMANENT,
                _ => Ending::Delivered,
            }
        });
        id = hub.replace(id, "as2-b,spare,post").unwrap();
    }
    hub.finish(&hub.attempt(), PERMANENT);
    hub.restart_after(MILLISECOND);

    assert_eq!(hub.act(id, Action::Redispatch), Ok(false));
    let to_partner = Action::Move { which: Selector::All, to: Some("as2-b".into()) };
    assert!(needs_confirming(hub.act(id, to_partner)));
    assert!(needs_confirming(hub.act(id, MOVE)));
    hub.confirm(id, MOVE).unwrap();
    assert_eq!(hub.attempt().delivery.target().unwrap(), "spare");
}

#[test]
fn a_replaced_original_is_moved_only_when_confirmed() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    hub.finish(&hub.attempt(), PERMANENT);
    hub.replace(id, "post").unwrap();
    hub.confirm(id, REDELIVER).unwrap();
    hub.serve(Duration::ZERO, |_| PERMANENT);
    assert!(needs_confirming(hub.act(id, MOVE)));
}

#[test]
fn of_two_corrections_at_once_exactly_one_is_stored() {
    let hub = Hub::new(|config| config.target("post").is_sequential = true);
    let id = hub.send("nowhere");
    let [first, second] = [(); 2].map(|()| {
        let mut copy = hub.submission("post", None);
        copy.id.hash = id.hash;
        copy
    });
    let node = hub.cluster.node(id);
    let (first, second) = hub.call(async move {
        let (first, second) = (node.replace(id, first, false), node.replace(id, second, false));
        futures_lite::future::zip(first, second).await
    });
    assert_ne!(first.is_ok(), second.is_ok());
    assert_eq!(hub.deliver_all(), [hub.message(id).state.replaced_by().unwrap()]);
}

#[test]
fn a_post_gets_a_new_key_only_after_a_final_answer() {
    let answered = |outcome: Ending| outcome.report("the answer");
    for (reports, is_new) in [
        (vec![answered(Ending::Delivered)], true),
        (vec![answered(PERMANENT)], true),
        (vec![answered(TRANSIENT), answered(PERMANENT)], true),
        (vec![unanswered(TRANSIENT), answered(Ending::Delivered)], true),
        (vec![answered(TRANSIENT)], false),
        (vec![unanswered(TRANSIENT)], false),
        (vec![unanswered(TRANSIENT), answered(PERMANENT)], false),
    ] {
        let hub = Hub::new(|_| ());
        let (id, row) = (hub.send("post"), format!("{reports:?}"));
        for report in reports {
            hub.run(Duration::from_secs(40));
            hub.report(&hub.attempt(), report);
        }
        hub.act(id, REDELIVER).unwrap();
        assert_eq!(hub.attempt().delivery.posting().key_number != 0, is_new, "{row}");
    }
}

#[test]
fn attachments_that_were_accepted_are_not_posted_again_under_the_new_key() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    hub.report(&hub.attempt(), AttemptReport { parts_accepted: 1, ..PERMANENT.report("400") });
    assert!(needs_confirming(hub.act(id, MOVE)));
    hub.act(id, REDELIVER).unwrap();
    let posting = Posting { key_number: 1, parts_accepted: 1, ..Posting::default() };
    assert_eq!(hub.attempt().delivery.posting(), posting);
}

#[test]
fn no_attempt_starts_beside_one_that_a_receipt_has_overtaken() {
    let hub = Hub::new(|_| ());
    let (id, attempt) = (hub.send("as2"), hub.attempt());
    hub.pack(&attempt, "<1>").unwrap();
    hub.receipt(id, "<1>", ReceiptVerdict::Confirmed).unwrap();
    assert!(matches!(hub.confirm(id, REDELIVER), Err(Rejection::Conflict(_))));
    hub.finish(&attempt, Ending::AwaitingReceipt);
    assert_eq!(hub.act(id, REDELIVER), Ok(true));
}

#[test]
fn two_senders_to_one_partner_make_one_delivery_which_the_followers_of_both_wait_for() {
    let hub = Hub::new(|config| _ = config.target("as2-b"));
    let id = hub.send("as2>as2-b>files");
    assert_eq!(hub.said(id, "sender as2-b is passed over").len(), 1);
    hub.finish(&hub.attempt(), Ending::Delivered);
    assert_eq!(hub.attempt().delivery.target().unwrap(), "files");
    assert_eq!(hub.act(id, Action::Redispatch), Ok(false));
}

#[test]
fn a_message_that_was_moved_to_another_sender_is_not_sent_by_both_unasked() {
    let hub = Hub::new(|config| _ = config.target("as2-b"));
    let id = hub.send("as2");
    hub.finish(&hub.attempt(), PERMANENT);
    hub.act(id, Action::Move { which: Selector::All, to: Some("as2-b".into()) }).unwrap();
    assert!(needs_confirming(hub.act(id, REDELIVER)));
}

#[test]
fn a_move_to_a_target_that_has_the_message_sends_it_or_says_why_not() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post,spare");
    let outcome = |it: &ClaimedDelivery| match it.delivery.target().map_or("", |name| name.as_str())
    {
        "post" => PERMANENT,
        _ => Ending::Delivered,
    };
    hub.serve(Duration::ZERO, outcome);
    assert!(needs_confirming(hub.act(id, MOVE)));
    hub.confirm(id, MOVE).unwrap();
    assert_eq!(hub.attempt().delivery.target().unwrap(), "spare");

    let follower = hub.send("post>spare");
    hub.finish(&hub.attempt(), PERMANENT);
    hub.act(follower, MOVE).unwrap();
    assert_eq!(hub.deliver_all(), [follower]);
}

#[test]
fn an_id_that_is_taken_is_refused_and_overwrites_nothing() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    hub.deliver_all();
    hub.restart_after(MILLISECOND);
    let (before, node) = (hub.message(id), hub.cluster.node(id));
    let twin = Submission { id, ..hub.submission("files", None) };
    let results = hub.call(async move {
        (node.begin(twin.clone()).await.is_err(), node.admit(twin).await.is_err())
    });
    assert_eq!((results, hub.message(id)), ((true, true), before));
}
