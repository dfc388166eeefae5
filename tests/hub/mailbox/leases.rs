//! What a claim, and each way in which its lease ends, does to a delivery.

use consign_as2::Part;

use super::*;
use crate::fixtures::noise;
use crate::harness::{Partner, eventually, free_port, history};

fn delivery(hub: &Hub, id: &str) -> Value {
    hub.message(id)["deliveries"][0].clone()
}

#[test]
fn a_lease_shows_its_holder_outlasts_a_crash_and_can_be_acknowledged_twice() {
    let mut hub = Hub::start(&mailbox("[targets.other]\ntype = 'mailbox'"));
    let id = hub.send("&file_name=order.edi", b"an order");
    let queued =
        eventually("the gate", || Some(delivery(&hub, &id)).filter(|it| it["hold"] == "claim"));
    assert_eq!((&queued["state"], &queued["attempts"]), (&json!("queued"), &json!(0)));

    let item = claim_one(&hub, "1h");
    assert_eq!((&item["message"]["id"], &item["attempt"]), (&json!(id), &json!(1)));
    assert_eq!(item["message"]["revision"], hub.message(&id)["revision"]);
    assert_eq!(download(&hub, &item["payload_url"]), b"an order");
    hub.crash_and_restart();
    assert_eq!(download(&hub, &item["payload_url"]), b"an order");
    assert_eq!(claim(&hub, ""), [Value::Null; 0]);
    for shown in [delivery(&hub, &id), hub.items("/queues/erp").remove(0)] {
        assert_eq!(
            (&shown["state"], &shown["claimed_by"]),
            (&json!("delivering"), &json!("admin"))
        );
        assert_eq!(shown["lease_expires_at"], item["lease_expires_at"]);
    }
    let refused = hub.api("POST", &format!("/messages/{id}/discard"), b"").expect(409);
    assert!(refused["detail"].as_str().unwrap().contains("admin has claimed it"), "{refused}");
    hub.api("POST", "/mailboxes/other/acknowledge", &leases(&[&item])).expect(409);

    for _ in 0..2 {
        let answer = settle(&hub, "acknowledge", &[&item]).expect(200);
        assert_eq!(answer, json!({ "settled": [item["lease"]], "refused": [] }));
    }
    settle(&hub, "release", &[&item]).expect(409);
    let message = hub.message(&id);
    let lines = &message["history"].as_array().unwrap()[2..];
    let lines = Vec::from_iter(lines.iter().map(|it| json!([it["code"], it["user"]])));
    assert_eq!(lines, [json!(["claimed", "admin"]), json!(["delivered", "admin"])]);
    assert_eq!(message["status"], "delivered");

    hub.act(&format!("/deliveries/{id}-0/redeliver"));
    assert_ne!(claim_one(&hub, "1h")["idempotency_key"], item["idempotency_key"]);
}

