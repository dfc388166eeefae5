//! `partner_down` comes for every kind of queue, and closes only on evidence.

use std::fs;

use super::*;
use crate::harness::{Endpoint, Partner, Reply, free_port};
use crate::statuses::poster;

const KIND: &str = "partner_down";
const ENDLESS: &str = "retry = { attempts = 100000, interval = \"50ms\", backoff = 1.0 }";

fn erp(port: u16, settings: &str) -> String {
    poster(&format!("http://127.0.0.1:{port}/"), settings)
}

/// A scrape does not wait for what another node has found.
fn wait_until_shown_as_down(hub: &Hub, labels: &str) {
    let series = format!("queue_down{{{labels}}}");
    let is_shown = || (0..hub.nodes()).all(|_| metric(hub, &series) == Some(1.0));
    eventually(&series, || is_shown().then_some(()));
}

#[test]
fn a_sequential_queue_raises_it_and_drains_in_order_when_the_endpoint_returns() {
    let port = free_port();
    let hub = Hub::start(&erp(
        port,
        "queue = \"sequential\"\nretry = { attempts = 6, interval = \"20ms\", backoff = 1.0 }",
    ));
    let documents = ["first", "second", "third"];
    let ids = documents.map(|text| hub.send("", text.as_bytes()));
    let alert = wait_for_alert(&hub, KIND);
    assert_eq!(alert["target"], "erp");
    wait_until_shown_as_down(&hub, "target=\"erp\",partner=\"\"");
    // That is more than the policy allows.
    let attempts = || hub.message(&ids[0])["deliveries"][0]["attempts"].as_u64();
    eventually("the head to go on trying", || (attempts() > Some(6)).then_some(()));

    let endpoint = Endpoint::start_on(port, |_| Reply::Status(200));
    hub.wait_for_count("delivered", 3);
    assert_eq!(endpoint.seen().iter().map(|seen| seen.text()).collect::<Vec<_>>(), documents);
    wait_for_no_alert(&hub, KIND);
}

#[test]
fn a_sequential_head_with_few_attempts_fails_and_raises_it_all_the_same() {
    let endpoint = Endpoint::start(|_| Reply::Status(503));
    let settings = "queue = \"sequential\"\nretry = { attempts = 2, interval = \"20ms\" }";
    let hub = Hub::start(&poster(&endpoint.url, settings));
    let head = hub.send("", b"first");
    hub.send("", b"second");
    hub.wait_for(&head, "error");
    let alert = wait_for_alert(&hub, KIND);
    assert!(alert["text"].as_str().unwrap().contains("1 failed"), "{alert}");
    assert_eq!(endpoint.count(), 2);
}

#[test]
fn a_single_waiting_delivery_raises_it_until_nothing_waits() {
    let hub = Hub::start(&erp(free_port(), ENDLESS));
    let id = hub.send("", b"order");
    wait_for_alert(&hub, KIND);
    hub.act("/services/erp/stop");
    outwait_polling(&hub);
    assert_eq!(open_alerts(&hub, KIND).len(), 1);
    hub.act(&format!("/deliveries/{id}-0/discard"));
    wait_for_no_alert(&hub, KIND);
}

#[test]
fn a_single_owed_receipt_raises_it() {
    let port = free_port();
    let hub =
        Hub::start(&format!("url = \"http://127.0.0.1:{port}/\"\n{}", crate::statuses::INBOX));
    let mut packed = Partner::pack(&Partner::outbound("order"), "order", b"order");
    packed.headers.push("Receipt-Delivery-Option", format!("http://127.0.0.1:{port}/"));
    Partner::post(&hub.as2_url(), &packed).unwrap();
    assert_eq!(wait_for_alert(&hub, KIND)["subject"], "receipt for acme");
    wait_until_shown_as_down(&hub, "target=\"\",partner=\"acme\"");
}

#[test]
fn it_and_who_saw_it_outlast_restarts_and_a_redelivery() {
    let port = free_port();
    // After the first attempts, nothing is tried for longer than the test runs.
    let mut hub = Hub::start(&erp(port, "retry = { interval = \"1h\" }"));
    let ids: Vec<_> = (0..5).map(|_| hub.send("", b"order")).collect();
    let id = wait_for_alert(&hub, KIND)["id"].as_str().unwrap().to_owned();
    hub.act(&format!("/alerts/{id}/acknowledge"));
    let assert_still_open = |hub: &Hub| {
        outwait_polling(hub);
        let open = open_alerts(hub, KIND);
        let open: Vec<_> = open.iter().map(|it| [&it["id"], &it["acknowledged_by"]]).collect();
        assert_eq!(open, [[&id, "admin"]]);
        assert!(hub.items("/queues")[0]["down_since"].is_string());
    };
    assert!(hub.stop().success());
    hub.run();
    assert_still_open(&hub);
    hub.crash_and_restart();
    hub.act(&format!("/messages/{}/redeliver", ids[0]));
    assert_still_open(&hub);

    let _endpoint = Endpoint::start_on(port, |_| Reply::Status(200));
    hub.act(&format!("/messages/{}/redeliver", ids[1]));
    wait_for_no_alert(&hub, KIND);
}

#[test]
fn a_fault_of_our_own_is_not_the_partners() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&format!(
        "url = \"{}\"\nreceipt = \"none\"\n\
         [targets.partners]\ntype = \"as2-sender\"\nenabled = false\n{ENDLESS}\n\
         [targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\nenabled = false\n{ENDLESS}\n\
         [[routes]]\ntargets = [\"partners\", \"inbox\"]\n",
        endpoint.url
    ));
    let ids: Vec<_> = (0..6).map(|_| hub.send("", &[b'x'; 100_000])).collect();
    // The documents cannot be read for now, and the folder cannot be written to.
    fs::rename(hub.path("blobs"), hub.path("aside")).unwrap();
    let _ = fs::remove_dir_all(hub.path("inbox"));
    fs::write(hub.path("inbox"), "").unwrap();
    hub.act("/services/partners/start");
    hub.act("/services/inbox/start");
    for index in 0..2 {
        let attempts = |id: &String| hub.message(id)["deliveries"][index]["attempts"].as_u64();
        eventually("attempts", || {
            (ids.iter().map(attempts).sum::<Option<u64>>() > Some(10)).then_some(())
        });
    }
    outwait_polling(&hub);
    assert_eq!(open_alerts(&hub, KIND), [Value::Null; 0]);
}
