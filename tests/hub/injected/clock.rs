//! A clock that jumps, and a hub that is stopped for longer than a minute.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, RwLock};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::{Endpoint, Hub, Reply, Seen};
use crate::statuses::poster;

/// In libfaketime's form: `+120` is an offset in seconds, and a date is a clock that stands still.
fn set_clock(hub: &Hub, time: &str) {
    fs::write(hub.path("clock.new"), time).unwrap();
    fs::rename(hub.path("clock.new"), hub.path("clock")).unwrap();
}

fn start_with_clock(config: &str, time: &str) -> Hub {
    let library =
        format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(fs::exists(&library).unwrap(), "libfaketime is installed");
    let mut hub = Hub::prepare(config);
    set_clock(&hub, time);
    hub.environment = vec![
        ("LD_PRELOAD", library),
        ("FAKETIME_TIMESTAMP_FILE", hub.path("clock").display().to_string()),
        ("FAKETIME_NO_CACHE", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
        ("NO_FAKE_STAT", "1".into()),
    ];
    hub.run();
    hub
}

/// Posts three documents, of which the server holds back its answers while `disturb` runs.
fn each_is_posted_once(queue: &str, start: impl Fn(&str) -> Hub, disturb: impl Fn(&Hub)) {
    let gate = Arc::new(RwLock::new(()));
    let (closed, passing) = (gate.write().unwrap(), gate.clone());
    let server = Endpoint::start(move |_| {
        drop(passing.read());
        Reply::Status(200)
    });
    let hub = start(&poster(&server.url, &format!("queue = \"{queue}\"")));
    let documents = ["first", "second", "third"];
    for (number, document) in documents.into_iter().enumerate() {
        hub.send("", document.as_bytes());
        server.wait_for(if queue == "sequential" { 1 } else { number + 1 });
    }
    disturb(&hub);
    // Long enough for the hub's timers to notice the time.
    sleep(Duration::from_secs(3));
    drop(closed);
    hub.wait_for_count("delivered", documents.len());
    assert_eq!(server.seen().iter().map(Seen::text).collect::<Vec<_>>(), documents);
}

#[test]
#[ignore = "needs libfaketime"]
fn an_attempt_keeps_its_delivery_when_the_clock_steps_forward() {
    for queue in ["continuous", "sequential"] {
        let start = |config: &str| start_with_clock(config, "+0");
        each_is_posted_once(queue, start, |hub| set_clock(hub, "+120"));
    }
}

#[test]
#[ignore = "takes 80 seconds"]
fn an_attempt_keeps_its_delivery_while_the_hub_is_stopped() {
    each_is_posted_once("continuous", Hub::start, |hub| {
        hub.signal(Signal::STOP);
        sleep(Duration::from_secs(75));
        hub.signal(Signal::CONT);
    });
}

#[test]
#[ignore = "needs libfaketime"]
fn no_id_repeats_when_a_restart_finds_the_clock_where_it_was_before() {
    let mut hub = start_with_clock("", "2030-01-01 00:00:00");
    let mut documents = BTreeMap::new();
    for run in 0..3 {
        for number in 0..50 {
            let content = format!("document {number} of run {run}");
            let earlier = documents.insert(hub.send("", content.as_bytes()), content);
            assert_eq!(earlier, None, "its ID was given out again");
        }
        hub.crash_and_restart();
    }
    assert_eq!(hub.items("/messages?limit=1000").len(), documents.len());
    for (id, content) in documents {
        assert_eq!(hub.api("GET", &format!("/messages/{id}/payload"), b"").text(), content);
    }
}
