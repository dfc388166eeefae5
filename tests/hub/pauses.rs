//! Pausing one partner, and the retries, rate and concurrency that a partner sets for itself.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, free_port};
use crate::statuses::INBOX;

const SENDER: &str = r#"
[settings]
reminders = 1
reminder_delays = ["300ms"]

[targets.partners]
type = "as2-sender"
concurrency = 8
retry = { attempts = 3, interval = "20ms", expiry = "1h" }

[[routes]]
direction = "outbound"
targets = ["partners"]
"#;

/// `acme` with these further keys, and `bolt`, both at `url`.
fn partners(url: &str, keys: &str) -> String {
    format!(
        "url = \"{url}\"\nreceipt = \"none\"\n{keys}\n[partners.bolt]\nas2_id = \"BOLT\"\n\
         url = \"{url}\"\nreceipt = \"none\"\ncertificates = [\"acme.crt\"]\n{SENDER}"
    )
}

fn send_to_bolt(hub: &Hub) -> String {
    let message = hub.api("POST", "/messages?from=hub&to=bolt", b"order").expect(201);
    message["id"].as_str().unwrap().to_owned()
}

fn audit(hub: &Hub) -> Vec<String> {
    let entries = hub.items("/audit").into_iter().rev().filter(|it| it["subject"] == "acme");
    entries.map(|it| format!("{} {}", it["user"], it["action"]).replace('"', "")).collect()
}

#[test]
fn a_pause_holds_one_partner_across_a_kill_until_it_is_resumed() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::start(&partners(&endpoint.url, ""));
    let pause = hub.act("/partners/acme/pause").json()["pause"].clone();
    assert_eq!((&pause["user"], &pause["until"]), (&json!("admin"), &Value::Null));
    let held = [hub.send("", b"first"), hub.send("", b"second")];
    hub.wait_for(&send_to_bolt(&hub), "delivered");
    hub.crash_and_restart();

    // By the time that this one has stalled, the held ones have been reminded too.
    hub.act("/services/partners/stop");
    let stalled = send_to_bolt(&hub);
    hub.wait_for(&stalled, "stalled");
    hub.act("/services/partners/start");
    hub.wait_for(&stalled, "delivered");
    let message = hub.message(&held[0]);
    assert_eq!(message["advice"]["remedy"], json!({"action": "resume_partner", "name": "acme"}));
    let delivery = &message["deliveries"][0];
    assert_eq!((&delivery["state"], &delivery["attempts"]), (&json!("queued"), &json!(0)));
    let rows = hub.items("/queues/partners");
    assert_eq!(rows.len(), 2);
    for shown in rows.iter().chain([delivery, &hub.items("/queues")[0]]) {
        assert_eq!((&shown["hold"], &shown["pause"]), (&json!("paused"), &pause));
        let words = shown["waiting_for"].as_str().unwrap();
        assert!(words.ends_with("acme is paused by admin until it is resumed"), "{words}");
    }
    assert_eq!(hub.items("/partner-health")[0]["pause"], pause);
    let metrics = crate::alerts::metric;
    assert_eq!(metrics(&hub, "partner_paused{partner=\"acme\"}"), Some(1.0));
    assert_eq!(metrics(&hub, "partner_paused{partner=\"bolt\"}"), Some(0.0));
    assert!(hub.api("POST", "/partners/acme/test", b"").expect(409).to_string().contains("resume"));
    assert_eq!(endpoint.count(), 2);

    for _ in 0..2 {
        assert_eq!(hub.act("/partners/acme/resume").json()["pause"], Value::Null);
    }
    hub.wait_for_count("delivered", 4);
    assert_eq!(audit(&hub), ["admin partner_paused", "admin partner_resumed"]);
}

