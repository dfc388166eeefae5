//! Order, flow control, and deliveries that are held on purpose.

use consign_core::Selector;

use super::timers::STALL;
use super::*;
use crate::harness::secs;

const HOUR: Duration = Duration::from_hours(1);

/// An attempt that puts its delivery off for an hour.
fn put_off(hub: &Hub) {
    hub.finish(&hub.attempt(), Ending::Transient { retry_after: Some(HOUR) });
}

/// The delivery waits unreminded for longer than a stall takes. `lift` then ends the hold, at a
/// target that has been stopped, and the reminders run their whole course.
#[track_caller]
fn is_reminded_only_after(
    hub: &Hub,
    id: MessageId,
    index: usize,
    hold: WaitReason,
    lift: impl FnOnce(),
) {
    hub.run(STALL * 2);
    assert_eq!(hub.wait_reason(id, index), Some(hold));
    assert_eq!(hub.said(id, "reminder"), []);
    lift();
    let lifted = hub.now();
    hub.run(STALL);
    assert_eq!(hub.said(id, "stalled after 5 reminders"), [lifted + STALL]);
}

fn stop(hub: &Hub, target: &'static str) {
    hub.configure(|config| config.target(target).is_running = false);
}

#[test]
fn held_by_order() {
    let hub = Hub::new(|config| config.target("post").is_sequential = true);
    let (head, next) = (hub.send("post"), hub.send("post"));
    hub.finish(&hub.attempt(), PERMANENT);
    stop(&hub, "post");
    is_reminded_only_after(&hub, next, 0, WaitReason::Order { head, has_failed: true }, || {
        hub.act(head, Action::Discard(Selector::All)).unwrap();
    });
}

#[test]
fn held_by_after() {
    let hub = Hub::new(|config| config.target("files").is_running = false);
    let first = hub.send_awaiting();
    let next = hub.send_with("files", |submission| submission.after = Some(first));
    is_reminded_only_after(&hub, next, 0, WaitReason::After, || {
        hub.receipt(first, "<1>", ReceiptVerdict::Confirmed).unwrap();
    });
}

#[test]
fn held_by_then() {
    let hub = Hub::new(|config| config.target("files").is_running = false);
    let id = hub.send("post>files");
    put_off(&hub);
    is_reminded_only_after(&hub, id, 1, WaitReason::Then, || {
        assert_eq!(hub.serve(HOUR - STALL * 2, |_| Ending::Delivered).len(), 1);
    });
}

#[test]
fn held_by_rate() {
    let hub = Hub::new(|config| config.target("post").spacing = Some(HOUR));
    let (first, next) = (hub.send("post"), hub.send("post"));
    assert_eq!(hub.deliver_all(), [first]);
    is_reminded_only_after(&hub, next, 0, WaitReason::Rate, || stop(&hub, "post"));
}

#[test]
fn held_by_the_receipt_cap() {
    let hub = Hub::new(|config| config.target("as2").awaiting_max = Some(1));
    let (_, next) = (hub.send_awaiting(), hub.send("as2"));
    is_reminded_only_after(&hub, next, 0, WaitReason::ReceiptCap, || stop(&hub, "as2"));
}

#[test]
fn held_by_a_partner_that_is_down() {
    let hub = Hub::new(|config| config.target("post").concurrency = Some(1));
    let ids: Vec<_> = (0..8).map(|_| hub.send("post")).collect();
    hub.serve(STALL * 2, |_| TRANSIENT);
    assert_eq!(hub.wait_reason(ids[7], 0), Some(WaitReason::PartnerDown));
    assert!(ids.iter().all(|&id| hub.said(id, "reminder").is_empty()));
    stop(&hub, "post");
    hub.run(STALL);
    assert_eq!(hub.status(ids[7]), Status::Stalled);
}

#[test]
fn while_a_partner_is_down_only_one_delivery_spends_attempts() {
    let hub = Hub::new(|config| {
        (config.target("post").concurrency, config.target("post").spacing) =
            (Some(1), Some(secs(1)));
    });
    let ids: Vec<_> = (0..30).map(|_| hub.send("post")).collect();
    let tries = hub.serve(HOUR, |_| TRANSIENT).len();
    assert!((100..140).contains(&tries), "{tries} is not about one probe in 30 s");
    let attempts: Vec<u32> = ids.iter().map(|&id| hub.delivery(id, 0).attempts).collect();
    assert_eq!(attempts[..5], [1, 1, 1, 1, 7]);
    assert_eq!(attempts[5..], [0; 25]);

    let back = hub.now();
    let drained = hub.serve(HOUR, |_| Ending::Delivered);
    assert_eq!(drained.len(), 30);
    assert!(drained[0].0 <= back + secs(30));
    assert!(drained[..29].windows(2).all(|pair| pair[1].0 == pair[0].0 + secs(1)));
}

#[test]
fn documents_that_a_server_chokes_on_do_not_hold_the_good_ones() {
    let hub = Hub::new(|_| ());
    let bad: Vec<_> = (0..6).map(|_| hub.send("post")).collect();
    let answer = |attempt: &ClaimedDelivery| match bad.contains(&attempt.lease.delivery.message) {
        true => TRANSIENT,
        false => Ending::Delivered,
    };
    hub.serve(secs(100), answer);
    let good = hub.send("post");
    hub.serve(secs(240), answer);
    assert_eq!(hub.status(good), Status::Delivered);
}

