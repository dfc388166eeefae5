//! Spare credits, and the concurrency of a target that sets none.

use super::*;
use crate::harness::secs;

/// Sends a backlog, and ends each round of attempts after `time`. Returns the rounds' sizes.
fn rounds(hub: &Hub, messages: usize, time: Duration) -> Vec<usize> {
    (0..messages).for_each(|_| _ = hub.send("post"));
    let round = || {
        let attempts = hub.attempts();
        hub.run(time);
        attempts.iter().for_each(|attempt| hub.finish(attempt, Ending::Delivered));
        Some(attempts.len()).filter(|&count| count > 0)
    };
    std::iter::from_fn(round).collect()
}

#[test]
fn the_claim_is_in_a_messages_first_record_unless_something_could_hold_it() {
    let first_revision = |configure: fn(&mut Config)| {
        let hub = Hub::new(configure);
        hub.send("post");
        hub.deliver_all();
        let id = hub.send("post");
        hub.attempt();
        hub.message(id).state.revision
    };
    assert_eq!(first_revision(|_| ()), 1);
    assert_eq!(first_revision(|config| config.target("post").concurrency = Some(1)), 1);
    assert_eq!(first_revision(|config| config.target("post").is_sequential = true), 2);
    assert_eq!(first_revision(|config| config.target("post").awaiting_max = Some(9)), 2);
}

#[test]
fn spare_credits_go_back_when_the_target_stops_or_its_concurrency_falls() {
    let hub = Hub::new(|_| ());
    assert_eq!(rounds(&hub, 1, secs(1)), [1]);
    hub.configure(|config| config.target("post").concurrency = Some(2));
    assert_eq!(rounds(&hub, 5, secs(1)), [2, 2, 1]);
    hub.configure(|config| config.target("post").is_running = false);
    assert_eq!(rounds(&hub, 1, secs(1)), [0; 0]);
}

#[test]
fn only_quick_attempts_raise_the_concurrency_and_only_where_none_is_set() {
    let quick = Duration::from_millis(10);
    assert_eq!(rounds(&Hub::new(|_| ()), 112, quick), [16, 32, 64]);
    assert_eq!(rounds(&Hub::new(|_| ()), 48, Duration::from_millis(300)), [16; 3]);
    let fixed = Hub::new(|config| config.target("post").concurrency = Some(16));
    assert_eq!(rounds(&fixed, 48, quick), [16; 3]);
}

#[test]
fn a_raised_concurrency_ends_with_a_pause_and_with_a_temporary_fault() {
    let (hub, quick) = (Hub::new(|_| ()), Duration::from_millis(10));
    assert_eq!(rounds(&hub, 48, quick), [16, 32]);
    hub.run(secs(2));
    assert_eq!(rounds(&hub, 48, quick), [16, 32]);
    hub.send("post");
    hub.finish(&hub.attempt(), TRANSIENT);
    assert_eq!(rounds(&hub, 17, quick), [16, 1]);
}
