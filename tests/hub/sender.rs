//! The AS2 sender with synchronous receipts, or none.

use consign_as2::{Answer, Mic, Packed, Reason};

use crate::fixtures::{
    PROCESSED, bare_receipt, counting, noise, sender, stage, text_reply, with_header,
};
use crate::harness::{Endpoint, Hub, Partner, Reply, Seen};
use crate::statuses::assert_history;

fn confirm(seen: &Seen) -> Reply {
    Reply::Full(200, Partner::open(seen).1)
}

#[test]
fn a_request_has_what_partners_look_for_and_its_receipt_becomes_a_stage() {
    let partner = Endpoint::start(confirm);
    let profile = "subject = \"{file_name} from {from}\"\ncontent_type = \"application/edifact\"\n\
                   encrypt = \"none\"\nauth = { username = \"hub\", password = \"pw\" }";
    let hub = Hub::start(&sender(&partner.url, profile));
    let id = hub.send("&file_name=a.edi", b"UNB\n+\r");
    let message = hub.wait_for(&id, "delivered");
    assert_history(&message, &["answered HTTP 200", "signed", "processed", "the MIC matches"]);
    assert!(stage(&hub, &message, "receipt").text().contains("Received-Content-MIC"));

    let seen = partner.seen().remove(0);
    let headers: Vec<_> = seen.headers.iter().collect();
    let length = seen.body.len().to_string();
    for header in [
        ("AS2-From", "HUB"),
        ("AS2-To", "ACME"),
        ("Subject", "a.edi from hub"),
        ("Content-Length", &length),
        ("Authorization", "Basic aHViOnB3"),
    ] {
        assert!(headers.contains(&header), "no {header:?} in {headers:?}");
    }
    assert!(headers.iter().any(|(name, value)| *name == "Message-ID" && value.contains(&id)));
    assert!(
        seen.text().contains("Content-Type: application/edifact") && seen.text().contains("a.edi")
    );
    assert_eq!(Partner::open(&seen).0, b"UNB\n+\r");
}

#[test]
fn retries_repeat_the_request_byte_for_byte_even_across_a_crash() {
    for size in [100, 300_000] {
        let partner = counting(|number, seen| match number {
            0 | 2 => Reply::Silence,
            1 => Reply::Status(503),
            _ => confirm(seen),
        });
        let mut hub = Hub::start(&sender(&partner.url, "timeout = \"1s\""));
        let id = hub.send("", &noise(size));
        partner.wait_for(3);
        hub.crash_and_restart();
        assert_history(
            &hub.wait_for(&id, "delivered"),
            &["no answer within 1s", "503", "delivered"],
        );
        let seen = partner.seen();
        assert!(seen.iter().all(|it| it.body == seen[0].body && it.headers == seen[0].headers));
    }
}

#[test]
fn what_confirms_nothing_fails_the_delivery_and_says_why() {
    fn original(seen: &Seen) -> String {
        format!("Original-Message-ID: {}", seen.headers.get("Message-ID").unwrap())
    }
    fn signed(seen: &Seen, answer: Answer, signer: &str) -> Packed {
        Partner::receipt(seen, &answer, signer)
    }
    fn wrong_mic() -> Answer {
        Answer::processed(Mic::parse("2jmj7l5rSw0yVb/vlWAYkK/YBwk=, sha1").unwrap())
    }
    fn for_another(seen: &Seen) -> Reply {
        let packed = Packed { headers: seen.headers.clone(), body: seen.body.clone() };
        let Packed { headers, body } = with_header(&packed, "Message-ID", Some("<other@id>"));
        confirm(&Seen { headers, body })
    }
    type Case = (fn(&Seen) -> Reply, &'static [&'static str]);
    const CASES: [Case; 9] = [
        (|_| text_reply(404, "", "no such page"), &["404", "no such page", "`url`"]),
        (
            |_| text_reply(302, "Location: /moved?key=secret", ""),
            &["302", "set `url` to the new address"],
        ),
        (|_| text_reply(200, "Content-Type: text/html", "<b>Hello"), &["HTTP 200", "<b>Hello"]),
        (|_| Reply::Status(200), &["HTTP 200", "empty"]),
        (|it| Reply::Full(200, signed(it, wrong_mic(), "acme")), &["MIC", "expected", "2jmj7l5r"]),
        (|it| Reply::Full(200, signed(it, wrong_mic(), "stranger")), &["signature", "stranger"]),
        (
            |it| Reply::Full(200, bare_receipt(&format!("{}\r\n{PROCESSED}", original(it)))),
            &["unsigned"],
        ),
        (
            |it| {
                Reply::Full(
                    500,
                    signed(it, Answer::error(Reason::DecryptionFailed, "bad key"), "acme"),
                )
            },
            &["HTTP 500", "decryption-failed", "bad key"],
        ),
        (for_another, &["another message", "<other@id>"]),
    ];
    let partner = counting(|number, seen| CASES[number].0(seen));
    let hub = Hub::start(&sender(&partner.url, ""));
    for (_, expected) in CASES {
        let message = hub.wait_for(&hub.send("", b"order"), "error");
        assert_eq!(message["deliveries"][0]["attempts"], 1);
        assert_history(&message, expected);
        assert!(!message.to_string().contains("secret"));
    }
}

