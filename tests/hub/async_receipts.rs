//! Asynchronous receipts: those we owe, and those we await.

use std::sync::{Arc, OnceLock};

use consign_as2::{Answer, Mic, Outbound, Packed, Reason, ReceiptWanted};

use crate::fixtures::{
    OWN_URL, PROCESSED, bare_receipt, counting, names, newest, round_trip, stage, text_reply,
    with_header,
};
use crate::harness::{self, Endpoint, Hub, Partner, Reply, Seen, eventually, free_port, history};
use crate::statuses::{INBOX, assert_history, async_partner};

const ALLOWED: &str = "receipt_hosts = [\"127.0.0.1\"]\n";

pub fn asking_at(url: &str) -> Outbound {
    let receipt = Some(ReceiptWanted { signed: true, url: Some(url.to_owned()) });
    Outbound { receipt, ..Partner::outbound("1") }
}

fn post(hub: &Hub, packed: &Packed) -> harness::Answer {
    Partner::post(&hub.as2_url(), packed).unwrap()
}

fn receipt_in(seen: &Seen) -> consign_as2::Receipt {
    let Seen { headers, body } = seen.clone();
    Partner::read_receipt(&harness::Answer { status: 200, headers, body })
}

#[test]
fn an_owed_receipt_is_retried_across_a_crash_and_posted_again_for_a_repeat() {
    let (mut hub, port) = (Hub::start(&format!("{ALLOWED}{INBOX}")), free_port());
    let packed = Partner::pack(&asking_at(&format!("http://127.0.0.1:{port}/mdn")), "a", b"order");
    let answer = post(&hub, &packed);
    assert_eq!((answer.status, answer.body.len()), (200, 0));
    eventually("a failed post", || {
        history(&newest(&hub, "delivered")).contains("cannot connect").then_some(())
    });

    hub.kill();
    let partner = Endpoint::start_on(port, |_| Reply::Status(200));
    hub.run();
    let first = partner.wait_for(1).remove(0);
    let receipt = receipt_in(&first);
    assert!(receipt.answers("<1@acme>") && receipt.disposition.is_positive());
    assert!(matches!(receipt.signature, consign_as2::ReceiptSignature::Verified(_)));

    assert_eq!(post(&hub, &packed).body, b"");
    assert_eq!(partner.wait_for(2)[1].body, first.body);
    assert_eq!(names(&hub, "inbox"), ["a"]);
}

#[test]
fn a_receipt_that_the_partner_turns_away_needs_a_person_and_can_be_sent_again() {
    let partner = counting(|number, _| Reply::Status([401, 404, 200][number]));
    let mut hub = Hub::start(&format!("{ALLOWED}{INBOX}"));
    post(&hub, &Partner::pack(&asking_at(&partner.url), "a", b"order"));
    let error = eventually("the error", || hub.items("/reprocessing").pop());
    let id = error["message_id"].as_str().unwrap();
    assert!(error["cause"].as_str().unwrap().contains("401"), "{error}");
    assert_eq!(error["kind"], "receipt_undelivered");
    hub.crash_and_restart();
    assert_eq!(hub.alerts_of(id), ["receipt_undelivered"]);
    assert_eq!(hub.wait_for(id, "delivered")["needs_attention"], true);

    hub.act(&format!("/deliveries/{}/redeliver", error["delivery_id"].as_str().unwrap()));
    eventually("the second error", || {
        hub.items("/reprocessing").pop().filter(|it| it["cause"].to_string().contains("404"))
    });
    hub.act("/messages/redeliver?needs_attention=true");
    assert_eq!(partner.wait_for(3)[2].body, partner.seen()[0].body);
    assert_eq!((hub.items("/reprocessing").len(), hub.alerts_of(id).len()), (0, 0));
    assert_eq!(names(&hub, "inbox"), ["a"]);
}

#[test]
fn a_refusal_is_posted_as_an_error_receipt() {
    let (hub, partner) = (Hub::start(ALLOWED), Endpoint::start(|_| Reply::Status(200)));
    let unencrypted = Outbound { encrypt: None, ..asking_at(&partner.url) };
    assert_eq!(post(&hub, &Partner::pack(&unencrypted, "a", b"order")).body, b"");
    assert_eq!(
        receipt_in(&partner.wait_for(1)[0]).disposition.detail,
        "insufficient-message-security"
    );
}

