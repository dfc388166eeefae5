//! Housekeeping that cannot go on raises `retention_blocked`, and its remedy works.

use std::fs;

use super::*;
use crate::alerts::{open_alerts, wait_for_alert, wait_for_no_alert};
use crate::harness::eventually;

const KIND: &str = "retention_blocked";

/// The messages are in the first segment, which is behind a checkpoint, so no start replays it.
fn running_hub() -> (Hub, Documents) {
    let mut hub = Hub::start(&inbox(""));
    let documents = send_mixed(&hub, 0..2);
    hub.wait_for_count("delivered", 2);
    assert!(hub.stop().success());
    consign(&hub, &["reshard", "--shards", "1"], 0);
    hub.run();
    (hub, documents)
}

#[track_caller]
fn wait_until_gone(hub: &Hub, id: &str) {
    let is_gone = || hub.api("GET", &format!("/messages/{id}"), b"").status == 404;
    eventually("retention", || is_gone().then_some(()));
}

#[test]
fn a_changed_byte_in_the_oldest_segment_raises_it_until_a_salvage() {
    let (mut hub, documents) = running_hub();
    let (segment, offset) = find(&hub.path(""), documents.values().next().unwrap());
    flip(&segment, offset);
    hub.reconfigure(&inbox("retention = \"1s\""));
    let alert = wait_for_alert(&hub, KIND);
    assert_says(alert["text"].as_str().unwrap(), &[text(&segment), "consign verify --salvage"]);

    assert!(hub.stop().success());
    hub.run();
    assert_eq!(open_alerts(&hub, KIND)[0]["id"], alert["id"]);
    assert!(hub.stop().success());
    consign(&hub, &["verify", "--salvage"], 0);
    hub.run();
    wait_for_no_alert(&hub, KIND);
    wait_until_gone(&hub, documents.keys().last().unwrap());
}

#[test]
fn so_does_a_changed_byte_in_the_date_of_a_later_segment() {
    let (mut hub, _) = running_hub();
    assert!(hub.stop().success());
    hub.run();
    let all = segments(&hub);
    flip(&all[2], 20);
    hub.reconfigure(&inbox("retention = \"1s\""));
    assert_says(wait_for_alert(&hub, KIND)["text"].as_str().unwrap(), &[text(&all[2])]);
}

#[test]
fn so_does_any_fault_that_lasts_and_it_closes_by_itself() {
    let (hub, documents) = running_hub();
    // No file can be removed under that name, so no checkpoint can replace it.
    let obstacle = hub.path("log-2/000/0000000099.checkpoint");
    fs::create_dir(&obstacle).unwrap();
    hub.reconfigure(&inbox("retention = \"1s\""));
    assert_says(wait_for_alert(&hub, KIND)["text"].as_str().unwrap(), &[text(&obstacle)]);
    fs::remove_dir(&obstacle).unwrap();
    wait_for_no_alert(&hub, KIND);
    documents.keys().for_each(|id| wait_until_gone(&hub, id));
}
