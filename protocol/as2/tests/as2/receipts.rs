//! Receipts: ours as partners read them, and partners' as they really come.

use consign_as2::*;
use consign_cms::{Identity, SignatureScheme};

use crate::support::*;

const REPORT: &str = "multipart/report; boundary=R";
const PROCESSED: &str = "Disposition: automatic-action/MDN-sent-automatically; processed";

fn sent() -> (Request, ExpectedMic) {
    let (packed, expected) = pack(&outbound(true, true, Compression::None), &order(ORDER)).unwrap();
    (request_of(&packed), expected)
}

fn reply(request: &Request, answer: &Answer, signer: Option<&Identity>) -> Packed {
    let signer = signer.map(|identity| (identity, SignatureScheme::Pkcs1));
    build_receipt(request, answer, signer, "<r@b>", now()).unwrap()
}

fn read(reply: &Packed) -> Receipt {
    Receipt::parse(&reply.headers, &reply.body, &receipt_policy()).unwrap()
}

/// A partner's unsigned receipt with these fields.
fn report(fields: &str) -> Packed {
    let body = format!(
        "--R\n\nTheir words\n--R\nContent-Type: message/disposition-notification\n\n{fields}\n--R--"
    );
    message(REPORT, body)
}

#[test]
fn our_receipt_has_the_fields_that_partners_read() {
    let mut packed = message("text/plain\nDisposition-Notification-To: a", "abc");
    packed.headers =
        Headers::parse(&replaced(&packed.headers.to_bytes(), b"To: B", b"To: \"B 1\""));
    let answer = receive(&packed, policy()).unwrap().0.answer();
    let reply = reply(&request_of(&packed), &answer, Some(&RECEIVER));
    assert_eq!(
        (reply.headers.get("AS2-From"), reply.headers.get("AS2-To")),
        (Some("\"B 1\""), Some("A"))
    );
    assert_eq!(reply.headers.content_type().value(), "multipart/report");
    let fields = "Content-Type: message/disposition-notification\r\nContent-Transfer-Encoding: 7bit\r\n\r\n\
        Reporting-UA: Consign\r\nOriginal-Recipient: rfc822; B 1\r\nFinal-Recipient: rfc822; B 1\r\n\
        Original-Message-ID: <1@sender.example>\r\n\
        Disposition: automatic-action/MDN-sent-automatically; processed\r\n\
        Received-Content-MIC: qZk+NkcGgWq6PiVxeFDCbJzQ2J0=, sha1\r\n";
    assert!(String::from_utf8(reply.body).unwrap().contains(fields));
}

#[test]
fn our_receipt_is_signed_with_the_digest_asked_for_in_the_senders_spelling() {
    let options = "signed-receipt-protocol=optional, pkcs7-signature; signed-receipt-micalg=optional, md5, SHA512";
    let headers =
        format!("a/b\nDisposition-Notification-To: a\nDisposition-Notification-Options: {options}");
    let answer = Answer::error(Reason::UnexpectedProcessingError, "Grüße\n--\n");
    let reply = reply(&request_of(&message(&headers, "")), &answer, Some(&RECEIVER));
    assert_eq!(reply.headers.content_type().get("micalg"), Some("SHA512"));
    assert!(reply.body.is_ascii());
    let receipt = read(&reply);
    assert!(
        matches!(receipt.signature, ReceiptSignature::Verified(s) if s.digest.name() == "sha512")
    );
    assert_eq!((receipt.disposition, receipt.mic), (answer.disposition, None));
}

#[test]
fn matching_ignores_brackets_and_our_receipts_echo_the_id_unchanged() {
    for original in ["<x@y>", "x@y", " < x@y > ", "<<x@y>>"] {
        let receipt = read(&report(&format!("Original-Message-ID:\n {original}\n{PROCESSED}")));
        assert!(
            receipt.answers("<x@y>") && receipt.answers("x@y") && !receipt.answers("<X@y>"),
            "{original}"
        );
    }
    let (request, expected) = sent();
    let headers = replaced(&request.headers.to_bytes(), ID.as_bytes(), b"no-brackets");
    let request = Request::new(Headers::parse(&headers)).unwrap();
    let receipt = read(&reply(&request, &Answer::processed(expected.exact().clone()), None));
    assert_eq!(receipt.original_message_id.as_deref(), Some("no-brackets"));
}

#[test]
fn a_receipt_needs_no_id_of_its_own_and_its_quoted_names_are_unquoted() {
    let block = format!("AS2-From: \"Acme Ltd\"\r\nAS2-To: \"B\"\r\nContent-Type: {REPORT}");
    let request = Request::new(Headers::parse(block.as_bytes())).unwrap();
    assert_eq!((&*request.from, &*request.to, request.message_id), ("Acme Ltd", "B", None));
    let body = report(&format!("Original-Message-ID: {ID}\n{PROCESSED}")).body;
    assert!(Receipt::parse(&request.headers, &body, &receipt_policy()).unwrap().answers(ID));
}

