//! Each status and delivery state, reached as a user would, with its history and its alert.

use std::io::Write;
use std::net::TcpStream;

use serde_json::Value;

use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, history};

pub const INBOX: &str = r#"
[targets.inbox]
type = "file-writer"
directory = "inbox"
[[routes]]
name = "all"
targets = ["inbox"]
"#;

pub const QUICK_REMINDERS: &str =
    "[settings]\nreminders = 3\nreminder_delays = [\"50ms\", \"100ms\"]\n";

/// Everything goes to one HTTP poster, `erp`, which also gets `settings`.
pub fn poster(url: &str, settings: &str) -> String {
    format!(
        "[targets.erp]\ntype = \"http-poster\"\nurl = \"{url}\"\n{settings}\n[[routes]]\nname = \"all\"\ntargets = [\"erp\"]\n"
    )
}

/// Everything outbound goes to `acme`, with asynchronous receipts, through the sender `partners`.
pub fn async_partner(url: &str, profile: &str, settings: &str) -> String {
    format!(
        "url = \"{url}\"\nreceipt = \"async\"\n{profile}\n[targets.partners]\ntype = \"as2-sender\"\n{settings}\n\
         [[routes]]\nname = \"out\"\ndirection = \"outbound\"\ntargets = [\"partners\"]\n"
    )
}

#[track_caller]
pub fn assert_history(message: &Value, expected: &[&str]) {
    let text = history(message);
    let mut rest = text.as_str();
    for part in expected {
        let at = rest
            .find(part)
            .unwrap_or_else(|| panic!("no {part:?}, or not in this order, in:\n{text}"));
        rest = &rest[at + part.len()..];
    }
}

pub fn only_message(hub: &Hub, status: &str) -> String {
    let found = eventually(status, || hub.items(&format!("/messages?status={status}")).pop());
    found["id"].as_str().unwrap().to_owned()
}

#[test]
fn delivered_has_its_file_its_history_and_no_alert() {
    let hub = Hub::start(INBOX);
    assert_eq!(
        hub.receive("one", "order.edi", b"ISA*00").disposition.to_string().rsplit("; ").next(),
        Some("processed")
    );
    let id = only_message(&hub, "delivered");
    let message = hub.message(&id);
    assert_eq!(message["deliveries"][0]["state"], "delivered");
    assert_eq!(message["deliveries"][0]["attempts"], 1);
    assert_history(
        &message,
        &["routed to inbox by route all", "attempt 1 started", "delivered", "order.edi"],
    );
    assert_eq!(hub.files("inbox")["order.edi"], b"ISA*00");
    assert_eq!(hub.alerts_of(&id), [""; 0]);
}

#[test]
fn received_left_by_a_crash_stays_and_does_not_make_the_resend_a_repeat() {
    let mut hub = Hub::start(INBOX);
    let packed = Partner::pack(&Partner::outbound("slow"), "order.edi", b"ISA*00");
    let mut stream = TcpStream::connect(("127.0.0.1", hub.as2_port)).unwrap();
    let line =
        format!("POST /as2 HTTP/1.1\r\nHost: hub\r\nContent-Length: {}\r\n", packed.body.len());
    stream
        .write_all(
            &[line.as_bytes(), &packed.headers.to_bytes(), b"\r\n", &packed.body[..100]].concat(),
        )
        .unwrap();
    let id = only_message(&hub, "received");

    hub.crash_and_restart();
    Partner::post(&hub.as2_url(), &packed).unwrap();
    hub.wait_for_count("delivered", 1);
    let message = hub.message(&id);
    assert_eq!((&message["status"], &message["from"]), (&"received".into(), &"acme".into()));
    assert_eq!(message["history"].as_array().unwrap().len(), 1);
    assert_eq!(hub.alerts_of(&id), [""; 0]);
}

#[test]
fn in_progress_while_delivering_and_while_queued_behind_that() {
    let endpoint = Endpoint::start(|_| Reply::Silence);
    let hub = Hub::start(&poster(&endpoint.url, "concurrency = 1"));
    let first = hub.send("", b"first");
    endpoint.wait_for(1);
    let second = hub.send("", b"second");
    for (id, state, last_line) in
        [(first, "delivering", "attempt 1 started"), (second, "queued", "routed to erp")]
    {
        let message = hub.message(&id);
        assert_eq!(
            (&message["status"], &message["deliveries"][0]["state"]),
            (&"in_progress".into(), &state.into())
        );
        assert!(history(&message).lines().last().unwrap().contains(last_line));
        assert_eq!(hub.alerts_of(&id), [""; 0]);
    }
}

