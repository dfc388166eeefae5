//! HTTP's own compression, on messages, on receipts and on answers.

use std::io::Read;

use consign_as2::{MicCheck, Packed, Part};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};

use crate::fixtures::{
    NO_LAYERS, assert_evidence_holds, newest, noise, plain, sender, stage, with_header,
};
use crate::harness::{Endpoint, Hub, Partner, Reply, free_port};
use crate::statuses::{INBOX, assert_history, async_partner};

fn encoded(packed: &Packed, coding: &str) -> Packed {
    let (mut body, level) = (Vec::new(), Compression::fast());
    match coding {
        "gzip" => GzEncoder::new(&packed.body[..], level).read_to_end(&mut body),
        _ => ZlibEncoder::new(&packed.body[..], level).read_to_end(&mut body),
    }
    .unwrap();
    Packed { body, ..with_header(packed, "Content-Encoding", Some(coding)) }
}

#[test]
fn a_message_is_inflated_and_its_mic_is_that_of_the_inflated_body() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let cases = [
        ("gzip", plain("<1@acme>"), b"ISA*00~".repeat(40)),
        ("deflate", plain("<2@acme>"), noise(700_000)),
        ("gzip", Partner::outbound("3"), noise(300_000)),
    ];
    for (number, (coding, outbound, content)) in (1..).zip(cases) {
        let part = Part::new("application/edi-x12", &number.to_string(), content.clone());
        let (packed, expected) = consign_as2::pack(&outbound, &[part]).unwrap();
        let packed = encoded(&packed, coding);
        let receipt = Partner::read_receipt(&Partner::post(&hub.as2_url(), &packed).unwrap());
        assert_eq!(expected.check(receipt.mic.as_deref()), MicCheck::Exact, "{number}");
        hub.wait_for_count("delivered", number);
        assert!(hub.files("inbox")[&number.to_string()] == content);
        let message = newest(&hub, "delivered");
        assert!(stage(&hub, &message, "received").body == packed.body);
        assert_evidence_holds(&hub, &message);
    }
}

#[test]
fn what_cannot_be_inflated_within_the_limits_is_refused() {
    let port = free_port();
    let hub = Hub::start(&format!(
        "{NO_LAYERS}[sources.small]\ntype = \"as2-receiver\"\nlisten = \"127.0.0.1:{port}\"\n\
         max_size = 100000\n{INBOX}"
    ));
    let pack = |content: &[u8]| {
        let packed = Partner::pack(&plain("<1@acme>"), "a", content);
        with_header(&packed, "Disposition-Notification-To", None)
    };
    let mut cut = encoded(&pack(b"order"), "gzip");
    cut.body.pop();
    for (packed, status, cause) in [
        (encoded(&pack(b"order"), "br"), 415, "\"br\""),
        (with_header(&pack(b"order"), "Content-Encoding", Some("gzip")), 400, "whole gzip"),
        (cut, 400, "whole gzip"),
        (encoded(&pack(&[0; 100_001]), "gzip"), 413, "max_size"),
    ] {
        let answer = Partner::post(&format!("http://127.0.0.1:{port}/as2"), &packed).unwrap();
        assert_eq!(answer.status, status, "{}", answer.text());
        assert_history(&newest(&hub, "refused"), &[cause]);
    }
    assert_eq!(hub.items("/messages").len(), 4);
}

#[test]
fn an_answer_in_a_coding_that_was_not_asked_for_is_never_taken_for_a_receipt() {
    let partner = Endpoint::start(|seen| Reply::Full(200, encoded(&Partner::open(seen).1, "br")));
    let hub = Hub::start(&sender(&partner.url, ""));
    assert_history(&hub.wait_for(&hub.send("", b"invoice"), "error"), &["encoded as \"br\""]);
    assert_eq!(partner.seen()[0].headers.get("Accept-Encoding"), Some("identity"));
}

#[test]
fn a_compressed_receipt_counts_in_the_answer_and_on_its_own() {
    let partner = Endpoint::start(|seen| Reply::Full(200, encoded(&Partner::open(seen).1, "gzip")));
    let hub = Hub::start(&sender(&partner.url, ""));
    let message = hub.wait_for(&hub.send("", b"invoice"), "delivered");
    assert!(stage(&hub, &message, "receipt").text().contains("Received-Content-MIC"));

    let partner = Endpoint::start(|_| Reply::Status(200));
    hub.reconfigure(&async_partner(&partner.url, "", ""));
    let id = hub.send("", b"invoice");
    let receipt = encoded(&Partner::open(&partner.wait_for(1)[0]).1, "deflate");
    assert_eq!(Partner::post(&hub.as2_url(), &receipt).unwrap().status, 200);
    hub.wait_for(&id, "delivered");
}
