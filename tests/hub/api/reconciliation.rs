//! Each finding is built, reported, repaired and gone, and a dry run changes nothing.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::{assert_problem, broken_endpoint, text};
use crate::harness::{Endpoint, Hub, Partner, Reply, identity};
use crate::statuses::{INBOX, async_partner, only_message, poster};

fn findings(hub: &Hub, kind: &str) -> Vec<Value> {
    let report = hub.get("/reconciliation");
    report["findings"].as_array().unwrap().iter().filter(|it| it["kind"] == kind).cloned().collect()
}

/// Expects one finding of that kind, and repairs it. Returns its members.
#[track_caller]
fn repair(hub: &Hub, kind: &str, cause: &str, more: &str, count: usize) -> Value {
    let found = findings(hub, kind);
    assert!(found.len() == 1 && text(&found[0]["cause"]).contains(cause), "{found:?}");
    let path = format!("/reconciliation/repair?finding={}{more}", text(&found[0]["id"]));
    let everything = || (hub.get("/messages"), hub.get("/reconciliation"));
    let before = everything();
    assert_eq!(hub.act(&format!("{path}&dry_run=true")).json()["count"], count);
    assert_eq!(everything(), before, "the dry run changed something");
    assert_eq!(hub.act(&path).json()["count"], count);
    assert_eq!(findings(hub, kind), [Value::Null; 0]);
    found[0]["message_ids"].clone()
}

#[track_caller]
fn assert_repaired_by_admin(message: &Value, line: &str) {
    let is_it = |it: &Value| it["user"] == "admin" && text(&it["text"]).contains(line);
    assert!(message["history"].as_array().unwrap().iter().any(is_it), "{message}");
}

#[test]
fn ready_a_message_that_a_route_now_matches() {
    let hub = Hub::start("");
    let (id, _) = (hub.send("&group=a", b"one"), hub.send("&group=b", b"two"));
    assert_eq!(hub.get("/reconciliation")["findings"], json!([]));
    hub.reconfigure(&format!("{INBOX}group = \"a\""));
    assert_eq!(repair(&hub, "ready", "route now matches", "", 1), json!([id]));
    assert_repaired_by_admin(&hub.wait_for(&id, "delivered"), "redispatched");
}

#[test]
fn a_stored_receipt_is_an_orphan_until_it_verifies_and_then_ready() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "awaiting_receipt");
    let seen = &partner.seen()[0];
    let request = consign_as2::Request::new(seen.headers.clone()).unwrap();
    let mut policy = consign_as2::Policy::new(jiff::Timestamp::now());
    (policy.identities, policy.certificates) =
        (vec![identity("acme")], vec![identity("hub").certificate().clone()]);
    let answer = consign_as2::unpack(&request, &seen.body, policy).unwrap().0.answer();
    for signer in ["acme-next", "stranger"] {
        Partner::post(&hub.as2_url(), &Partner::receipt(seen, &answer, signer)).unwrap();
    }
    let counts = &hub.get("/reconciliation")["counts"];
    assert_eq!([&counts["receipts_unmatched"], &counts["orphan"], &counts["ready"]], [2, 2, 0]);

    std::fs::write(
        hub.path("acme.crt"),
        identity("acme-next").certificate().x509().to_pem().unwrap(),
    )
    .unwrap();
    hub.act("/config/reload");
    repair(&hub, "orphan", "does not verify", "", 1);
    repair(&hub, "ready", "now matches a delivery", "", 1);
    assert_repaired_by_admin(&hub.wait_for(&id, "delivered"), "delivered");
    assert_eq!(hub.get("/reconciliation")["counts"]["receipts_unmatched"], 0);
}

#[test]
fn incomplete_is_mended_by_the_missing_partner() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let id = text(&hub.api("POST", "/messages?from=hub&to=hub", b"order").expect(201)["id"]);
    hub.wait_for(&id, "error");
    assert_problem(hub.api("POST", "/reconciliation/repair?kind=incomplete", b""), 422, "supply");
    repair(&hub, "incomplete", "partner", "&to=acme", 1);
    assert_repaired_by_admin(&hub.wait_for(&id, "awaiting_receipt"), "changed from hub to acme");
    assert_eq!([hub.items("/messages?to=acme").len(), hub.items("/messages?to=hub").len()], [1, 0]);
}

