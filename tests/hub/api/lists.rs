//! Filters, search and cursors.

use super::{paged, text};
use crate::harness::Hub;
use crate::statuses::INBOX;

const ORDER: &[u8] = b"ISA*00*          *00*          *ZZ*ACME           *ZZ*HUB            *260101*1200*U*00401*000000905*0*P*>~\
GS*PO*ACME*HUB*20260101*1200*7*X*004010~ST*850*0001~BEG*00*SA*PO-4711**20260101~SE*3*0001~GE*1*7~IEA*1*000000905~";

#[test]
fn each_filter_selects_exactly_its_messages_newest_first() {
    let hub = Hub::start(&format!("{INBOX}direction = \"inbound\""));
    let a =
        hub.send("&file_name=%C3%9Cbung.edi&group=east&reference=say%20%22hi%22%20OR%20*", b"a");
    let b = hub.send("&file_name=b.edi&group=west", b"b");
    hub.receive("Abc", "order.edi", ORDER);
    hub.wait_for_count("delivered", 1);
    let received = hub.items("/messages?source=as2").remove(0);
    let (c, time) = (text(&received["id"]), text(&received["created_at"]));
    let d = hub.send("&group=east", b"d");
    for (query, expected) in [
        ("status=", vec![&d, &c, &b, &a]),
        ("status=not_routed", vec![&d, &b, &a]),
        ("status=delivered,not_routed,error", vec![&d, &c, &b, &a]),
        ("status=error", vec![]),
        ("direction=inbound", vec![&c]),
        ("source=api&group=east", vec![&d, &a]),
        ("from=acme&to=hub&status=delivered", vec![&c]),
        ("from=acme&status=not_routed", vec![]),
        ("target=inbox", vec![&c]),
        ("file_name=b.edi", vec![&b]),
        ("file_name=Abc@acme", vec![]),
        ("as2_message_id=Abc@acme", vec![&c]),
        ("as2_message_id=%3CAbc@acme%3E", vec![&c]),
        ("reference=say%20%22hi%22%20OR%20*", vec![&a]),
        ("document_type=850", vec![&c]),
        ("contains=.EDI", vec![&c, &b, &a]),
        ("contains=%C3%BCbu", vec![&a]),
        ("contains=*o-47*", vec![&c]),
        ("contains=bc@ac", vec![&c]),
        ("contains=.edi&group=east", vec![&a]),
        ("contains=.edi&status=not_routed,error&from=hub", vec![&b, &a]),
        ("contains=%25", vec![]),
        (&format!("contains={}", &b[11..21]), vec![&b]),
        (&format!("contains={c}-0"), vec![&c]),
        (&format!("since={time}&direction=outbound"), vec![&d]),
        (&format!("until={time}&group=east"), vec![&a]),
        (&format!("since={time}&until={time}"), vec![]),
        (&format!("ids={a},{d},{c}"), vec![&d, &c, &a]),
        (&format!("q={}", b.to_uppercase()), vec![&b]),
        ("q=%C3%BCBUNG.EDI", vec![&a]),
        ("q=%3Cabc@ACME%3E", vec![&c]),
        ("q=po-4711", vec![&c]),
        ("q=000000905", vec![&c]),
        ("q=*", vec![]),
    ] {
        let found = paged(&hub, &format!("/messages?{query}"), "id");
        assert_eq!(found.iter().collect::<Vec<_>>(), expected, "{query}");
    }
    let mut detail = hub.message(&c);
    detail.as_object_mut().unwrap().retain(|key, _| received.get(key).is_some());
    assert_eq!(detail, received, "the list and the log agree");
}

#[test]
fn a_list_shows_every_change_that_was_answered_before_it() {
    let hub = Hub::start("");
    for count in 1..=30 {
        let id = hub.send("", b"order");
        assert_eq!(hub.items("/messages?limit=1")[0]["id"], id);
        assert_eq!(hub.get("/summary")["statuses"]["not_routed"], count);
    }
    assert_eq!(hub.get("/summary")["statuses"].as_object().unwrap().len(), 9);
}

#[test]
fn a_queue_shows_its_depth_and_its_line() {
    let hub = Hub::start(&INBOX.replace("directory", "queue = \"sequential\"\ndirectory"));
    assert_eq!(hub.items("/queues")[0]["depth"], 0);
    assert_eq!(hub.act("/services/inbox/stop").json()["state"], "stopped");
    let ids: Vec<_> = (0..5).map(|_| hub.send("", b"order")).collect();
    let line = crate::harness::eventually("all to be durable at the gate", || {
        Some(hub.items("/queues/inbox"))
            .filter(|rows| rows.iter().all(|row| row["transmission_state"] == "pending_send"))
    });
    assert_eq!(paged(&hub, "/queues/inbox?", "message_id"), ids);
    assert_eq!([&line[0]["hold"], &line[1]["hold"]], ["stopped", "order"]);
    assert!(line.is_sorted_by_key(|row| row["sequence"].as_u64()));
    assert_eq!(hub.items("/queues")[0]["depth"], 5);
    assert!(text(&hub.message(&ids[1])["deliveries"][0]["waiting_for"]).contains(&ids[0]));

    let authorization = format!("Bearer {}", crate::harness::TOKEN);
    let metrics = crate::harness::request(
        "GET",
        &hub.url("/metrics"),
        &[("Authorization", &authorization)],
        b"",
    )
    .text();
    for series in [
        "consign_queue_depth{target=\"inbox\",partner=\"\"} 5",
        "consign_messages{direction=\"outbound\",status=\"in_progress\"} 5",
        "consign_service_running{role=\"target\",name=\"inbox\"} 0",
        "consign_certificate_expiry_timestamp_seconds{role=\"partner\",name=\"acme\"",
    ] {
        assert!(metrics.contains(series), "no {series} in:\n{metrics}");
    }
    hub.act("/services/inbox/start");
    hub.wait_for_count("delivered", 5);
}
