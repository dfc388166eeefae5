//! Receipts that bend the RFC, and the MIC and Message-ID that partners expect in ours.

use std::sync::{Arc, Mutex};

use consign_as2::{MicCheck, Packed, Part};
use consign_cms::Digest;
use openssl::base64::encode_block;

use crate::fixtures::{
    Connection, NO_LAYERS, PROCESSED, assert_evidence_holds, bare_receipt, newest, noise, sender,
    with_header,
};
use crate::harness::{Endpoint, Hub, Partner, Reply, Seen, history};
use crate::statuses::{INBOX, assert_history, async_partner};

const UNLAYERED: &str = "sign = \"none\"\nencrypt = \"none\"\nsigned_receipt = false";

/// In `fields`, `ID` stands for the request's Message-ID and `MIC` for the digest of its body.
fn receipt_for(seen: &Seen, fields: &str) -> Packed {
    let fields = fields
        .replace("<ID>", seen.headers.get("Message-ID").unwrap())
        .replace("<MIC>", &encode_block(&Digest::Sha256.of(&seen.body)));
    bare_receipt(&fields)
}

#[test]
fn a_loosely_written_receipt_settles_as_a_tidy_one_does() {
    let wrong = encode_block(&Digest::Sha256.of(b"other"));
    let cases = [
        ("<ID>", "", "<MIC>", "the MIC matches"),
        ("<ID>", "", "<MIC>,", "the MIC matches"),
        ("<ID>", "", "<MIC>; SHA256 (base64)", "the MIC matches"),
        ("<ID>", " (stored)", "<MIC>, sha-256", "the MIC matches"),
        ("\"<ID>\" (yours)", " (at 12:00; no errors)/warning: late", "<MIC>", "the MIC matches"),
        ("<ID>", " (stored)", &wrong, "receipt_wrong_mic"),
        ("<ID>", "", "<MIC>, sha1", "receipt_wrong_mic"),
        ("<ID>", " (stored)/error: illegal-filename", "<MIC>", "receipt_illegal_filename"),
        ("<ID>", " (error: disk full)", "<MIC>", "receipt_negative"),
        ("<ID>", "/error: unknown-trading-relationship", "", "receipt_unknown_trading_partner"),
    ];
    let fields = Arc::new(Mutex::new(String::new()));
    let (current, ignoring) = (Arc::clone(&fields), Endpoint::start(|_| Reply::Status(204)));
    let answering =
        Endpoint::start(move |seen| Reply::Full(200, receipt_for(seen, &current.lock().unwrap())));
    let hub = Hub::start(&sender(&answering.url, UNLAYERED));
    for is_asynchronous in [false, true] {
        if is_asynchronous {
            hub.reconfigure(&async_partner(&ignoring.url, UNLAYERED, ""));
        }
        for (number, (id, disposition, mic, expected)) in cases.iter().enumerate() {
            let written = format!(
                "Original-Message-ID: {id}\r\n{PROCESSED}{disposition}\r\nReceived-Content-MIC: {mic}"
            );
            fields.lock().unwrap().clone_from(&written);
            let id = hub.send("", b"invoice");
            if is_asynchronous {
                let receipt = receipt_for(&ignoring.wait_for(number + 1)[number], &written);
                Partner::post(&hub.as2_url(), &receipt).unwrap();
            }
            if expected.starts_with("receipt_") {
                let message = hub.wait_for(&id, "error");
                assert_eq!(message["deliveries"][0]["last_error_code"], *expected, "{written}");
            } else {
                assert_history(&hub.wait_for(&id, "delivered"), &[expected]);
            }
        }
    }
}

#[test]
fn an_explanation_is_read_from_their_refusal_and_written_into_ours() {
    let partner = Endpoint::start(|seen| {
        let fields =
            format!("Original-Message-ID: <ID>\r\n{PROCESSED}/error: x\r\nExplanation: Too big");
        Reply::Full(200, receipt_for(seen, &fields))
    });
    let hub = Hub::start(&sender(&partner.url, UNLAYERED));
    assert_history(&hub.wait_for(&hub.send("", b"invoice"), "error"), &["Too big", "Thank you"]);

    let unencrypted = consign_as2::Outbound { encrypt: None, ..Partner::outbound("1") };
    let answer =
        Partner::post(&hub.as2_url(), &Partner::pack(&unencrypted, "a", b"order")).unwrap();
    assert!(
        answer.text().contains("\r\nExplanation: The message was refused: "),
        "{}",
        answer.text()
    );
}