#[test]
fn a_receipt_goes_only_where_the_profile_allows() {
    let other = Endpoint::start(|_| Reply::Status(200));
    let location = format!("Location: {}", other.url);
    let allowed = Endpoint::start(move |_| text_reply(307, &location, ""));
    let host = allowed.url.trim_start_matches("http://").trim_end_matches('/');
    let hub = Hub::start(&format!("receipt_hosts = [\"{host}\"]\n{INBOX}"));

    let packed = Partner::pack(&asking_at(&other.url), "a", b"order");
    let answer = post(&hub, &packed);
    assert!(answer.status == 403 && !Partner::read_receipt(&answer).disposition.is_positive());
    assert_history(&newest(&hub, "refused"), &[other.url.trim_end_matches('/'), "receipt_hosts"]);
    let packed = Partner::pack(&asking_at(&allowed.url), "a", b"order");
    assert_eq!(post(&hub, &with_header(&packed, "AS2-From", Some("NOBODY"))).status, 403);

    assert_eq!(post(&hub, &packed).status, 200);
    eventually("the redirect", || {
        history(&newest(&hub, "delivered")).contains("not followed").then_some(())
    });
    assert_eq!((allowed.count(), other.count()), (1, 0));
}

#[test]
fn our_credentials_go_to_the_configured_server_alone() {
    let [configured, other] = [(); 2].map(|()| Endpoint::start(|_| Reply::Status(200)));
    let auth = "auth = { username = \"hub\", password = \"pw\" }";
    let hub = Hub::start(&format!("url = \"{}as2\"\n{auth}\n{INBOX}", configured.url));
    for (endpoint, expected) in [(configured, Some("Basic aHViOnB3")), (other, None)] {
        post(&hub, &Partner::pack(&asking_at(&endpoint.url), "a", b"order"));
        assert_eq!(endpoint.wait_for(1)[0].headers.get("Authorization"), expected);
    }
}

/// A hub that awaits a receipt, the message's ID, and the request that the partner got.
fn awaiting(profile: &str) -> (Hub, String, Seen) {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let inbound = "[targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
                   [[routes]]\ndirection = \"inbound\"\ntargets = [\"inbox\"]\n";
    let hub = Hub::start(&(async_partner(&partner.url, profile, "") + inbound));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "awaiting_receipt");
    (hub, id, partner.seen().remove(0))
}

#[test]
fn a_receipt_at_the_message_url_settles_its_delivery_and_is_no_document() {
    let (hub, id, seen) = awaiting("");
    let asked_at = seen.headers.get("Receipt-Delivery-Option").unwrap();
    assert!((0..hub.nodes()).any(|_| hub.as2_url() == asked_at), "{asked_at}");
    let receipt = with_header(&Partner::open(&seen).1, "Disposition-Notification-To", Some("me"));
    for _ in 0..2 {
        let answer = post(&hub, &receipt);
        assert_eq!((answer.status, answer.body.len()), (200, 0));
    }
    let message = hub.message(&id);
    assert_eq!(message["status"], "delivered");
    assert_history(&message, &["the MIC matches", "a further receipt"]);
    assert!(stage(&hub, &message, "receipt").body.ends_with(&receipt.body));
    assert_eq!((hub.items("/messages").len(), names(&hub, "inbox").len()), (1, 0));
}

#[test]
fn a_delivery_that_was_confirmed_after_its_discard_is_redelivered_only_when_confirmed() {
    let (hub, id, seen) = awaiting("");
    hub.act(&format!("/messages/{id}/discard?confirm=true"));
    assert_eq!(post(&hub, &Partner::open(&seen).1).status, 200);
    let redeliver = format!("/deliveries/{id}-0/redeliver");
    let refusal = hub.api("POST", &redeliver, b"").expect(409);
    assert!(refusal["detail"].as_str().unwrap().contains("second copy"), "{refusal}");
    hub.act(&format!("{redeliver}?confirm=true"));
}