#[test]
fn a_receipt_without_original_recipient_confirms_whatever_its_order_and_case() {
    let (_, expected) = sent();
    let fields = format!(
        "received-content-mic:{expected}\n\n{}\nORIGINAL-MESSAGE-ID: {ID}",
        PROCESSED.to_uppercase()
    );
    let receipt = read(&report(&fields));
    assert!(receipt.answers(ID));
    assert_eq!(
        receipt.judge(&expected, false),
        Verdict::Confirmed("unsigned receipt: processed; the MIC matches".into())
    );
}

#[test]
fn a_wrong_mic_rejects_and_shows_both_values() {
    let (request, expected) = sent();
    let wrong = mic_field(b"other", "sha256");
    let receipt =
        read(&reply(&request, &Answer::processed(Mic::parse(&wrong).unwrap()), Some(&RECEIVER)));
    let Verdict::Rejected(line) = receipt.judge(&expected, true) else { panic!("{receipt:?}") };
    assert!(line.contains(&format!("expected {expected}, received {wrong}")), "{line}");
}

#[test]
fn a_warning_confirms_and_an_error_rejects_with_the_partners_words() {
    let (request, expected) = sent();
    let duplicate =
        read(&reply(&request, &Answer::duplicate(expected.exact().clone()), Some(&RECEIVER)));
    assert!(
        matches!(duplicate.judge(&expected, true), Verdict::Confirmed(line) if line.contains("duplicate-document"))
    );

    let error = read(&report(&format!("{PROCESSED}/Error\nError: signed-message-required")));
    let says = "processed/error: signed-message-required (\"Their words\")";
    assert!(
        matches!(error.judge(&expected, false), Verdict::Rejected(line) if line.contains(says))
    );
}

#[test]
fn an_unsigned_or_wrongly_signed_receipt_never_confirms() {
    let (request, expected) = sent();
    let answer = Answer::processed(expected.exact().clone());
    let mut altered = reply(&request, &answer, Some(&RECEIVER));
    altered.body = replaced(&altered.body, b"Consign", b"Forgery");
    for (reply, why) in [
        (reply(&request, &answer, None), "is unsigned"),
        (reply(&request, &answer, Some(&STRANGER)), "CN=Stranger"),
        (altered, "is not what certificate"),
    ] {
        let verdict = read(&reply).judge(&expected, true);
        assert!(matches!(&verdict, Verdict::Untrusted(line) if line.contains(why)), "{verdict:?}");
    }
}

#[test]
fn a_receipts_signature_part_may_be_binary_or_base64() {
    let part = entity_of(&report(PROCESSED));
    let signature = detached_signature(&part);
    let base64 =
        multipart_signed(&part, openssl::base64::encode_block(&signature).as_bytes(), "\r\n");
    let base64 = replaced(
        &base64,
        b"-signature\r\n",
        b"-signature\r\nContent-Transfer-Encoding: base64\r\n",
    );
    for reply in [signed(&part), message(SIGNED, base64)] {
        let (receipt, signed_bytes) =
            Receipt::parse_with_signed_bytes(&reply.headers, &reply.body, &policy()).unwrap();
        assert!(
            matches!(receipt.signature, ReceiptSignature::Verified(found) if found.to_detached() == signature)
        );
        assert_eq!(signed_bytes, part);
    }
}

#[test]
fn a_receipt_posted_as_a_message_is_recognised_and_never_delivered() {
    let part = entity_of(&report(PROCESSED));
    let opaque = cms_signature(&part, &SENDER, openssl::cms::CMSOptions::empty());
    let opaque = message("application/pkcs7-mime; smime-type=signed-data", opaque);
    for reply in [report(PROCESSED), signed(&part), opaque] {
        assert!(is_receipt(&reply.headers, &reply.body));
        assert_refused(
            receive(&reply, policy()),
            Reason::UnexpectedProcessingError,
            "is a receipt",
        );
    }
    let about_one = signed(&entity("text/plain", &part));
    assert!(!is_receipt(&about_one.headers, &about_one.body));
}

#[test]
fn a_reply_without_a_disposition_is_an_error_that_shows_its_start() {
    let error = |reply: Packed| {
        Receipt::parse(&reply.headers, &reply.body, &policy()).unwrap_err().to_string()
    };
    assert_eq!(
        error(message("text/html", "<h1>Please\r\n  log in</h1>")),
        "the reply is not a receipt (it has no disposition); it starts: <h1>Please log in</h1>"
    );
    assert!(error(report("Final-Recipient: rfc822; B")).contains("no disposition"));
    assert!(error(message(REPORT, "\r\n")).contains("empty"));
}
