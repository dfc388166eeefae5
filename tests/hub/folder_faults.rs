//! Directories of pollers and writers that are missing, broken, or the wrong ones.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

pub use crate::alerts::{open_alerts, wait_for_no_alert};
use crate::fixtures::{QUICK_RETRY, outbox};
use crate::harness::{Hub, eventually, request};
use crate::statuses::INBOX;

#[track_caller]
pub fn wait_for_alert(hub: &Hub, kind: &str, text: &str) -> Value {
    let has_text = |alert: &Value| alert["text"].as_str().unwrap().contains(text);
    eventually(&format!("{kind} with {text:?}"), || {
        open_alerts(hub, kind).into_iter().find(has_text)
    })
}

#[track_caller]
pub fn service(hub: &Hub, name: &str) -> Value {
    hub.items("/services").into_iter().find(|service| service["name"] == name).unwrap()
}

#[track_caller]
pub fn assert_ready(hub: &Hub) {
    assert_eq!(request("GET", &hub.url("/readyz"), &[], b"").status, 200);
}

/// A poller whose directory has its name.
pub fn poller(name: &str) -> String {
    outbox("").replace("outbox", name)
}

pub fn inbox(settings: &str) -> String {
    INBOX.replace("[[routes]]", &format!("{settings}\n[[routes]]"))
}

#[test]
fn a_dangling_link_at_the_start_fails_only_its_own_source() {
    let pollers: String = (0..300).map(|number| poller(&format!("out-{number}"))).collect();
    let mut hub = Hub::prepare(&(pollers.replace("50ms", "1s") + INBOX));
    symlink("share", hub.path("out-7")).unwrap();
    hub.run();
    wait_for_alert(&hub, "source_failed", "out-7");
    eventually("the fault to show", || (service(&hub, "out-7")["state"] == "failed").then_some(()));
    assert_eq!(open_alerts(&hub, "source_failed").len(), 1);
    assert_ready(&hub);
    fs::write(hub.path("out-8/a"), "order").unwrap();
    hub.wait_for_count("delivered", 1);

    fs::create_dir(hub.path("share")).unwrap();
    fs::write(hub.path("share/b"), "order").unwrap();
    hub.wait_for_count("delivered", 2);
    wait_for_no_alert(&hub, "source_failed");
    assert_eq!(service(&hub, "out-7")["healthy"], true);
}

#[test]
fn a_poller_that_is_added_with_a_dangling_link_leaves_the_hub_ready() {
    let hub = Hub::start(INBOX);
    symlink("share", hub.path("outbox")).unwrap();
    hub.reconfigure(&(outbox("") + INBOX));
    wait_for_alert(&hub, "source_failed", "outbox");
    assert_ready(&hub);
    hub.reconfigure(INBOX);
    wait_for_no_alert(&hub, "source_failed");
}

#[test]
fn a_directory_that_vanishes_raises_an_alert_until_it_is_back() {
    let hub = Hub::start(&(outbox("") + INBOX));
    fs::remove_dir_all(hub.path("outbox")).unwrap();
    wait_for_alert(&hub, "source_failed", "cannot list");
    assert_ready(&hub);
    fs::create_dir(hub.path("outbox")).unwrap();
    fs::write(hub.path("outbox/a"), "order").unwrap();
    hub.wait_for_count("delivered", 1);
    wait_for_no_alert(&hub, "source_failed");
}

#[test]
fn a_writer_that_keeps_failing_raises_an_alert_that_outlasts_a_restart() {
    let retry = QUICK_RETRY.replace("20ms", "500ms");
    let mut hub = Hub::start(&inbox(&format!("file_name = \"{{to}}/{{file_name}}\"\n{retry}")));
    fs::create_dir_all(hub.path("inbox")).unwrap();
    fs::write(hub.path("inbox/acme"), "in the way").unwrap();
    let id = hub.send("&file_name=a", b"order");
    let alert = wait_for_alert(&hub, "target_failed", "a file is in the way");
    assert_eq!(service(&hub, "inbox")["state"], "failed");

    assert!(hub.stop().success());
    hub.run();
    eventually("the fault to show", || (service(&hub, "inbox")["state"] == "failed").then_some(()));
    assert_eq!(open_alerts(&hub, "target_failed"), [alert]);
    fs::remove_file(hub.path("inbox/acme")).unwrap();
    hub.wait_for(&id, "delivered");
    wait_for_no_alert(&hub, "target_failed");
}

#[track_caller]
fn assert_refused(hub: &Hub, expected: &str) {
    let output = hub.command(&["check"]).output().unwrap();
    let text = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{text}");
    assert!(
        text.contains("consign.toml:18: sources.outbox.directory") && text.contains(expected),
        "{text}"
    );
}

#[test]
fn a_poller_on_the_directory_of_the_keys_is_a_configuration_error() {
    let hub = Hub::prepare(&(outbox("") + INBOX));
    fs::create_dir(hub.path("private")).unwrap();
    fs::rename(hub.path("hub.key"), hub.path("private/hub.key")).unwrap();
    symlink("private/hub.key", hub.path("hub.key")).unwrap();
    symlink("private", hub.path("outbox")).unwrap();
    assert_refused(&hub, "private/hub.key");
}

#[test]
fn a_poller_and_a_writer_that_feed_each_other_are_a_configuration_error() {
    let hub = Hub::prepare(&(outbox("") + INBOX));
    symlink("outbox", hub.path("inbox")).unwrap();
    assert_refused(&hub, "source `outbox` → target `inbox` → source `outbox`");
}

#[test]
fn a_link_that_is_turned_to_the_keys_while_the_hub_runs_sends_nothing() {
    let hub = Hub::start(&(outbox("") + INBOX));
    fs::remove_dir_all(hub.path("outbox")).unwrap();
    symlink(".", hub.path("outbox")).unwrap();
    eventually("the refusal", || {
        assert!(hub.path("hub.key").exists(), "the key was taken");
        service(&hub, "outbox")["trouble"].as_str().filter(|it| it.contains("own file")).map(drop)
    });
    wait_for_alert(&hub, "source_failed", "own file");
    assert_eq!(hub.items("/messages").len(), 0);
}
