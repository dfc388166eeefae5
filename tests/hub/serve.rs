//! Starting and stopping.

use std::time::Duration;

use crate::harness::{Endpoint, Hub, Reply, history};
use crate::statuses::{INBOX, poster};

/// The exit code and standard error of a `serve` that is expected to refuse.
pub fn refusal(mut command: std::process::Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_second_hub_gets_neither_the_data_directory_nor_the_port() {
    let hub = Hub::start(INBOX);
    let (code, error) = refusal(hub.command(&["serve"]));
    assert!(code == Some(1) && error.contains("in use by another Consign process"), "{error}");

    let mut other = Hub::prepare(INBOX);
    other.as2_port = hub.as2_port;
    other.write_config(INBOX);
    let (code, error) = refusal(other.command(&["serve"]));
    assert!(code == Some(1) && error.contains(&hub.as2_port.to_string()), "{error}");
}

#[test]
fn the_shard_count_is_kept_with_the_data() {
    let mut hub = Hub::start(INBOX);
    assert!(hub.stop().success());
    let (code, error) = refusal(hub.command(&["serve", "--shards", "3"]));
    assert!(code == Some(1) && error.contains("laid out for 2 shards"), "{error}");
}

#[test]
fn a_bad_configuration_names_its_line_and_creates_nothing() {
    let hub = Hub::prepare("requier_signature = false");
    let (code, error) = refusal(hub.command(&["serve"]));
    assert!(
        code == Some(2) && error.contains("consign.toml:16") && error.contains("require_signature"),
        "{error}"
    );
    assert!(!hub.path("manifest.json").exists());
}

#[test]
fn a_lost_manifest_is_not_mistaken_for_a_first_run() {
    let mut hub = Hub::start(INBOX);
    hub.stop();
    std::fs::remove_file(hub.path("manifest.json")).unwrap();
    let (code, error) = refusal(hub.command(&["serve"]));
    assert!(code == Some(1) && error.contains("manifest.json is missing"), "{error}");
}

#[test]
fn sigterm_lets_an_attempt_finish_and_exits_with_zero() {
    let endpoint = Endpoint::start(|_| {
        std::thread::sleep(Duration::from_millis(500));
        Reply::Status(200)
    });
    let mut hub = Hub::start(&poster(&endpoint.url, ""));
    let id = hub.send("", b"order");
    endpoint.wait_for(1);
    assert!(hub.stop().success());
    hub.run();
    let message = hub.message(&id);
    assert_eq!(
        (&message["status"], endpoint.count()),
        (&"delivered".into(), 1),
        "{}",
        history(&message)
    );
}

#[test]
fn sighup_with_a_bad_file_leaves_the_old_configuration_in_force() {
    let hub = Hub::start(INBOX);
    hub.write_config("[targets.inbox]\ntype = \"file-wirter\"");
    hub.signal(rustix::process::Signal::HUP);
    hub.wait_for_log("file-writer");
    hub.wait_for(&hub.send("", b"order"), "delivered");
}

#[test]
fn log_lines_can_be_json_and_carry_the_message_id() {
    let mut hub = Hub::prepare(INBOX);
    hub.environment.push(("CONSIGN_LOG_FORMAT", "json".into()));
    hub.environment.push(("RUST_LOG", "consign::history=debug".into()));
    hub.run();
    let id = hub.send("", b"order");
    hub.wait_for(&id, "delivered");
    hub.stop();
    let log = hub.log();
    let lines = log.lines().filter(|line| line.contains("inbox"));
    let lines: Vec<serde_json::Value> =
        lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.len() >= 2 && lines.iter().all(|line| line["message_id"] == id), "{log}");
}