#[test]
fn incomplete_is_mended_by_another_target() {
    let other = "[targets.plain]\ntype = \"file-writer\"\ndirectory = \"plain\"";
    let hub = Hub::start(&format!(
        "{other}{}",
        INBOX.replace("directory", "stage = \"headers\"\ndirectory")
    ));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "error");
    repair(&hub, "incomplete", "headers", "&to_target=plain", 1);
    assert_repaired_by_admin(&hub.message(&id), "moved to plain");
}

#[test]
fn failed_operations_are_grouped_by_cause_and_redelivered_together() {
    let (endpoint, is_mended) = broken_endpoint();
    let hub = Hub::start(&poster(&endpoint.url, ""));
    let ids: Vec<_> = (0..4).map(|n| hub.send("", &[n])).collect();
    hub.wait_for_count("error", 4);
    is_mended.store(true, SeqCst);
    assert_eq!(repair(&hub, "failed_operation", "400", "", 4), json!(ids));
    hub.wait_for_count("delivered", 4);
}

#[test]
fn orphan_a_delivery_whose_target_is_gone_is_discarded_and_its_message_kept() {
    let hub = Hub::start(&INBOX.replace("directory", "enabled = false\ndirectory"));
    let id = hub.send("", b"order");
    assert_eq!(hub.get("/reconciliation")["counts"]["messages_waiting"], 1);
    hub.reconfigure("");
    repair(&hub, "orphan", "inbox is no longer configured", "", 1);
    assert_repaired_by_admin(&hub.message(&id), "discarded");
}

#[test]
fn orphan_received_is_one_only_after_a_crash_and_is_removed() {
    let mut hub = Hub::start(INBOX);
    let packed = Partner::pack(&Partner::outbound("slow"), "order.edi", b"order");
    let mut stream = TcpStream::connect(("127.0.0.1", hub.as2_port)).unwrap();
    let line =
        format!("POST /as2 HTTP/1.1\r\nHost: hub\r\nContent-Length: {}\r\n", packed.body.len());
    stream
        .write_all(
            &[line.as_bytes(), &packed.headers.to_bytes(), b"\r\n", &packed.body[..100]].concat(),
        )
        .unwrap();
    let id = only_message(&hub, "received");
    assert_eq!(findings(&hub, "orphan").len(), 0);
    hub.crash_and_restart();
    repair(&hub, "orphan", "crash", "", 1);
    assert_problem(hub.api("GET", &format!("/messages/{id}"), b""), 404, "no message");
    assert_eq!(hub.items("/messages?from=acme").len(), 0);
    assert_eq!(hub.get("/summary")["total"], 0);
}

#[test]
fn duplicates_by_content_or_control_number_go_only_when_a_person_names_one() {
    let hub = Hub::start(&INBOX.replace("directory", "enabled = false\ndirectory"));
    let interchange = |number: &str| {
        format!(
            "UNB+UNOA:2+HUB+ACME+260101:1200+77'UNH+1+ORDERS:D:96A:UN'BGM+220+{number}'UNT+3+1'UNZ+1+77'"
        )
    };
    for (first, second, cause) in [
        (interchange("A"), interchange("A"), "same content"),
        (interchange("A"), interchange("B"), "control number 77"),
    ] {
        let (kept, copy) = (hub.send("", first.as_bytes()), hub.send("", second.as_bytes()));
        let other_way = hub.api("POST", "/messages?from=acme&to=hub", first.as_bytes()).expect(201);
        assert_eq!(hub.act("/reconciliation/repair?all=true").json()["count"], 0);
        assert_problem(
            hub.api("POST", "/reconciliation/repair?kind=duplicate", b""),
            422,
            "message_id",
        );
        assert_eq!(
            repair(&hub, "duplicate", cause, &format!("&message_id={copy}"), 1),
            json!([copy, kept])
        );
        hub.act(&format!("/messages/discard?ids={kept},{}", text(&other_way["id"])));
    }
}