#[test]
fn a_sparse_receipt_with_quoted_names_and_extra_brackets_settles_the_message() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&format!(
        "[partners.spaced]\nas2_id = \"Big Co\"\nsign = \"none\"\nencrypt = \"none\"\n\
         require_signature = false\n{}",
        async_partner(&partner.url, "signed_receipt = false", "")
    ));
    let sent = hub.api("POST", "/messages?from=hub&to=spaced", b"order").expect(201);
    let seen = partner.wait_for(1).remove(0);
    assert_eq!(seen.headers.get("AS2-To"), Some("\"Big Co\""));
    let fields = format!(
        "{PROCESSED}\r\nOriginal-Message-ID: <{}>",
        seen.headers.get("Message-ID").unwrap()
    );
    let id = sent["id"].as_str().unwrap();
    hub.wait_for(id, "awaiting_receipt");

    post(&hub, &bare_receipt(&fields));
    assert_eq!(hub.message(id)["status"], "awaiting_receipt", "ACME cannot answer for Big Co");
    post(&hub, &with_header(&bare_receipt(&fields), "AS2-From", Some("\"Big Co\"")));
    assert_eq!(hub.message(id)["status"], "delivered");
}

#[test]
fn a_wrong_mic_or_a_refusal_fails_the_delivery() {
    let wrong = Answer::processed(Mic::parse("2jmj7l5rSw0yVb/vlWAYkK/YBwk=, sha1").unwrap());
    let refusal = Answer::error(Reason::DecryptionFailed, "wrong key");
    for (answer, cause) in [(wrong, "2jmj7l5rSw0yVb"), (refusal, "wrong key")] {
        let (hub, id, seen) = awaiting("");
        post(&hub, &Partner::receipt(&seen, &answer, "acme"));
        assert_history(&hub.wait_for(&id, "error"), &["failed", cause]);
    }
}

#[test]
fn a_stranger_can_neither_fail_nor_confirm_a_delivery() {
    let (hub, id, seen) = awaiting("");
    let original = format!("Original-Message-ID: {}", seen.headers.get("Message-ID").unwrap());
    post(
        &hub,
        &Partner::receipt(&seen, &Answer::error(Reason::DecryptionFailed, "no"), "stranger"),
    );
    post(&hub, &bare_receipt(&format!("{original}\r\n{PROCESSED}")));
    post(&hub, &bare_receipt(&format!("{original}\r\n{PROCESSED}/error: no")));
    let message = hub.message(&id);
    assert_eq!(message["status"], "awaiting_receipt");
    assert_history(&message, &["stranger", "unsigned", "unsigned"]);

    post(&hub, &Partner::open(&seen).1);
    assert_eq!(hub.message(&id)["status"], "delivered");
}

#[test]
fn an_unsigned_receipt_needs_the_whole_message_id() {
    let (hub, id, _) = awaiting("signed_receipt = false");
    let guess = format!("Original-Message-ID: <{id}-0.{}@consign>", "0".repeat(32));
    assert_eq!(post(&hub, &bare_receipt(&format!("{guess}\r\n{PROCESSED}/error: no"))).status, 200);
    assert_eq!(hub.message(&id)["status"], "awaiting_receipt");
    assert_eq!(hub.items("/messages").len(), 1);
}

#[test]
fn a_receipt_that_overtakes_the_http_answer_counts() {
    let url = Arc::new(OnceLock::<String>::new());
    let hub_url = Arc::clone(&url);
    let partner = Endpoint::start(move |seen| {
        Partner::post(hub_url.wait(), &Partner::open(seen).1).unwrap();
        Reply::Status(500)
    });
    let hub = Hub::start(&async_partner(&partner.url, "", "concurrency = 1"));
    url.set(hub.as2_url()).unwrap();
    let id = hub.send("", b"order");
    hub.wait_for(&id, "delivered");
    // The next one can only go once the first attempt has had its 500.
    hub.wait_for(&hub.send("", b"order"), "delivered");
    assert_eq!((&hub.message(&id)["status"], partner.count()), (&"delivered".into(), 2));
}

#[test]
fn both_ends_of_an_asynchronous_exchange_agree() {
    let hub = Hub::start(&round_trip(OWN_URL, "receipt = \"async\"", ALLOWED));
    for number in 0..20 {
        hub.send(&format!("&file_name={number}"), b"order");
    }
    hub.wait_for_count("delivered", 40);
    assert_eq!(names(&hub, "inbox").len(), 20);
}
