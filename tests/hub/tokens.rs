//! API tokens: revoking, expiry and last use.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::alerts::open_alerts;
use crate::harness::{Events, Hub, eventually};

const KIND: &str = "token_expiring";

fn from_now(length: Duration) -> String {
    (Timestamp::now() + length).to_string()
}

#[test]
fn a_revoked_token_loses_even_its_open_stream() {
    let hub = Hub::start("");
    let token = hub.add_token(json!({ "name": "erp", "role": "operator" }));
    let post = || hub.api_as(&token, "POST", "/messages?from=hub&to=acme", b"x");
    assert_eq!(post().expect(201)["created_by"], "token:erp");
    let kept = [hub.get("/tokens").to_string(), hub.control_text(), hub.log()];
    assert!(!kept.concat().contains(&token));

    let events = Events::open(&hub, &token, "");
    hub.api("DELETE", "/tokens/erp", b"").expect(204);
    post().expect(401);
    events.wait_for_end();
}

#[test]
fn a_token_is_warned_of_and_then_ends_with_its_stream() {
    let hub = Hub::start("");
    let days = |count: u64| from_now(Duration::from_hours(24 * count));
    let past = json!({ "name": "old", "role": "viewer", "expires_at": "2020-01-01T00:00:00Z" });
    let refusal = hub.api("POST", "/tokens", past.to_string().as_bytes()).expect(422);
    assert_eq!(refusal["errors"][0]["key"], "expires_at");
    hub.add_token(json!({ "name": "far", "role": "viewer", "expires_at": days(15) }));
    hub.add_token(json!({ "name": "near", "role": "viewer", "expires_at": days(13) }));
    // On a slow machine the first ones may end before their stream is open.
    let (token, events) = [3, 10, 40]
        .into_iter()
        .find_map(|seconds| {
            hub.api("DELETE", "/tokens/brief", b"");
            let end = from_now(Duration::from_secs(seconds));
            let fields = json!({ "name": "brief", "role": "viewer", "expires_at": end });
            let made = hub.api("POST", "/tokens", fields.to_string().as_bytes()).json();
            let token = made["token"].as_str()?.to_owned();
            Events::try_open(&hub, &token, "").map(|events| (token, events))
        })
        .unwrap();
    events.wait_for_end();
    let refusal = hub.api_as(&token, "GET", "/summary", b"").expect(401);
    assert!(refusal["detail"].as_str().unwrap().starts_with("the token expired at 20"));

    let warnings = |expected: &[&str]| {
        eventually(&format!("the alerts {expected:?}"), || {
            let texts = open_alerts(&hub, KIND).into_iter().map(|it| it["text"].to_string());
            let texts = Vec::from_iter(texts);
            let has = |wanted: &&str| texts.iter().any(|text| text.contains(wanted));
            (texts.len() == expected.len() && expected.iter().all(has)).then_some(())
        })
    };
    warnings(&["token near expires within 14 days", "token brief expired at"]);
    hub.api("DELETE", "/tokens/brief", b"").expect(204);
    warnings(&["token near"]);
    let refused = eventually("the audit entry", || hub.items("/audit?action=token_refused").pop());
    assert_eq!(refused["user"], "token:brief");
}

#[test]
fn the_last_use_outlasts_a_crash_and_is_not_handed_on_with_the_name() {
    let mut hub = Hub::start("");
    let add = |hub: &Hub| {
        let arguments = ["tokens", "add", "erp", "--role", "viewer", "--partner", "acme"];
        let made = hub.command(&arguments).args(["--expires", "90d"]).output().unwrap();
        String::from_utf8(made.stdout).unwrap().trim().to_owned()
    };
    let last_use = |hub: &Hub| hub.items("/tokens")[0]["last_used_from"].clone();
    let token = add(&hub);
    assert_eq!(last_use(&hub), Value::Null);
    hub.api_as(&token, "GET", "/summary", b"").expect(200);
    eventually("the use to be stored", || {
        hub.control_text().contains(r#""from":"127."#).then_some(())
    });
    hub.crash_and_restart();
    assert_eq!(last_use(&hub), "127.0.0.1");
    let table = String::from_utf8(hub.command(&["tokens"]).output().unwrap().stdout).unwrap();
    assert!(table.contains("acme") && table.contains("127.0.0.1"), "{table}");

    hub.api_as(&token, "GET", "/summary", b"").expect(200);
    assert!(hub.command(&["tokens", "revoke", "erp"]).output().unwrap().status.success());
    add(&hub);
    assert_eq!(last_use(&hub), Value::Null);
}
