//! The media type under which a document goes to a partner.

use std::fs;

use crate::edi::x12;
use crate::fixtures::{OWN_URL, counting, outbox, round_trip, sender};
use crate::harness::{Hub, Partner, Reply, TOKEN, request};

const EDIFACT: &str = "UNB+UNOC:3+A+B+260101:1200+1'\nUNH+1+ORDERS:D:96A:UN'\nUNT+2+1'\nUNZ+1+1'";
const XML: &str = "<?xml version=\"1.0\"?>\n<order/>\r";

fn order() -> String {
    x12("HUB", "ACME", "PO", 1, "ST*850*0001~\nBEG*00*SA*P1~\r\n")
}

fn post(hub: &Hub, name: &str, content_type: Option<&str>, content: &str) {
    let bearer = format!("Bearer {TOKEN}");
    let mut headers = vec![("Authorization", bearer.as_str())];
    headers.extend(content_type.map(|it| ("Content-Type", it)));
    let url = hub.url(&format!("/api/v1/messages?from=hub&to=acme&file_name={name}"));
    request("POST", &url, &headers, content.as_bytes()).expect(201);
}

/// The hub is its own partner, so what it has received shows what was sent.
#[track_caller]
fn assert_arrived(hub: &Hub, name: &str, content_type: &str, content: &str) {
    let found = hub.items(&format!("/messages?direction=inbound&q={name}"));
    let message = hub.message(found[0]["id"].as_str().unwrap());
    let parts = message["parts"].as_array().unwrap();
    let part = parts.iter().find(|part| part["file_name"] == name).unwrap();
    assert_eq!(part["content_type"], content_type, "{name}");
    assert_eq!(hub.files("inbox")[name], content.as_bytes(), "{name}");
}

#[test]
fn a_document_without_a_type_goes_as_what_it_is() {
    let hub = Hub::start(&(round_trip(OWN_URL, "", "") + &outbox("")));
    let (order, unknown) = (order(), Some("application/octet-stream"));
    let large = format!("Vendor\n{}", order.repeat(2000));
    let posted = [
        ("none", None, &*order, "application/edi-x12"),
        ("unknown", unknown, EDIFACT, "application/edifact"),
        ("curl", Some("application/x-www-form-urlencoded"), XML, "application/xml"),
        ("large", Some("Application/Octet-Stream; name=a"), &large, "application/edi-x12"),
        ("prose", None, "ISA and UNB are headers", "application/octet-stream"),
        ("own", Some("text/plain"), &order, "text/plain"),
    ];
    for (name, given, content, _) in posted {
        post(&hub, name, given, content);
    }
    fs::write(hub.path("outbox/folder"), EDIFACT).unwrap();
    fs::write(hub.path("first"), &order).unwrap();
    fs::write(hub.path("second"), XML).unwrap();
    let mut send = hub.command(&["send", "--from", "hub", "--to", "acme", "--attach"]);
    let sent = send.args([hub.path("first"), hub.path("second")]).output().unwrap();
    assert!(sent.status.success(), "{sent:?}");

    hub.wait_for_count("delivered", 2 * (posted.len() + 2));
    for (name, _, content, expected) in posted {
        assert_arrived(&hub, name, expected, content);
    }
    assert_arrived(&hub, "folder", "application/edifact", EDIFACT);
    assert_arrived(&hub, "first", "application/edi-x12", &order);
    assert_arrived(&hub, "second", "application/xml", XML);
}

#[test]
fn the_profiles_type_comes_before_the_contents_and_after_the_documents_own() {
    let hub = Hub::start(&round_trip(OWN_URL, "content_type = \"application/octet-stream\"", ""));
    post(&hub, "none", None, &order());
    post(&hub, "own", Some("text/xml"), XML);
    hub.wait_for_count("delivered", 4);
    assert_arrived(&hub, "none", "application/octet-stream", &order());
    assert_arrived(&hub, "own", "text/xml", XML);
}

#[test]
fn a_retry_has_the_same_type_and_bytes() {
    let partner = counting(|number, seen| match number {
        0 => Reply::Status(503),
        _ => Reply::Full(200, Partner::open(seen).1),
    });
    let hub = Hub::start(&sender(&partner.url, "sign = \"none\"\nencrypt = \"none\""));
    hub.wait_for(&hub.send("", order().as_bytes()), "delivered");
    for seen in partner.wait_for(2) {
        assert_eq!(seen.headers.get("Content-Type"), Some("application/edi-x12"));
        assert_eq!(seen.body, order().as_bytes());
    }
}