#[test]
fn retrying_shows_its_error_and_keeps_its_next_attempt_across_a_crash() {
    let endpoint = Endpoint::start(|_| Reply::Status(503));
    let mut hub =
        Hub::start(&poster(&endpoint.url, "retry = { interval = \"1h\", max_interval = \"2h\" }"));
    let id = hub.send("", b"order");
    let before = hub.wait_for(&id, "retrying");
    let delivery = &before["deliveries"][0];
    assert!(delivery["last_error"].as_str().unwrap().contains("503"));
    let next: jiff::Timestamp = delivery["next_attempt_at"].as_str().unwrap().parse().unwrap();
    assert!((3500..=3960).contains(&next.duration_since(jiff::Timestamp::now()).as_secs()));
    assert_history(&before, &["attempt 1 failed", "503", "next attempt at"]);
    assert_eq!(hub.alerts_of(&id), [""; 0]);

    hub.crash_and_restart();
    let after = hub.message(&id);
    for field in ["state", "attempts", "next_attempt_at", "last_error"] {
        assert_eq!(after["deliveries"][0][field], delivery[field]);
    }
    assert_eq!(after["history"], before["history"]);
    assert_eq!(endpoint.count(), 1);
}

#[test]
fn awaiting_receipt_lasts_across_a_crash_until_the_receipt_comes() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::start(&async_partner(&partner.url, "", ""));
    let id = hub.send("", b"order");
    let before = hub.wait_for(&id, "awaiting_receipt");
    assert_eq!(before["deliveries"][0]["state"], "awaiting_receipt");
    assert_history(&before, &["packed as", "awaiting the receipt until"]);
    assert_eq!(hub.alerts_of(&id), [""; 0]);

    hub.crash_and_restart();
    assert_eq!(hub.message(&id)["history"], before["history"]);
    let (content, receipt) = Partner::open(&partner.seen()[0]);
    assert_eq!(content, b"order");
    assert_eq!(Partner::post(&hub.as2_url(), &receipt).unwrap().status, 200);
    assert_eq!(hub.message(&id)["status"], "delivered");
    assert_eq!(partner.count(), 1);
}

#[test]
fn a_receipt_timeout_runs_out_on_time_despite_a_restart_and_a_late_receipt_still_delivers() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::start(&async_partner(&partner.url, "receipt_timeout = \"3000ms\"", ""));
    let id = hub.send("", b"order");
    let promise = eventually("the send", || {
        history(&hub.message(&id))
            .split_once("until ")
            .map(|(_, rest)| rest.lines().next().unwrap().to_owned())
    });
    // The stored deadline holds, not the timeout that is configured now.
    hub.kill();
    hub.write_config(&async_partner(&partner.url, "receipt_timeout = \"24h\"", ""));
    hub.run();
    let failed = hub.wait_for(&id, "error");
    assert!(
        failed["deliveries"][0]["last_error"].as_str().unwrap().starts_with("no receipt within")
    );
    assert!(failed["modified_at"].as_str().unwrap() >= promise.as_str());
    assert_eq!(hub.alerts_of(&id), ["message_failed"]);

    Partner::post(&hub.as2_url(), &Partner::open(&partner.seen()[0]).1).unwrap();
    assert_history(&hub.wait_for(&id, "delivered"), &["no receipt within 3000ms", "delivered"]);
    assert_eq!(hub.alerts_of(&id), [""; 0]);
}

