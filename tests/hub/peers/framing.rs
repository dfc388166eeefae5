//! Messages and receipts whose HTTP, MIME or CMS framing bends the rules.

use consign_as2::{Outbound, Packed, Part};
use consign_cms::Digest;
use openssl::base64::{decode_block, encode_block};
use openssl::hash::MessageDigest;

use crate::fixtures::{
    Connection, NO_LAYERS, assert_evidence_holds, names, newest, plain, sender, with_header,
};
use crate::harness::{Endpoint, Hub, Partner, Reply, identity, request};
use crate::statuses::{INBOX, assert_history, async_partner};

const PREAMBLES: [&str; 4] =
    ["\r\n", "This is an S/MIME signed message\r\n\r\n", "Date: Mon, 1 Jan 2024\n\n", "A=B\r\n"];

fn signed_only(message_id: &str) -> Outbound {
    Outbound { encrypt: None, ..Partner::outbound(message_id) }
}

fn claiming_base64(packed: &Packed, preamble: &str) -> Packed {
    let body = [preamble.as_bytes(), &packed.body].concat();
    Packed { body, ..with_header(packed, "Content-Transfer-Encoding", Some("base64")) }
}

fn disposition_of(hub: &Hub, packed: &Packed) -> String {
    Partner::read_receipt(&Partner::post(&hub.as2_url(), packed).unwrap()).disposition.to_string()
}

#[test]
fn a_layer_is_read_as_what_it_is_whatever_http_claims() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let pack = |outbound: Outbound| Partner::pack(&outbound, "a", b"order");
    let in_base64 = |packed: Packed, claim| {
        let body = format!("\r\n{}", encode_block(&claiming_base64(&packed, "Hello\r\n").body));
        Packed { body: body.into(), ..with_header(&packed, "Content-Transfer-Encoding", claim) }
    };
    let attachments = [Part::new("a/b", "b", "order"), Part::new("a/b", "c", "order")];
    let mut cases: Vec<_> = (PREAMBLES.iter().enumerate())
        .map(|(number, it)| claiming_base64(&pack(signed_only(&number.to_string())), it))
        .collect();
    cases.extend([
        claiming_base64(&consign_as2::pack(&plain("<5@a>"), &attachments).unwrap().0, PREAMBLES[1]),
        claiming_base64(&pack(Partner::outbound("6")), "\r\n"),
        in_base64(pack(signed_only("7")), Some("base64")),
        in_base64(pack(signed_only("8")), None),
        with_header(&pack(signed_only("11")), "Content-Transfer-Encoding", Some("chunked")),
    ]);
    for (number, packed) in cases.iter().enumerate() {
        assert_eq!(disposition_of(&hub, packed), "processed", "{number}");
    }
    let mut slow = Connection::to(hub.as2_port);
    let packed = claiming_base64(&pack(signed_only("9")), PREAMBLES[1]);
    slow.send_head(&packed, "Transfer-Encoding: chunked\r\n").send_chunked(&packed.body, 3);
    assert!(Partner::read_receipt(&slow.read()).disposition.is_positive());
    hub.wait_for_count("delivered", 10);
    let files = hub.files("inbox");
    assert!(files.len() == 11 && files.values().all(|it| it == b"order"), "{files:?}");
    hub.items("/messages").iter().for_each(|message| assert_evidence_holds(&hub, message));

    let mut altered = claiming_base64(&pack(signed_only("10")), PREAMBLES[1]);
    let at = altered.body.windows(5).position(|it| it == b"order").unwrap();
    altered.body[at] = b'O';
    assert_eq!(disposition_of(&hub, &altered), "processed/error: integrity-check-failed");
}

#[test]
fn a_receipt_that_claims_base64_counts_in_the_answer_and_on_its_own() {
    let partner = Endpoint::start(|seen| {
        Reply::Full(200, claiming_base64(&Partner::open(seen).1, PREAMBLES[1]))
    });
    let hub = Hub::start(&sender(&partner.url, ""));
    hub.wait_for(&hub.send("", b"invoice"), "delivered");

    let partner = Endpoint::start(|_| Reply::Status(202));
    hub.reconfigure(&async_partner(&partner.url, "", ""));
    for (number, preamble) in PREAMBLES.iter().enumerate() {
        let id = hub.send("", b"invoice");
        let receipt = Partner::open(&partner.wait_for(number + 1)[number]).1;
        Partner::post(&hub.as2_url(), &claiming_base64(&receipt, preamble)).unwrap();
        hub.wait_for(&id, "delivered");
    }
}

