//! A paused partner's deliveries wait on purpose, and the pause costs them nothing.

use consign_core::{ResendPolicy, Selector};
use consign_model::DeliveryState;

use super::*;
use crate::harness::secs;

const HOUR: Duration = Duration::from_hours(1);
const STALL_AFTER: Duration = secs(1360);

fn set_paused(hub: &Hub, is_paused: bool) {
    hub.configure(|config| config.set_paused("as2", is_paused, hub.now()));
}

fn is_down(hub: &Hub) -> bool {
    let mut queues = (0..hub.cluster.layout.shards).flat_map(|at| hub.cluster.shard(at).queues());
    queues.any(|queue| queue.down_since.is_some())
}

#[test]
fn nothing_starts_or_stalls_during_a_pause_and_other_queues_go_on() {
    let hub = Hub::new(|_| ());
    // This leaves the queue with spare credits, and an attempt under way.
    let (first, attempt) = (hub.send("as2"), hub.attempt());
    set_paused(&hub, true);
    let (held, other) = (hub.send("as2"), hub.send("post"));
    hub.finish(&attempt, Ending::Delivered);
    assert_eq!(hub.status(first), Status::Delivered);
    assert_eq!(hub.deliver_all(), [other]);
    hub.configure(|config| config.target("as2").is_running = false);
    hub.restart_after(DAY);
    assert_eq!(hub.serve(DAY, |_| Ending::Delivered), []);
    assert_eq!((hub.status(held), hub.delivery(held, 0).attempts), (Status::InProgress, 0));
    assert_eq!(hub.wait_reason(held, 0), Some(WaitReason::Paused));
    hub.configure(|config| config.target("as2").is_running = true);
    set_paused(&hub, false);
    assert_eq!(hub.deliver_all(), [held]);
}

#[test]
fn reminders_count_from_the_end_of_the_pause_also_after_a_restart() {
    for (length, restarts) in [(DAY, false), (STALL_AFTER - secs(1), true)] {
        let hub = Hub::new(|config| config.target("as2").concurrency = Some(1));
        set_paused(&hub, true);
        let (_, second) = (hub.send("as2"), hub.send("as2"));
        hub.run(length);
        set_paused(&hub, false);
        if restarts {
            hub.restart_after(Duration::ZERO);
        }
        hub.run(STALL_AFTER - MILLISECOND);
        assert_eq!(hub.status(second), Status::InProgress, "{length:?}");
        hub.run(MILLISECOND);
        assert_eq!(hub.status(second), Status::Stalled, "{length:?}");
    }
}

#[test]
fn time_that_is_paused_does_not_count_towards_the_retry_expiry() {
    let hub = Hub::new(|config| config.target("as2").retry.expiry = Some(secs(300)));
    for _ in 0..2 {
        set_paused(&hub, true);
        let id = hub.send("as2");
        hub.run(DAY);
        set_paused(&hub, false);
        hub.finish(&hub.attempt(), TRANSIENT);
        set_paused(&hub, true);
        assert_eq!(hub.wait_reason(id, 0), Some(WaitReason::Paused));
        hub.restart_after(DAY);
        set_paused(&hub, false);
        // At 0, 0, 60 and 180 seconds of the time that counts. The next would be after 420.
        assert_eq!(hub.serve(DAY, |_| TRANSIENT).len(), 3);
        assert_eq!(hub.said(id, "expiry has come").len(), 1);
    }
}

#[test]
fn a_resend_waits_for_the_pause_and_a_receipt_makes_it_needless() {
    let hub = Hub::new(|config| config.resend = Some(ResendPolicy { after: HOUR, times: 1 }));
    let (answered, unanswered) = (hub.send_awaiting(), hub.send_awaiting());
    set_paused(&hub, true);
    assert_eq!(hub.serve(2 * DAY, |_| Ending::AwaitingReceipt), []);
    hub.receipt(answered, "<1>", ReceiptVerdict::Confirmed).unwrap();
    assert_eq!(hub.status(answered), Status::Delivered);
    set_paused(&hub, false);
    assert_eq!(hub.serve(HOUR, |_| Ending::AwaitingReceipt), [(hub.now() - HOUR, unanswered)]);
    assert_eq!(hub.status(unanswered), Status::AwaitingReceipt);
}

#[test]
fn failures_on_both_sides_of_a_pause_are_no_outage() {
    let hub = Hub::new(|_| ());
    hub.send("as2");
    hub.finish(&hub.attempt(), TRANSIENT);
    set_paused(&hub, true);
    hub.run(DAY);
    set_paused(&hub, false);
    hub.finish(&hub.attempt(), TRANSIENT);
    assert!(!is_down(&hub));
    hub.serve(HOUR, |_| TRANSIENT);
    assert!(is_down(&hub));
}

#[test]
fn a_redelivery_waits_for_the_pause_and_order_is_kept() {
    let hub = Hub::new(|config| config.target("as2").is_sequential = true);
    let ids = [hub.send("as2"), hub.send("as2")];
    hub.finish(&hub.attempt(), PERMANENT);
    set_paused(&hub, true);
    assert_eq!(hub.wait_reason(ids[0], 0), Some(WaitReason::Failed));
    hub.act(ids[0], Action::Redeliver(Selector::All)).unwrap();
    assert_eq!(hub.serve(DAY, |_| Ending::Delivered), []);
    for id in ids {
        assert_eq!(hub.delivery(id, 0).state, DeliveryState::Queued);
        assert_eq!(hub.wait_reason(id, 0), Some(WaitReason::Paused));
    }
    set_paused(&hub, false);
    assert_eq!(hub.deliver_all(), ids);
}
