//! Actions on one delivery and on many, alerts, and corrected copies.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use super::{assert_problem, broken_endpoint, paged, text};
use crate::harness::{Endpoint, Hub, Reply, eventually};
use crate::statuses::{INBOX, assert_history, async_partner, poster};

const PARKING: &str = "exception_target = \"parking\"\n[targets.parking]\ntype = \"file-writer\"\ndirectory = \"parking\"";

#[test]
fn bulk_actions_count_first_and_touch_only_what_is_selected_and_suits() {
    let (endpoint, is_mended) = broken_endpoint();
    let hub = Hub::start(&poster(&endpoint.url, PARKING));
    let ids: Vec<_> = (0..9).map(|n| hub.send(&format!("&group=g{}", n % 3), &[n])).collect();
    hub.wait_for_count("error", 9);
    assert_eq!(paged(&hub, "/reprocessing?target=erp", "message_id").len(), 9);
    assert!(text(&hub.items("/reprocessing")[0]["cause"]).contains("400"));
    is_mended.store(true, SeqCst);

    let before = hub.get("/messages");
    for action in ["redeliver", "move", "discard"] {
        let tally =
            hub.act(&format!("/messages/{action}?status=error&group=g0&dry_run=true")).json();
        assert_eq!([&tally["matched"], &tally["count"]], [3, 3]);
    }
    assert_eq!(hub.get("/messages"), before);

    let body = json!({ "status": ["error"], "group": "g0", "reason": "ticket 12" }).to_string();
    assert_eq!(hub.api("POST", "/messages/redeliver", body.as_bytes()).expect(200)["count"], 3);
    assert_history(
        &hub.wait_for(&ids[0], "delivered"),
        &["redelivery requested", "reason: ticket 12"],
    );
    assert_eq!(hub.act("/messages/move?group=g1&target=erp").json()["count"], 3);
    assert_eq!(hub.act("/messages/discard?group=g2").json()["count"], 3);
    hub.wait_for_count("delivered", 3);
    eventually("the moved ones", || (hub.files("parking").len() == 3).then_some(()));
    assert_eq!(hub.items("/messages?target=parking").len(), 3);
    assert_eq!(hub.items("/reprocessing").len(), 0);

    let tally = hub.act("/messages/redeliver?all=true").json();
    assert_eq!([&tally["matched"], &tally["count"], &tally["skipped"]], [9, 0, 9]);
    assert_eq!(endpoint.count(), 12);
    hub.act(&format!("/messages/{0}/redeliver?delivery={0}-0", ids[2]));
    hub.wait_for(&ids[2], "delivered");
    hub.act(&format!("/deliveries/{}-0/redeliver", ids[0]));
    endpoint.wait_for(14);
}

#[test]
fn a_bulk_redispatch_keeps_the_order_of_arrival() {
    let (endpoint, hub) = (Endpoint::start(|_| Reply::Status(200)), Hub::start(""));
    (0..40).for_each(|n| drop(hub.send("", &[n])));
    hub.reconfigure(&poster(&endpoint.url, "queue = \"sequential\""));
    assert_eq!(hub.act("/messages/redispatch?status=not_routed").json()["count"], 40);
    let order: Vec<_> = endpoint.wait_for(40).iter().map(|seen| seen.body[0]).collect();
    assert_eq!(order, Vec::from_iter(0..40));
}

#[test]
fn the_next_attempt_can_be_set() {
    let endpoint = Endpoint::start(|_| Reply::Status(500));
    let hub = Hub::start(&poster(&endpoint.url, "retry = { interval = \"1h\" }"));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "retrying");
    let body = br#"{"next_attempt_at": "2099-01-01T01:00:00+01:00"}"#;
    let delivery = hub.api("PATCH", &format!("/deliveries/{id}-0"), body).expect(200);
    assert_eq!(delivery["next_attempt_at"], "2099-01-01T00:00:00.000Z");
}

#[test]
fn ending_a_delivery_that_awaits_its_receipt_needs_confirming() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "awaiting_receipt");
    assert_eq!(hub.get("/reconciliation")["counts"]["receipts_expected"], 1);
    let path = format!("/deliveries/{id}-0/discard");
    assert_eq!(
        assert_problem(hub.api("POST", &path, b""), 409, "confirm=true")["needs_confirmation"],
        true
    );
    assert_eq!(hub.act("/messages/discard?to=acme").json()["needs_confirmation"], 1);
    assert_eq!(hub.act(&format!("{path}?confirm=true")).json()["resolution"], "discarded");
}

#[test]
fn an_alert_is_acknowledged_by_a_user_and_closes_with_its_cause() {
    let hub = Hub::start("");
    let mut ids: Vec<_> = (0..5).map(|_| hub.send("", b"order")).collect();
    ids.reverse();
    assert_eq!(paged(&hub, "/alerts?kind=message_not_routed", "message_id"), ids);
    let alert = text(&hub.items(&format!("/alerts?message_id={}", ids[1]))[0]["id"]);
    let acknowledge = format!("/alerts/{alert}/acknowledge");
    assert_eq!(hub.act(&acknowledge).json()["acknowledged_by"], "admin");
    assert_eq!(paged(&hub, "/alerts?acknowledged=true", "id"), [alert.as_str()]);

    hub.reconfigure(INBOX);
    assert_eq!(hub.act(&format!("/messages/{}/redispatch", ids[1])).json()["changed"], true);
    assert_eq!(hub.act(&format!("/messages/{}/redispatch", ids[1])).json()["changed"], false);
    assert_eq!(hub.items("/alerts").len(), 4);
    assert_eq!(paged(&hub, "/alerts?state=closed", "id"), [alert]);
    assert_problem(hub.api("POST", &acknowledge, b""), 409, "closed");
}

#[test]
fn an_alert_about_the_hub_is_in_the_same_list() {
    let hub = Hub::start("[settings]\nmin_free_space = \"1000TiB\"");
    let alert = eventually("the alert", || hub.items("/alerts?kind=disk_low").pop());
    assert!(alert["message_id"].is_null());
    assert_eq!(
        hub.act(&format!("/alerts/{}/acknowledge", text(&alert["id"]))).json()["acknowledged_by"],
        "admin"
    );
    assert_problem(hub.api("POST", "/messages?from=hub&to=acme", b"order"), 503, "short of space");
}

#[test]
fn a_corrected_copy_takes_the_place_of_a_failed_head() {
    let endpoint =
        Endpoint::start(|seen| Reply::Status(if seen.body == b"wrong" { 400 } else { 200 }));
    let hub = Hub::start(&poster(&endpoint.url, "queue = \"sequential\""));
    let (original, follower) = (hub.send("&file_name=a.edi", b"wrong"), hub.send("", b"follower"));
    hub.wait_for(&original, "error");
    let replace = format!("/messages/{original}/replace");
    let copy = hub.api("POST", &replace, b"right").expect(201);
    assert_eq!([&copy["replaces"], &copy["file_name"]], [&original, "a.edi"]);
    hub.wait_for(&follower, "delivered");
    assert_eq!(
        endpoint.seen().iter().map(|seen| seen.text()).collect::<Vec<_>>(),
        ["wrong", "right", "follower"]
    );
    assert_eq!(hub.message(&original)["replaced_by"], copy["id"]);
    assert_eq!(hub.api("GET", &format!("/messages/{original}/payload"), b"").body, b"wrong");
    assert_eq!(hub.items("/reprocessing").len(), 0);
    assert_problem(hub.api("POST", &replace, b"again"), 409, "already replaced");
}
