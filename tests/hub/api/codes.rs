//! The stable codes of history lines and errors.

use consign_as2::Packed;
use consign_model::Event;
use serde_json::{Value, json};

use super::live::Stream;
use crate::harness::{Endpoint, Hub, Reply};
use crate::statuses::poster;

fn codes(line: &Value) -> Value {
    json!([line["code"], line["error_code"]])
}

#[test]
fn the_history_and_the_event_stream_give_the_same_codes() {
    let endpoint = Endpoint::start(|_| Reply::Status(400));
    let mut hub = Hub::start(&poster(&endpoint.url, ""));
    let mut stream = Stream::open(&hub, "/events", "");
    let id = hub.send("", b"order");
    hub.wait_for(&id, "error");
    hub.act(&format!("/messages/{id}/discard?reason=obsolete"));
    let expected = json!([
        ["received", null],
        ["routed", null],
        ["attempt_started", null],
        ["failed", "http_400"],
        ["discarded", null],
        ["reason", null]
    ]);
    assert_eq!(Value::from_iter((0..6).map(|_| codes(&stream.next().1))), expected);

    hub.crash_and_restart();
    let message = hub.message(&id);
    assert_eq!(
        Value::from_iter(message["history"].as_array().unwrap().iter().map(codes)),
        expected
    );
    assert_eq!(message["deliveries"][0]["last_error_code"], "http_400");
}

#[test]
fn reconciliation_groups_by_code_whatever_the_server_says() {
    let endpoint = Endpoint::start(|seen| {
        let status = if seen.body == b"large" { 413 } else { 400 };
        let body = format!("the {} order is unwelcome", seen.text());
        Reply::Full(status, Packed { headers: Default::default(), body: body.into() })
    });
    let hub = Hub::start(&poster(&endpoint.url, ""));
    for content in ["first", "second", "third", "large"] {
        let message = hub.wait_for(&hub.send("", content.as_bytes()), "error");
        assert!(message["deliveries"][0]["last_error"].as_str().unwrap().contains(content));
    }
    let report = hub.get("/reconciliation");
    let counts: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|it| &it["count"]).collect();
    assert_eq!(counts, [3, 1]);
}

#[test]
fn the_manual_explains_every_code() {
    let manual = include_str!("../../../docs/history.md");
    for code in Event::CODES {
        assert!(manual.contains(&format!("`{code}`")), "docs/history.md lacks {code}");
    }
}
