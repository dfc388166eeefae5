//! Refused requests under a partner's name: how many are recorded, and when a person is told.

use consign_as2::Packed;
use serde_json::Value;

use crate::fixtures::{Connection, metric, plain};
use crate::harness::{Hub, Partner, eventually, identity};
use crate::statuses::INBOX;

fn signed_by(signer: &str, message_id: &str) -> Packed {
    let mut outbound = Partner::outbound(message_id);
    outbound.sign.as_mut().unwrap().identity = identity(signer);
    Partner::pack(&outbound, "order.edi", b"order")
}

fn post(hub: &Hub, packed: &Packed) {
    Partner::post(&hub.as2_url(), packed).unwrap();
}

fn open_alerts(hub: &Hub) -> Vec<Value> {
    hub.items("/alerts").into_iter().filter(|alert| alert["kind"] == "partner_refused").collect()
}

#[test]
fn three_refusals_in_a_row_raise_one_alert_until_a_message_is_accepted() {
    let mut hub = Hub::start(INBOX);
    let (good, unannounced) = (signed_by("acme", "1"), signed_by("acme-2027", "2"));
    // An accepted message starts the count again, and its repeats count for nothing.
    for packed in [&unannounced, &unannounced, &good, &unannounced, &good, &good, &unannounced] {
        post(&hub, packed);
    }
    assert_eq!(open_alerts(&hub).len(), 0);

    post(&hub, &unannounced);
    let alerts = open_alerts(&hub);
    assert_eq!(alerts.len(), 1);
    let text = alerts[0]["text"].as_str().unwrap();
    assert!(
        ["partner acme", "acme-2027", "certificate"].iter().all(|it| text.contains(it)),
        "{text}"
    );

    post(&hub, &good);
    post(&hub, &Partner::pack(&plain("<3@acme>"), "a", b"order"));
    let later = open_alerts(&hub);
    assert_eq!((later.len(), &later[0]["id"]), (1, &alerts[0]["id"]));
    assert!(later[0]["text"].as_str().unwrap().contains("not encrypted"), "{later:?}");

    hub.stop();
    hub.run();
    assert_eq!(open_alerts(&hub).len(), 1);
    post(&hub, &signed_by("acme", "4"));
    assert_eq!(open_alerts(&hub).len(), 0);
}

#[test]
fn being_asked_to_come_back_later_raises_no_alert() {
    let hub = Hub::start(&format!("[settings]\nmin_free_space = \"900TiB\"\n{INBOX}"));
    for _ in 0..4 {
        assert_eq!(Partner::post(&hub.as2_url(), &signed_by("acme", "1")).unwrap().status, 503);
    }
    assert_eq!(open_alerts(&hub).len(), 0);
}

#[test]
fn requests_that_pause_and_break_off_count_against_the_allowance() {
    const FLOOD: u64 = 300;
    let hub = Hub::start(INBOX);
    hub.keep_to_first_node();
    let packed = signed_by("stranger", "1");
    let more = format!("Content-Length: 5000\r\nX-Filler: {}\r\n", "x".repeat(16_000));
    let pause = |_| {
        let mut connection = Connection::to(hub.as2_port);
        connection.send_head(&packed, &more).send(&packed.body[..10]);
        connection
    };
    let paused: Vec<_> = (0..FLOOD).map(pause).collect();
    let count = |status: &str| hub.get("/summary")["statuses"][status].as_u64().unwrap();
    eventually("records of the pauses", || (count("received") >= 40).then_some(()));
    std::thread::sleep(std::time::Duration::from_secs(1));
    drop(paused);
    eventually("a verdict on each", || {
        (count("refused") + metric(&hub, "refusals_not_recorded_total") == FLOOD).then_some(())
    });
    // Two shards take 200 records each, and these count five times for their size.
    assert!(count("refused") < 100, "{}", count("refused"));
    assert!(hub.receive("good", "order.edi", &[b'x'; 200_000]).disposition.is_positive());
}