#[test]
fn a_known_variant_of_the_mic_delivers_and_is_named() {
    let partner = Endpoint::start(|seen| {
        let digest = openssl::base64::encode_block(&openssl::sha::sha1(b"order"));
        let answer = Answer::processed(Mic::parse(&format!("{digest},SHA-1")).unwrap());
        Reply::Full(200, Partner::receipt(seen, &answer, "acme"))
    });
    let hub = Hub::start(&sender(&partner.url, "sign = \"none\""));
    assert_history(&hub.wait_for(&hub.send("", b"order"), "delivered"), &["matches as a variant"]);
}

#[test]
fn without_a_receipt_any_success_delivers() {
    let partner = Endpoint::start(|_| Reply::Status(202));
    let hub = Hub::start(&sender(&partner.url, "receipt = \"none\""));
    assert_history(
        &hub.wait_for(&hub.send("", b"order"), "delivered"),
        &["202", "no receipt was asked"],
    );
    assert_eq!(partner.seen()[0].headers.get("Disposition-Notification-To"), None);
}

#[test]
fn redeliver_packs_afresh_only_after_a_receipt() {
    let partner = counting(|number, seen| match number {
        0 => Reply::Status(404),
        1 => Reply::Full(
            200,
            Partner::receipt(seen, &Answer::error(Reason::DecryptionFailed, ""), "acme"),
        ),
        _ => confirm(seen),
    });
    let hub = Hub::start(&sender(&partner.url, ""));
    let id = hub.send("", b"order");
    for sent in 1..=2 {
        partner.wait_for(sent);
        hub.wait_for(&id, "error");
        hub.act(&format!("/messages/{id}/redeliver"));
    }
    hub.wait_for(&id, "delivered");
    let seen = partner.seen();
    let ids: Vec<_> = seen.iter().map(|it| it.headers.get("Message-ID")).collect();
    assert!(ids[0] == ids[1] && ids[1] != ids[2], "{ids:?}");
}

#[test]
fn redeliver_warns_if_the_partner_may_have_the_document() {
    let partner = Endpoint::start(|seen| {
        let original = seen.headers.get("Message-ID").unwrap();
        Reply::Full(200, bare_receipt(&format!("Original-Message-ID: {original}\r\n{PROCESSED}")))
    });
    let hub = Hub::start(&sender(&partner.url, ""));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "error");
    let answer = hub.api("POST", &format!("/messages/{id}/redeliver"), b"");
    assert!(answer.status == 409 && answer.text().contains("second copy"), "{}", answer.text());
}

#[test]
fn a_message_that_cannot_be_addressed_says_what_to_set() {
    let hub = Hub::start(
        "[targets.relay]\ntype = \"as2-sender\"\n[[routes]]\ndirection = \"inbound\"\ntargets = [\"relay\"]",
    );
    hub.receive("1", "a", b"order");
    assert_history(&crate::fixtures::newest(&hub, "error"), &["hub is not a partner", "`partner`"]);
}

#[test]
fn a_message_is_found_by_each_message_id_that_it_was_sent_under() {
    let partner = Endpoint::start(|seen| Reply::Full(200, Partner::open(seen).1));
    let hub = Hub::start(&sender(&partner.url, ""));
    let id = hub.send("", b"invoice");
    hub.wait_for(&id, "delivered");
    hub.act(&format!("/deliveries/{id}-0/redeliver"));
    let sent: Vec<_> = partner
        .wait_for(2)
        .iter()
        .map(|it| it.headers.get("Message-ID").unwrap().to_owned())
        .collect();
    hub.send("", b"another");
    let csv = hub.api("GET", "/messages.csv", b"").text();
    for message_id in &sent {
        let bare = message_id.trim_matches(['<', '>']);
        for query in [format!("q={}", bare.to_uppercase()), format!("as2_message_id=%3C{bare}%3E")]
        {
            let found = hub.items(&format!("/messages?{query}"));
            assert_eq!(found.iter().map(|it| &it["id"]).collect::<Vec<_>>(), [&id], "{query}");
            assert_eq!(found[0]["as2_message_id"], sent[1]);
        }
        assert!(csv.contains(message_id), "{csv}");
        assert_eq!(hub.items(&format!("/messages?q={}", bare.replace('@', "0@"))).len(), 0);
    }
}