#[test]
fn a_release_is_free_an_expiry_uses_an_attempt_and_a_failure_needs_a_person() {
    let hub = Hub::start(&mailbox("retry = { attempts = 2 }\n[targets.other]\ntype = 'mailbox'"));
    hub.keep_to_first_node();
    let id = hub.send("", b"first");
    for _ in 0..3 {
        settle(&hub, "release", &[&claim_one(&hub, "1h")]).expect(200);
    }
    let (expired, again) = (claim_one(&hub, "100ms"), claim_one(&hub, "100ms"));
    assert_eq!(expired["idempotency_key"], again["idempotency_key"]);
    let failed = hub.wait_for(&id, "error");
    assert_eq!(failed["deliveries"][0]["last_error_code"], "lease_expired");
    let moved = hub.api("POST", &format!("/messages/{id}/move?to_target=other"), b"").expect(409);
    assert_eq!(moved["needs_confirmation"], true);

    let second = hub.send("", b"second");
    let good = claim_one(&hub, "1h");
    let body = json!({ "leases": [expired["lease"], good["lease"]], "reason": "no such buyer" });
    let answer = hub.api("POST", "/mailboxes/erp/fail", body.to_string().as_bytes()).expect(409);
    assert_eq!(answer["settled"], json!([good["lease"]]));
    assert_eq!(
        answer["refused"],
        json!([{ "lease": expired["lease"], "reason": "the lease has expired" }])
    );
    assert!(history(&hub.wait_for(&second, "error")).contains("refused it: no such buyer"));
    assert_eq!(hub.alerts_of(&second), ["message_failed"]);
    hub.act(&format!("/messages/{second}/redeliver"));
    settle(&hub, "acknowledge", &[&claim_one(&hub, "1h")]).expect(200);
    hub.wait_for(&second, "delivered");

    let metrics = metrics(&hub);
    for (event, count) in [("claimed", 7), ("released", 3)] {
        let line =
            format!(r#"consign_mailbox_leases_total{{target="erp",event="{event}"}} {count}"#);
        assert!(metrics.contains(&line), "{metrics}");
    }
}

#[test]
fn a_wrong_request_is_refused_and_claims_nothing() {
    let hub = Hub::start(&mailbox("[targets.files]\ntype = 'file-writer'\ndirectory = 'files'"));
    let id = hub.send("", b"an order");
    for (path, body, status, words) in [
        ("erp/claim?limit=0", "", 400, "from 1 to 1000"),
        ("erp/claim?wait=5", "", 400, "with its unit"),
        ("erp/claim?wait=1h", "", 400, "at most 2m"),
        ("erp/claim?lease=0s", "", 400, "from 100ms to 12h"),
        ("erp/claim?lease=99999999years", "", 400, "from 100ms to 12h"),
        ("files/claim", "", 404, "there are: erp"),
        ("none/acknowledge", r#"{"leases": []}"#, 404, "there are: erp"),
        ("erp/acknowledge", "", 400, "the body must read"),
        ("erp/acknowledge", r#"{"lease": "a"}"#, 400, "no field `lease`"),
        ("erp/release", r#"{"leases": ["é.é"]}"#, 400, "is not a lease"),
        ("erp/fail", &format!(r#"{{"leases": ["{id}-0.0", "{id}-9.0"]}}"#), 409, "2 of 2"),
    ] {
        let problem =
            hub.api("POST", &format!("/mailboxes/{path}"), body.as_bytes()).expect(status);
        assert!(problem["detail"].as_str().unwrap().contains(words), "{path}: {problem}");
    }
    assert_eq!(delivery(&hub, &id)["attempts"], 0);
    for (keys, words) in [("lease = '1d'", "from 100ms to 12h"), ("node = 'a'", "every node")] {
        hub.write_config(&mailbox(keys));
        assert!(hub.api("POST", "/config/reload", b"").text().contains(words), "{keys}");
    }
}

#[test]
fn each_attachment_has_a_link_and_a_missing_stage_fails_unclaimed() {
    let hub = Hub::start(&mailbox(""));
    let parts = [10, 200_000, 0].map(|size| Part::new("application/pdf", "a.pdf", noise(size)));
    let (packed, _) = consign_as2::pack(&Partner::outbound("1"), &parts).unwrap();
    Partner::post(&hub.as2_url(), &packed).unwrap();
    let item = claim_one(&hub, "1h");
    let links = item["payload_urls"].as_array().unwrap();
    assert!(links.iter().map(|it| download(&hub, it)).eq(parts.map(|part| part.content)));
    assert_eq!(links[0], item["payload_url"]);
    settle(&hub, "release", &[&item]).expect(200);

    hub.reconfigure(&mailbox("stage = 'headers'"));
    let headers = download(&hub, &claim_one(&hub, "1h")["payload_url"]);
    assert!(String::from_utf8(headers).unwrap().to_lowercase().contains("as2-from"));
    let posted = hub.send("", b"no headers");
    eventually("the failure", || {
        assert_eq!(claim(&hub, ""), [Value::Null; 0]);
        (delivery(&hub, &posted)["last_error_code"] == "stage_missing").then_some(())
    });
}

#[test]
fn a_target_can_become_a_mailbox_and_stop_being_one_with_work_in_it() {
    let of_type = |keys| mailbox("").replace("type = 'mailbox'", keys);
    let url = format!("url = 'http://127.0.0.1:{}/'\n", free_port());
    let hub = Hub::start(&format!("{url}{}", of_type("type = 'as2-sender'\nenabled = false")));
    let ids = [b"1", b"2", b"3"].map(|content| hub.send("", content));
    hub.reconfigure(&mailbox(""));
    let (held, dropped) = (claim_one(&hub, "1h"), claim_one(&hub, "1s"));
    assert_eq!([&held["message"]["id"], &dropped["message"]["id"]], [&ids[0], &ids[1]]);

    hub.reconfigure(&of_type("type = 'file-writer'\ndirectory = 'inbox'"));
    hub.wait_for_count("delivered", 2);
    settle(&hub, "acknowledge", &[&held]).expect(200);
    assert_eq!(Vec::from_iter(hub.files("inbox").into_values()), [b"2", b"3"]);
}