#[test]
fn the_mic_takes_the_signatures_digest_unless_the_profile_says_requested() {
    let hub = Hub::start(INBOX);
    let mut number = 0;
    for (profile, size, asked, digest, remark) in [
        ("", 100, "sha1", Digest::Sha256, "the MIC is the signature's sha256, and not sha1"),
        ("requested", 100, "sha1", Digest::Sha1, "the MIC is sha1 as requested"),
        ("requested", 400_000, "gost, md5, SHA512, sha1", Digest::Sha512, "sha512 as requested"),
        ("requested", 100, "gost", Digest::Sha256, ""),
    ] {
        if !profile.is_empty() {
            hub.reconfigure(&format!("mic_digest = \"{profile}\"\n{INBOX}"));
        }
        number += 1;
        let part = Part::new("application/edi-x12", "a", noise(size));
        let (packed, expected) =
            consign_as2::pack(&Partner::outbound(&number.to_string()), &[part]).unwrap();
        let options = format!(
            "signed-receipt-protocol=optional, pkcs7-signature; signed-receipt-micalg=optional, {asked}"
        );
        let packed = with_header(&packed, "Disposition-Notification-Options", Some(&options));
        let receipt = Partner::read_receipt(&Partner::post(&hub.as2_url(), &packed).unwrap());
        let mic = receipt.mic.unwrap();
        assert_eq!(consign_as2::Mic::parse(&mic).unwrap().digest(), digest, "{asked}");
        assert!(matches!(expected.check(Some(&mic)), MicCheck::Exact | MicCheck::Variant(_)));

        hub.wait_for_count("delivered", number);
        let message = newest(&hub, "delivered");
        assert_history(&message, &[remark]);
        assert_eq!(history(&message).contains("as requested"), !remark.is_empty());
        assert_evidence_holds(&hub, &message);
    }
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn a_message_id_is_echoed_byte_for_byte() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&format!("{NO_LAYERS}receipt_hosts = [\"127.0.0.1\"]\n{INBOX}"));
    let packed = Partner::pack(&Partner::outbound("1"), "a", b"order");
    let packed = with_header(&packed, "Message-ID", None);
    let post = |id: &[u8], more: &str, body: &[u8]| {
        let mut connection = Connection::to(hub.as2_port);
        let length = format!("\r\n{more}Content-Length: {}\r\n\r\n", body.len());
        let head = [b"POST /as2 HTTP/1.1\r\n", &packed.headers.to_bytes()[..], b"Message-ID: ", id];
        connection.send(head.concat()).send(length).send(body).read()
    };
    let echo = |id: &[u8]| [b"\r\nOriginal-Message-ID: ", id, b"\r\n"].concat();
    let latin_1 = b"<1@Gr\xf6\xdfe.edi>";
    // The second is a repeat of the first, and so is the third, which is the same text in UTF-8.
    for id in [&latin_1[..], latin_1, "<1@Größe.edi>".as_bytes(), b"<2@\x81\x92\ta b\xa0>"] {
        let answer = post(id, "", &packed.body);
        assert!(holds(&answer.body, &echo(id)), "{}", answer.text());
        let receipt = Partner::read_receipt(&answer);
        assert!(matches!(receipt.signature, consign_as2::ReceiptSignature::Verified(_)));
        assert!(receipt.disposition.is_positive());
    }
    hub.wait_for_count("delivered", 2);
    let found = hub.items("/messages?status=delivered&as2_message_id=1@Gr%C3%B6%C3%9Fe.edi");
    assert_evidence_holds(&hub, &found[0]);

    assert!(holds(&post(b"<3@\xe9>", "", b"damaged").body, &echo(b"<3@\xe9>")));
    post(b"<4@\xe9>", &format!("Receipt-Delivery-Option: {}\r\n", partner.url), &packed.body);
    assert!(holds(&partner.wait_for(1)[0].body, &echo(b"<4@\xe9>")));
}
