//! Reminders, retries and leases, and that a restart keeps them all.

use consign_core::Selector;
use consign_model::DeliveryState;

use super::*;
use crate::harness::secs;

pub const STALL: Duration = secs(22 * 60 + 40);

fn gaps(served: &[(Time, MessageId)]) -> Vec<Duration> {
    served.windows(2).map(|pair| pair[1].0.since(pair[0].0)).collect()
}

#[test]
fn an_unclaimed_delivery_stalls_after_22_minutes_40_and_flows_when_its_target_starts() {
    let hub = Hub::new(|config| config.target("post").is_running = false);
    let (start, id) = (hub.now(), hub.send("post"));
    hub.run(STALL - MILLISECOND);
    assert_eq!((hub.status(id), hub.alerts(id)), (Status::InProgress, vec![]));
    assert_eq!(hub.message(id).state.modified_at, start, "a reminder was stored");
    hub.run(MILLISECOND);
    assert_eq!(hub.status(id), Status::Stalled);
    assert_eq!(hub.alerts(id), [AlertKind::DeliveryStalled]);
    assert_eq!(
        (hub.delivery(id, 0).attempts, hub.wait_reason(id, 0)),
        (0, Some(WaitReason::Stopped))
    );

    hub.configure(|config| config.target("post").is_running = true);
    assert_eq!(hub.deliver_all(), [id]);
    assert_eq!((hub.status(id), hub.alerts(id)), (Status::Delivered, vec![]));
}

#[test]
fn a_target_that_cannot_keep_up_stalls_its_backlog() {
    let hub = Hub::new(|config| config.target("post").concurrency = Some(1));
    let (start, _, waiting) = (hub.now(), hub.send("post"), hub.send("post"));
    let slow = hub.attempt();
    hub.run(STALL);
    assert_eq!(hub.said(waiting, "stalled after 5 reminders"), [start + STALL]);
    hub.finish(&slow, Ending::Delivered);
    assert_eq!(hub.deliver_all(), [waiting]);
}

#[test]
fn retries_double_from_30_seconds_to_an_hour_with_a_tenth_of_jitter_and_then_fail() {
    let mut first_gaps = Vec::new();
    for seed in 0..8 {
        let hub = Hub::with_seed(seed, |_| ());
        let id = hub.send("post");
        let gaps = gaps(&hub.serve(DAY / 4, |_| TRANSIENT));
        let least = [30, 60, 120, 240, 480, 960, 1920, 3600, 3600].map(secs);
        assert_eq!(gaps.len(), least.len());
        for (&gap, least) in gaps.iter().zip(least) {
            assert!((least..=(least + least / 10).min(secs(3600))).contains(&gap), "{gaps:?}");
        }
        assert_eq!((hub.status(id), hub.delivery(id, 0).attempts), (Status::Error, 10));
        assert_eq!(hub.alerts(id), [AlertKind::MessageFailed]);
        assert_eq!(hub.said(id, "after attempt 10, no attempts are left").len(), 1);
        first_gaps.push(gaps[0]);
    }
    assert!(first_gaps.iter().any(|&gap| gap != first_gaps[0]), "no jitter: {first_gaps:?}");
}

#[test]
fn no_retry_is_scheduled_past_the_expiry() {
    let hub = Hub::new(|config| config.target("post").retry.expiry = Some(secs(300)));
    let id = hub.send("post");
    assert_eq!(hub.serve(DAY, |_| TRANSIENT).len(), 4);
    assert_eq!(hub.said(id, "expiry has come").len(), 1);
    assert_eq!(hub.status(id), Status::Error);
}

#[test]
fn retry_after_lengthens_the_wait_up_to_a_day() {
    for (asked, wait) in [
        (secs(1), secs(30)..=secs(33)),
        (secs(7200), secs(7200)..=secs(7200)),
        (DAY * 9, DAY..=DAY),
    ] {
        let hub = Hub::new(|_| ());
        let id = hub.send("post");
        hub.finish(&hub.attempt(), Ending::Transient { retry_after: Some(asked) });
        let next = hub.delivery(id, 0).next_attempt_at().unwrap();
        assert!(wait.contains(&next.since(hub.now())), "asked for {asked:?}");
        assert_eq!(hub.serve(DAY, |_| Ending::Delivered), [(next, id)]);
    }
}

#[test]
fn the_next_attempt_can_be_set_while_retrying() {
    let hub = Hub::new(|_| ());
    let (id, at) = (hub.send("post"), hub.now() + secs(5));
    let set = Action::SetNextAttempt { delivery: 0, at };
    assert!(matches!(hub.act(id, set.clone()), Err(Rejection::Conflict(_))));
    hub.finish(&hub.attempt(), TRANSIENT);
    assert_eq!(hub.act(id, set), Ok(true));
    assert_eq!(hub.serve(DAY, |_| Ending::Delivered), [(at, id)]);
}

