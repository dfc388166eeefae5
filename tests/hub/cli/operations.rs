//! `consign queues`, `errors`, `alerts`, `services`, `reconcile` and `completions`.

use super::run;
use crate::harness::{Endpoint, Hub, Reply};
use crate::statuses::{INBOX, poster};

/// The words of the line that holds the text.
#[track_caller]
fn row<'a>(table: &'a str, text: &str) -> Vec<&'a str> {
    let line = table.lines().find(|line| line.contains(text));
    line.unwrap_or_else(|| panic!("no {text} in {table}")).split_whitespace().collect()
}

#[test]
fn a_stopped_target_shows_its_queue_and_flows_once_started() {
    let hub = Hub::start(INBOX);
    run(&hub, "services stop inbox").expect(0);
    let services = run(&hub, "services").expect(0);
    assert_eq!(row(&services, "inbox"), ["inbox", "target", "file-writer", "stopped", "-"]);
    let id = hub.send("&group=g&file_name=a.edi", b"order");
    assert_eq!(
        row(&run(&hub, "queues").expect(0), "stopped")[..7],
        ["inbox", "-", "1", "0", "0", "0", "0"]
    );
    let snapshot = run(&hub, "queues inbox").expect(0);
    let entry = row(&snapshot, &id);
    assert_eq!([entry[2], entry[4], entry[6], entry[8]], ["a.edi", "g", "no", "pending_send"]);
    run(&hub, "queues inbx").fails(1, "the choices are inbox");
    run(&hub, "services start inbox").expect(0);
    hub.wait_for(&id, "delivered");
}

#[test]
fn an_error_is_listed_with_its_cause_and_its_alert_is_acknowledged() {
    let endpoint = Endpoint::start(|_| Reply::Status(400));
    let hub = Hub::start(&poster(&endpoint.url, ""));
    let id = hub.send("&file_name=a.edi", b"order");
    hub.wait_for(&id, "error");
    let errors = run(&hub, "errors").expect(0);
    assert_eq!(row(&errors, " 400")[2..6], ["erp", "hub", "acme", "a.edi"]);

    let alerts = run(&hub, "alerts --unacknowledged").expect(0);
    run(&hub, &format!("alerts acknowledge {}", row(&alerts, &id)[0])).expect(0);
    assert_eq!(row(&run(&hub, "alerts").expect(0), &id)[2..5], ["-", "message_failed", "admin"]);
    assert!(!run(&hub, "alerts --unacknowledged").expect(0).contains(&id));
}

#[test]
fn a_finding_is_reported_repaired_and_gone() {
    let hub = Hub::start("");
    let id = hub.send("", b"order");
    hub.reconfigure(INBOX);
    let report = run(&hub, "reconcile").expect(0);
    assert!(report.contains(&id) && row(&report, "ready") == ["ready", "1"], "{report}");
    run(&hub, "reconcile repair").fails(2, "--all");
    run(&hub, "reconcile repair --all --dry-run").expect(0);
    assert_eq!(hub.message(&id)["status"], "not_routed");

    let repaired = run(&hub, &format!("reconcile repair {}", row(&report, "id  ")[1])).expect(0);
    assert_eq!(repaired, "1 of 1 selected repaired\n");
    hub.wait_for(&id, "delivered");
    assert_eq!(run(&hub, "reconcile --json").json()["findings"], serde_json::json!([]));
}

#[test]
fn completions_know_the_subcommands() {
    let hub = Hub::prepare("");
    for shell in ["bash", "zsh", "fish"] {
        assert!(run(&hub, &format!("completions {shell}")).expect(0).contains("next-attempt"));
    }
}