#[test]
fn a_text_that_was_signed_with_crlf_for_each_cr_and_lf_has_evidence() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let signed = b"Content-Type: text/plain\r\n\r\na\r\nb\r\nc";
    let signing = consign_as2::Signing::new(identity("acme"));
    let digest = Digest::Sha256.of(signed);
    let signature = consign_cms::sign_detached(&signing, &digest, jiff::Timestamp::now()).unwrap();
    let body = format!(
        "--b\r\nContent-Type: text/plain\r\n\r\na\rb\nc\r\n--b\r\n\
         Content-Type: application/pkcs7-signature\r\n\r\n{}\r\n--b--\r\n",
        encode_block(&signature)
    );
    let packed = Partner::pack(&signed_only("1"), "a", b"");
    let packed = with_header(&packed, "Content-Type", Some("multipart/signed; boundary=b"));
    assert_eq!(disposition_of(&hub, &Packed { body: body.into(), ..packed }), "processed");
    let message = newest(&hub, "delivered");
    assert_history(&message, &["over CRLF for each CR and LF"]);
    assert_evidence_holds(&hub, &message);
}

/// Rewrites the signature of a `multipart/signed`. `change` gets its three signed attributes, and
/// returns whether they are to be signed again, as they stand then.
pub fn with_attributes(packed: &Packed, change: fn(&mut [Vec<u8>]) -> bool) -> Packed {
    const CONTENT_TYPE_ATTRIBUTE: &[u8] = b"\x30\x18\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x09\x03";
    let text = String::from_utf8(packed.body.clone()).unwrap();
    let start = text.rfind("\r\n\r\nMI").unwrap() + 4;
    let end = start + text[start..].find("\r\n--").unwrap();
    let mut cms = decode_block(&text[start..end].replace("\r\n", "")).unwrap();

    let first = cms.windows(13).position(|it| it == CONTENT_TYPE_ATTRIBUTE).unwrap();
    let (mut attributes, mut at) = (Vec::new(), first);
    for _ in 0..3 {
        attributes.push(cms[at..at + 2 + usize::from(cms[at + 1])].to_vec());
        at += 2 + usize::from(cms[at + 1]);
    }
    let signs_again = change(&mut attributes);
    cms[first..at].copy_from_slice(&attributes.concat());
    if signs_again {
        let key = identity("acme");
        let mut signer =
            openssl::sign::Signer::new(MessageDigest::sha256(), key.private_key()).unwrap();
        let signature =
            signer.sign_oneshot_to_vec(&[&[0x31], &cms[first - 1..at]].concat()).unwrap();
        cms.splice(cms.len() - signature.len().., signature);
    }
    let mut body = packed.body[..start].to_vec();
    let mut encoder = consign_mime::Base64Encoder::default();
    encoder.push(&cms, &mut body);
    encoder.finish(&mut body);
    body.extend_from_slice(&packed.body[end..]);
    Packed { headers: packed.headers.clone(), body }
}

pub fn reversed(attributes: &mut [Vec<u8>]) -> bool {
    attributes.reverse();
    false
}

#[test]
fn unsorted_signed_attributes_verify_as_written_or_in_der_order() {
    let partner =
        Endpoint::start(|seen| Reply::Full(200, with_attributes(&Partner::open(seen).1, reversed)));
    let hub = Hub::start(&format!("{NO_LAYERS}{}", sender(&partner.url, "")));
    let message = hub.wait_for(&hub.send("", b"invoice"), "delivered");
    assert_evidence_holds(&hub, &message);

    let signed = |id| Partner::pack(&signed_only(id), "a", b"order");
    assert_eq!(disposition_of(&hub, &with_attributes(&signed("1"), reversed)), "processed");
    assert_evidence_holds(&hub, &newest(&hub, "not_routed"));
    let as_written = with_attributes(&signed("2"), |it| !reversed(it));
    assert_eq!(disposition_of(&hub, &as_written), "processed");

    // Other content, with its digest put into the attributes.
    let mut forged = with_attributes(&signed("3"), |attributes| {
        let digest = Digest::Sha256.of(b"\r\nforged");
        attributes[2].splice(17.., digest);
        reversed(attributes)
    });
    let text = String::from_utf8(forged.body).unwrap();
    let (start, end) = (text.find("Content-Type").unwrap(), text.find("order").unwrap() + 5);
    forged.body = format!("{}\r\nforged{}", &text[..start], &text[end..]).into();
    assert_eq!(disposition_of(&hub, &forged), "processed/error: authentication-failed");
    assert_history(&newest(&hub, "refused"), &["signed attributes"]);
}

#[test]
fn a_sender_that_would_resume_is_told_to_start_and_a_piece_is_no_document() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    for (path, status) in [("", 200), ("/other", 404)] {
        let answer = request("HEAD", &(hub.as2_url() + path), &[("ETag", "\"1\"")], b"");
        assert_eq!((answer.status, answer.headers.get("Content-Length")), (status, Some("0")));
    }
    let packed = Partner::pack(&plain("<1@acme>"), "a", b"order");
    let post = |range| {
        Partner::post(&hub.as2_url(), &with_header(&packed, "Content-Range", Some(range))).unwrap()
    };
    for range in ["bytes 25-29/30", "bytes 0-4/30", "bytes 25-29/*", "bytes */30"] {
        assert_eq!(post(range).status, 416, "{range}");
    }
    assert_history(&newest(&hub, "refused"), &["send the whole message"]);
    assert_eq!(post("bytes 0-4/5").status, 200);
    hub.wait_for_count("delivered", 1);
    assert_eq!(names(&hub, "inbox"), ["a"]);
}