#[test]
fn an_attempt_keeps_its_delivery_however_long_it_takes_and_whatever_the_clock_does() {
    let hub = Hub::new(|_| ());
    let (id, slow) = (hub.send("post"), hub.attempt());
    hub.run(DAY);
    hub.cluster.shift_clock(DAY.as_millis() as i64);
    hub.settle();
    assert!(hub.attempts().is_empty());
    hub.finish(&slow, Ending::Delivered);
    assert_eq!((hub.status(id), hub.delivery(id, 0).attempts), (Status::Delivered, 1));
}

#[test]
fn an_interruption_costs_no_attempt_and_its_answer_is_ignored() {
    let hub = Hub::new(|config| config.target("as2").retry.attempts = 2);
    let (id, lost) = (hub.send("as2"), hub.attempt());
    hub.restart_after(secs(1));
    let (second, before) = (hub.attempt(), hub.message(id));
    assert_eq!(hub.pack(&lost, "<late>"), Err(Rejection::LeaseExpired));
    hub.finish(&lost, Ending::Delivered);
    assert_eq!(hub.message(id), before);

    hub.finish(&second, TRANSIENT);
    assert_eq!(hub.status(id), Status::Retrying, "the interruption cost an attempt");
}

#[test]
fn five_crashes_in_a_row_fail_a_delivery_and_clean_stops_do_not() {
    for (is_clean, status) in [(false, Status::Error), (true, Status::InProgress)] {
        let hub = Hub::new(|_| ());
        let id = hub.send("post");
        for _ in 0..5 {
            hub.run(secs(3));
            hub.attempt();
            if is_clean {
                hub.cluster.node(id).cancel_attempts();
                hub.settle();
            }
            hub.restart_after(secs(1));
        }
        assert_eq!(hub.status(id), status);
        assert_eq!(hub.said(id, "attempt interrupted: lease expired").len(), 5);
    }
}

#[test]
fn an_attempt_cut_off_by_a_crash_is_made_again_at_once() {
    let hub = Hub::new(|_| ());
    let id = hub.send("post");
    hub.restart_after(secs(1));
    assert_eq!(hub.said(id, "attempt interrupted: lease expired"), [hub.now()]);
    assert_eq!(hub.deliver_all(), [id]);
}

#[test]
fn every_deadline_and_state_survives_restarts() {
    let hub = Hub::new(|config| config.target("files").is_running = false);
    let (start, awaiting, retrying) = (hub.now(), hub.send_awaiting(), hub.send("post"));
    hub.finish(&hub.attempt(), Ending::Transient { retry_after: Some(secs(5000)) });
    let stalling = hub.send("files");
    for (uptime, downtime) in [(5, 1), (100, 30), (700, 200), (2000, 100)] {
        hub.run(secs(uptime));
        hub.restart_after(secs(downtime));
    }
    let statuses = [awaiting, retrying, stalling].map(|id| hub.status(id));
    assert_eq!(statuses, [Status::AwaitingReceipt, Status::Retrying, Status::Stalled]);
    assert_eq!(hub.serve(DAY, |_| Ending::Delivered), [(start + secs(5000), retrying)]);
    assert_eq!(hub.said(stalling, "stalled after"), [start + STALL]);
    assert_eq!(hub.said(awaiting, "no receipt within 24h"), [start + DAY]);
}

#[test]
fn deadlines_that_passed_while_the_hub_was_down_are_met_at_its_start() {
    let hub = Hub::new(|_| ());
    let (awaiting, retrying) = (hub.send_awaiting(), hub.send("post"));
    hub.finish(&hub.attempt(), TRANSIENT);
    hub.restart_after(DAY * 2);
    assert_eq!(hub.deliver_all(), [retrying]);
    assert_eq!(hub.delivery(awaiting, 0).state, DeliveryState::Failed);
}

#[test]
fn redelivering_a_stalled_delivery_starts_its_reminders_anew() {
    let hub = Hub::new(|config| config.target("post").is_running = false);
    let (start, id) = (hub.now(), hub.send("post"));
    hub.run(STALL);
    assert_eq!(hub.act(id, Action::Redeliver(Selector::All)), Ok(true));
    assert_eq!(hub.alerts(id), []);
    hub.run(STALL);
    assert_eq!(hub.said(id, "stalled after"), [start + STALL, start + STALL * 2]);
}

#[test]
fn a_new_number_of_reminders_holds_for_those_that_wait_already() {
    let hub = Hub::new(|config| config.target("post").is_running = false);
    let (start, id) = (hub.now(), hub.send("post"));
    hub.run(secs(20));
    hub.configure(|config| config.reminders = 2);
    hub.run(STALL);
    assert_eq!(hub.said(id, "stalled after 2 reminders"), [start + secs(40)]);
}

#[test]
fn a_backlog_does_not_stall_over_the_time_that_the_hub_was_down() {
    let hub = Hub::new(|config| config.target("post").concurrency = Some(1));
    let (_, waiting) = (hub.send("post"), hub.send("post"));
    hub.restart_after(DAY);
    let restarted = hub.now();
    hub.run(STALL);
    assert_eq!(hub.said(waiting, "stalled after"), [restarted + STALL]);
}