#[test]
fn a_pause_ends_at_its_latest_end_also_while_the_hub_is_down() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::start(&partners(&endpoint.url, ""));
    let pause = |hub: &Hub, until: &str| {
        hub.api("POST", &format!("/partners/acme/pause?until={until}"), b"")
    };
    assert!(pause(&hub, "2020-01-01T00:00:00Z").expect(422).to_string().contains("has passed"));
    assert_eq!(hub.api("POST", "/partners/nobody/pause", b"").status, 404);
    assert_eq!(hub.api("POST", "/partners/nobody/resume", b"").status, 404);
    assert_eq!(hub.items("/partner-pauses"), [Value::Null; 0]);

    let first = pause(&hub, "2099-01-01T00:00:00Z").expect(200);
    let id = hub.send("", b"order");
    let (until, second) = eventually("an end that is still ahead", || {
        let until = Timestamp::now() + Duration::from_secs(1);
        Some((until, pause(&hub, &until.to_string()))).filter(|(_, answer)| answer.status == 200)
    });
    assert_eq!(second.json()["pause"]["since"], first["pause"]["since"]);
    assert!(hub.stop().success());
    eventually("the end to pass", || (Timestamp::now() > until).then_some(()));
    hub.run();
    hub.wait_for(&id, "delivered");
    assert_eq!(hub.items("/partner-pauses"), [Value::Null; 0]);
    let ended = || Some(audit(&hub)).filter(|entries| entries.len() > 2);
    assert_eq!(eventually("the audit entry", ended)[2..], ["system partner_resumed"]);
}

#[test]
fn a_paused_partner_can_send_and_gets_its_asynchronous_receipt() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&format!("url = \"{}\"\n{INBOX}", endpoint.url));
    hub.act("/partners/acme/pause");
    let mut packed = Partner::pack(&Partner::outbound("order"), "order", b"order");
    packed.headers.push("Receipt-Delivery-Option", endpoint.url.clone());
    Partner::post(&hub.as2_url(), &packed).unwrap();
    assert!(endpoint.wait_for(1)[0].text().contains("processed"));
    hub.wait_for_count("delivered", 1);
}

#[test]
fn a_pause_outlasts_the_removal_of_its_partner() {
    let both = partners("http://127.0.0.1:1/", "");
    let hub = Hub::start(&both);
    hub.act("/partners/bolt/pause");
    let is_configured = || hub.items("/partner-pauses")[0]["is_configured"].clone();
    hub.reconfigure("");
    assert_eq!(is_configured(), false);
    hub.reconfigure(&both);
    assert_eq!(is_configured(), true);
    assert_eq!(hub.message(&send_to_bolt(&hub))["deliveries"][0]["hold"], "paused");
    hub.reconfigure("");
    hub.act("/partners/bolt/resume");
    assert_eq!(hub.items("/partner-pauses"), [Value::Null; 0]);
}

#[test]
fn a_pause_closes_partner_down() {
    let url = format!("http://127.0.0.1:{}/", free_port());
    let hub = Hub::start(&partners(&url, "retry = { attempts = 100000, backoff = 1.0 }"));
    hub.send("", b"order");
    crate::alerts::wait_for_alert(&hub, "partner_down");
    hub.act("/partners/acme/pause");
    crate::alerts::wait_for_no_alert(&hub, "partner_down");
}

#[test]
fn a_partners_retry_rate_and_concurrency_take_the_place_of_the_senders() {
    let endpoint = Endpoint::start(|_| Reply::Status(503));
    let keys = "retry = { attempts = 4 }\nrate = \"6000/m\"\nconcurrency = 1";
    let hub = Hub::start(&partners(&endpoint.url, keys));
    for (id, attempts) in [(hub.send("", b"order"), 4), (send_to_bolt(&hub), 3)] {
        assert_eq!(hub.wait_for(&id, "error")["deliveries"][0]["attempts"], attempts);
    }
    let queues = hub.items("/queues");
    let in_force = |at: usize| json!([queues[at]["concurrency"], queues[at]["rate"]]);
    assert_eq!([in_force(0), in_force(1)], [json!([1, 100.0]), json!([8, null])]);
    let retry = json!({
        "attempts": 4, "interval": "20ms", "backoff": 2.0, "max_interval": "1h", "expiry": "1h"
    });
    assert_eq!(queues[0]["retry"], retry);
}
