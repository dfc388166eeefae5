//! `resend`: the same request goes again while its asynchronous receipt is overdue.

use crate::fixtures::{OWN_URL, counting, names, noise, round_trip};
use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, history};
use crate::statuses::{assert_history, async_partner};

#[test]
fn the_same_bytes_go_again_across_a_crash_and_then_the_delivery_times_out() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let profile = "resend = { after = \"500ms\", times = 2 }\nreceipt_timeout = \"2s\"";
    let mut hub = Hub::start(&async_partner(&partner.url, profile, ""));
    let id = hub.send("", &noise(100_000));
    partner.wait_for(1);
    hub.crash_and_restart();
    let message = hub.wait_for(&id, "error");
    assert_history(&message, &["resend 1 of 2", "resend 2 of 2", "no receipt within 2s"]);

    let seen = partner.seen();
    let cut_off = history(&message).matches("attempt interrupted").count();
    assert!((3..=3 + cut_off).contains(&seen.len()), "{}", history(&message));
    assert!(seen.iter().all(|it| it.body == seen[0].body && it.headers == seen[0].headers));
    assert_eq!(Partner::post(&hub.as2_url(), &Partner::open(&seen[0]).1).unwrap().status, 200);
    hub.wait_for(&id, "delivered");
}

#[test]
fn a_resend_that_is_turned_away_leaves_the_delivery_awaiting_its_receipt() {
    let partner = counting(|number, _| Reply::Status([200, 503, 409][number]));
    let (profile, retry) = ("resend = { after = \"200ms\" }", "retry = { interval = \"20ms\" }");
    let hub = Hub::start(&async_partner(&partner.url, profile, retry));
    let id = hub.send("", b"invoice");
    let message = eventually("the refusal", || {
        Some(hub.message(&id)).filter(|it| history(it).contains("the resend failed"))
    });
    assert_history(&message, &["resend 1 of 1", "503", "409", "still awaited"]);
    assert_eq!((&message["status"], hub.alerts_of(&id).len()), (&"awaiting_receipt".into(), 0));

    Partner::post(&hub.as2_url(), &Partner::open(&partner.seen()[0]).1).unwrap();
    assert_eq!((&hub.message(&id)["status"], partner.count()), (&"delivered".into(), 3));
}

#[test]
fn only_a_profile_that_asks_for_it_has_a_resend_planned() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let awaiting = || hub.wait_for(&hub.send("", b"invoice"), "awaiting_receipt");
    assert!(awaiting()["deliveries"][0]["resend_at"].is_null());

    hub.reconfigure(&async_partner(&partner.url, "resend = { after = \"2h\" }", ""));
    let delivery = &awaiting()["deliveries"][0];
    let [resend_at, due_at] = ["resend_at", "receipt_due_at"]
        .map(|name| delivery[name].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(due_at.duration_since(resend_at), jiff::SignedDuration::from_hours(22));
}

#[test]
fn a_resend_to_a_hub_that_lost_its_receipt_is_confirmed_and_delivered_once() {
    let sending = "receipt = \"async\"\nresend = { after = \"300ms\", times = 100 }";
    let config = |receiving: &str| {
        round_trip(OWN_URL, sending, &format!("receipt_hosts = [\"127.0.0.1\"]\n{receiving}"))
    };
    // This proxy swallows the receipt, and says that it has passed it on.
    let proxy = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&config(&format!("proxy = \"{}\"", proxy.url)));
    let id = hub.send("&file_name=a", b"invoice");
    proxy.wait_for(1);
    hub.reconfigure(&config(""));
    assert_history(&hub.wait_for(&id, "delivered"), &["resend 1 of 100", "the MIC matches"]);
    eventually("the document", || (names(&hub, "inbox") == ["a"]).then_some(()));
    assert_eq!(hub.items("/messages?direction=inbound&status=delivered").len(), 1);
}