#[test]
fn a_group_keeps_its_order_across_shards_and_restarts() {
    let hub = Hub::new(|config| config.target("post").is_sequential = true);
    let mut ids: Vec<_> = (0..10).map(|_| hub.send("post")).collect();
    hub.restart_after(secs(1));
    // An ID from before the others must not put its message ahead of them.
    hub.cluster.shift_clock(-60_000);
    ids.extend((0..10).map(|_| hub.send("post")));
    assert_eq!(hub.deliver_all(), ids);
}

#[test]
fn a_failed_head_holds_only_its_group_until_a_person_frees_it() {
    let moved = Action::Move { which: Selector::All, to: None };
    for (action, head_goes) in [
        (Action::Redeliver(Selector::All), true),
        (moved, true),
        (Action::Discard(Selector::All), false),
    ] {
        let hub = Hub::new(|config| config.target("post").is_sequential = true);
        let (head, next) = (hub.send("post"), hub.send("post"));
        hub.finish(&hub.attempt(), PERMANENT);
        let other = hub.send_with("post", |submission| submission.group = Some("other".into()));
        assert_eq!(hub.deliver_all(), [other]);
        hub.act(head, action.clone()).unwrap();
        let delivered = hub.deliver_all();
        assert_eq!((delivered.contains(&head), delivered.contains(&next)), (head_goes, true));
        assert_eq!(hub.alerts(head), [], "{action:?}");
    }
}

#[test]
fn the_receipt_cap_holds_across_a_restart() {
    let hub = Hub::new(|config| config.target("as2").awaiting_max = Some(10));
    let ids: Vec<_> = (0..12).map(|_| hub.send("as2")).collect();
    let attempts = hub.attempts();
    assert_eq!(attempts.len(), 10);
    for attempt in attempts {
        hub.pack(&attempt, "<1>").unwrap();
        hub.finish(&attempt, Ending::AwaitingReceipt);
    }
    hub.restart_after(secs(1));
    assert!(hub.attempts().is_empty());
    hub.receipt(ids[3], "<1>", ReceiptVerdict::Confirmed).unwrap();
    assert_eq!(hub.attempt().lease.delivery.message, ids[10]);
}

#[test]
fn a_waiter_fails_with_a_predecessor_that_is_ended_and_can_go_ahead_without_it() {
    let moved = Action::Move { which: Selector::All, to: None };
    for (action, how) in [(Action::Discard(Selector::All), "discarded"), (moved, "moved")] {
        let hub = Hub::new(|config| config.target("spare").is_running = false);
        let first = hub.send("post>as2");
        hub.finish(&hub.attempt(), PERMANENT);
        let waiter = hub.send_with("files", |submission| submission.after = Some(first));
        hub.restart_after(secs(1));
        hub.act(first, action).unwrap();
        assert!(hub.error(waiter, 0).contains(&format!("{first}, which was {how}")));
        assert!(hub.error(first, 1).contains(&format!("to post, which was {how}")));
        for id in [waiter, first] {
            hub.act(id, Action::Redeliver(Selector::All)).unwrap();
            assert_eq!(hub.deliver_all(), [id]);
        }
    }
}

fn is_down(hub: &Hub) -> bool {
    let mut reports = (0..hub.cluster.layout.shards).flat_map(|it| hub.cluster.shard(it).queues());
    reports.any(|report| report.down_since.is_some())
}

#[test]
fn a_sequential_queue_outlasts_its_retry_policy_and_a_restart_and_drains_in_order() {
    let hub = Hub::new(|config| config.target("post").is_sequential = true);
    let ids: Vec<_> = (0..3).map(|_| hub.send("post")).collect();
    let tries = hub.serve(HOUR * 12, |_| TRANSIENT).len();
    assert!((135..165).contains(&tries), "{tries} is not about one try in 5 minutes");
    assert!(is_down(&hub));
    hub.restart_after(secs(1));
    let drained = hub.serve(secs(301), |_| Ending::Delivered);
    assert_eq!(drained.len(), 3);
    assert!(ids.iter().all(|&id| hub.status(id) == Status::Delivered) && !is_down(&hub));
}

#[test]
fn the_expiry_still_ends_the_head_of_a_sequential_queue() {
    let hub = Hub::new(|config| {
        config.target("post").is_sequential = true;
        config.target("post").retry.expiry = Some(HOUR * 6);
    });
    let head = hub.send("post");
    hub.serve(HOUR * 7, |_| TRANSIENT);
    assert_eq!(hub.status(head), Status::Error);
}

#[test]
fn one_failure_is_no_outage_and_two_that_are_far_apart_are() {
    let hub = Hub::new(|_| ());
    hub.send("post");
    put_off(&hub);
    assert!(!is_down(&hub));
    hub.run(HOUR);
    put_off(&hub);
    assert!(is_down(&hub));
}

#[test]
fn a_hold_that_ends_just_before_the_last_reminder_is_no_cause_for_a_stall() {
    let by_order: fn(&mut Config) = |config| config.target("post").is_sequential = true;
    let by_rate: fn(&mut Config) = |config| config.target("post").spacing = Some(HOUR);
    for (configure, restarts) in [(by_order, false), (by_rate, false), (by_rate, true)] {
        let hub = Hub::new(configure);
        let (_, next) = (hub.send("post"), hub.send("post"));
        let head = hub.attempt();
        hub.run(STALL - secs(2));
        if restarts {
            hub.restart_after(secs(1));
        }
        stop(&hub, "post");
        hub.finish(&head, Ending::Delivered);
        let lifted = hub.now();
        hub.run(STALL);
        assert_eq!(hub.said(next, "stalled after"), [lifted + STALL]);
    }
}