#[test]
fn stalled_while_its_target_is_stopped_even_across_a_crash_and_delivered_once_it_starts() {
    let mut hub = Hub::start(&format!("{QUICK_REMINDERS}{INBOX}"));
    hub.act("/services/inbox/stop");
    let id = hub.send("&file_name=a.edi", b"order");
    let stalled = hub.wait_for(&id, "stalled");
    assert_eq!(
        (&stalled["deliveries"][0]["state"], &stalled["deliveries"][0]["attempts"]),
        (&"stalled".into(), &0.into())
    );
    assert_history(&stalled, &["stalled after 3 reminders"]);
    assert_eq!(hub.alerts_of(&id), ["delivery_stalled"]);

    hub.crash_and_restart();
    assert_eq!(hub.message(&id)["history"], stalled["history"]);
    assert_eq!(hub.alerts_of(&id), ["delivery_stalled"]);
    hub.act("/services/inbox/start");
    hub.wait_for(&id, "delivered");
    assert_eq!(hub.alerts_of(&id), [""; 0]);
}

#[test]
fn not_routed_until_a_route_is_added_and_it_is_redispatched() {
    let hub = Hub::start("");
    let id = hub.send("&file_name=a.edi", b"order");
    assert_history(&hub.wait_for(&id, "not_routed"), &["no route matches"]);
    assert_eq!(hub.alerts_of(&id), ["message_not_routed"]);

    hub.write_config(INBOX);
    hub.signal(rustix::process::Signal::HUP);
    eventually("the reload", || {
        hub.items("/services").iter().any(|it| it["name"] == "inbox").then_some(())
    });
    hub.act(&format!("/messages/{id}/redispatch"));
    let message = hub.wait_for(&id, "delivered");
    let mut lines = message["history"].as_array().unwrap().iter();
    assert_eq!(
        lines.find(|line| line["text"].as_str().unwrap().starts_with("redispatched")).unwrap()["user"],
        "admin"
    );
    assert_eq!(hub.alerts_of(&id), [""; 0]);
}

#[test]
fn refused_names_its_cause_and_raises_no_alert() {
    let hub = Hub::start(INBOX);
    let mut outbound = Partner::outbound("unsigned");
    outbound.sign = None;
    Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "order.edi", b"ISA*00")).unwrap();
    let id = only_message(&hub, "refused");
    let message = hub.message(&id);
    assert_history(&message, &["sign"]);
    assert_eq!(message["deliveries"], Value::Array(Vec::new()));
    assert_eq!(hub.alerts_of(&id), [""; 0]);
    assert!(hub.files("inbox").is_empty());
}

#[test]
fn error_once_the_attempts_are_spent_and_redeliver_gives_a_fresh_budget() {
    let count = std::sync::atomic::AtomicUsize::new(0);
    let endpoint = Endpoint::start(move |_| {
        Reply::Status(if count.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 3 {
            500
        } else {
            200
        })
    });
    let hub = Hub::start(&poster(&endpoint.url, "retry = { attempts = 2, interval = \"20ms\" }"));
    let id = hub.send("", b"order");
    let failed = hub.wait_for(&id, "error");
    assert_eq!(
        (&failed["deliveries"][0]["state"], &failed["deliveries"][0]["attempts"]),
        (&"failed".into(), &2.into())
    );
    assert_history(&failed, &["attempt 1 failed", "failed: ", "500", "no attempts are left"]);
    assert_eq!(hub.alerts_of(&id), ["message_failed"]);

    hub.act(&format!("/messages/{id}/redeliver"));
    assert_eq!(hub.wait_for(&id, "delivered")["deliveries"][0]["attempts"], 4);
    assert_eq!(hub.alerts_of(&id), [""; 0]);
}

#[test]
fn killed_in_mid_attempt_it_says_so_and_then_delivers() {
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let endpoint =
        Endpoint::start(move |_| match is_first.swap(false, std::sync::atomic::Ordering::SeqCst) {
            true => Reply::Silence,
            false => Reply::Status(200),
        });
    let mut hub = Hub::start(&poster(&endpoint.url, "retry = { attempts = 1 }"));
    let id = hub.send("", b"order");
    endpoint.wait_for(1);
    hub.crash_and_restart();
    let message = hub.wait_for(&id, "delivered");
    assert!(history(&message).lines().any(|line| line == "attempt interrupted: lease expired"));
    let keys: Vec<_> = endpoint
        .seen()
        .iter()
        .map(|seen| seen.headers.get("Idempotency-Key").unwrap().to_owned())
        .collect();
    assert_eq!(keys, [message["deliveries"][0]["id"].as_str().unwrap(); 2]);
}
