//! The HTTP poster.

use crate::fixtures::{QUICK_RETRY, counting, newest, noise, text_reply};
use crate::harness::{Endpoint, Hub, Partner, Reply, free_port};
use crate::statuses::{assert_history, poster};

#[test]
fn a_post_describes_its_document_and_the_history_shows_the_answer() {
    let server = Endpoint::start(|_| text_reply(201, "", "order 7\r\nbooked"));
    let settings = "auth = { bearer = \"s3cret\" }\nheaders = { X-Tenant = \"north\" }";
    let hub = Hub::start(&poster(&format!("{}edi?key=s3cret", server.url), settings));
    let content = noise(700_000);
    hub.receive("1", "../Bestellung ü 100%.edi", &content);
    let message = newest(&hub, "delivered");
    assert_history(&message, &[" answered HTTP 201 Created: \"order 7 booked\""]);
    assert!(!format!("{message}{}", hub.log()).contains("s3cret"));

    let seen = server.seen().remove(0);
    assert!(seen.body == content);
    assert_eq!(seen.headers.file_name().unwrap(), "Bestellung ü 100%.edi");
    for (name, value) in [
        ("Idempotency-Key", message["deliveries"][0]["id"].as_str().unwrap()),
        ("Consign-Message-Id", message["id"].as_str().unwrap()),
        ("Consign-From", "acme"),
        ("Consign-To", "hub"),
        ("Consign-File-Name", "Bestellung %C3%BC 100%25.edi"),
        ("Consign-AS2-Message-Id", "<1@acme>"),
        ("Content-Type", "application/edi-x12"),
        ("Authorization", "Bearer s3cret"),
        ("X-Tenant", "north"),
    ] {
        assert_eq!(seen.headers.get(name), Some(value), "{name}");
    }
}

#[test]
fn the_received_stage_goes_with_its_own_type_and_is_never_made_up() {
    let server = Endpoint::start(|_| Reply::Status(204));
    let hub = Hub::start(&poster(&server.url, "stage = \"received\""));
    let packed = Partner::pack(&Partner::outbound("1"), "a", b"order");
    Partner::post(&hub.as2_url(), &packed).unwrap();
    let seen = server.wait_for(1).remove(0);
    assert_eq!(
        (seen.headers.get("Content-Type"), &seen.body),
        (packed.headers.get("Content-Type"), &packed.body)
    );

    assert_history(&hub.wait_for(&hub.send("", b"order"), "error"), &["no `received` stage"]);
    assert_eq!(server.count(), 1);
}

#[test]
fn only_what_looks_temporary_is_retried() {
    let server = Endpoint::start(|seen| Reply::Status(seen.text().parse().unwrap()));
    let hub = Hub::start(&poster(&server.url, "retry = { interval = \"20ms\", attempts = 2 }"));
    for (status, attempts) in
        [(408, 2), (429, 2), (500, 2), (503, 2), (301, 1), (400, 1), (401, 1), (404, 1)]
    {
        hub.wait_for(&hub.send("", b"200"), "delivered");
        let message = hub.wait_for(&hub.send("", status.to_string().as_bytes()), "error");
        assert_eq!(message["deliveries"][0]["attempts"], attempts, "{status}");
        assert_history(&message, &[&format!("HTTP {status}")]);
    }
}

#[test]
fn retry_after_puts_the_next_attempt_off() {
    let server = Endpoint::start(|_| text_reply(429, "Retry-After: 7200", ""));
    let hub = Hub::start(&poster(&server.url, QUICK_RETRY));
    let message = hub.wait_for(&hub.send("", b"order"), "retrying");
    let next: jiff::Timestamp =
        message["deliveries"][0]["next_attempt_at"].as_str().unwrap().parse().unwrap();
    assert!((7000..=7200).contains(&next.duration_since(jiff::Timestamp::now()).as_secs()));
}

#[test]
fn a_server_that_is_down_or_silent_is_tried_again() {
    let port = free_port();
    let hub = Hub::start(&poster(&format!("http://127.0.0.1:{port}/"), QUICK_RETRY));
    let id = hub.send("", b"order");
    crate::harness::eventually("a failure", || {
        hub.message(&id)["deliveries"][0]["last_error"].as_str().map(drop)
    });
    Endpoint::start_on(port, |_| Reply::Status(200));
    assert_history(&hub.wait_for(&id, "delivered"), &["cannot connect", "delivered"]);

    let server =
        counting(|number, _| if number == 0 { Reply::Silence } else { Reply::Status(200) });
    hub.reconfigure(&poster(&server.url, &format!("timeout = \"500ms\"\n{QUICK_RETRY}")));
    assert_history(
        &hub.wait_for(&hub.send("", b"order"), "delivered"),
        &["no answer within 500ms"],
    );
}
