//! What the MIC covers, against digests that are taken apart from our code.

use consign_as2::*;
use consign_cms::Digest;

use crate::support::*;

fn received_mic(mut packed: Packed, micalg: Option<&str>) -> String {
    packed.headers.push("Disposition-Notification-To", "a");
    if let Some(micalg) = micalg {
        packed.headers.push(
            "Disposition-Notification-Options",
            format!("signed-receipt-micalg=optional, {micalg}"),
        );
    }
    receive(&packed, policy()).unwrap().0.mic.to_string()
}

/// The entity that we write for [`order`].
fn our_entity(content: &[u8]) -> Vec<u8> {
    let headers = "application/edi-x12\r\nContent-Transfer-Encoding: binary\r\n\
                   Content-Disposition: attachment; filename=\"order.edi\"";
    entity(headers, content)
}

#[test]
fn in_both_orders_of_compression_the_mic_is_the_digest_of_the_signed_part() {
    let part = entity("text/plain", ORDER);
    let compressed_part = entity_of(&compressed(&part));
    let micalg = Some("sha256");
    assert_eq!(
        received_mic(signed(&compressed_part), micalg),
        mic_field(&compressed_part, "sha256")
    );
    assert_eq!(
        received_mic(compressed(&entity_of(&signed(&part))), micalg),
        mic_field(&part, "sha256")
    );

    let (packed, expected) =
        pack(&outbound(true, false, Compression::BeforeSigning), &order(ORDER)).unwrap();
    assert_eq!(expected.check(Some(&mic_field(signed_part(&packed), "sha256"))), MicCheck::Exact);
    let (_, expected) =
        pack(&outbound(true, false, Compression::AfterSigning), &order(ORDER)).unwrap();
    assert_eq!(expected.check(Some(&mic_field(&our_entity(ORDER), "sha256"))), MicCheck::Exact);
}

#[test]
fn an_unsigned_mic_covers_the_headers_unless_the_message_is_plain() {
    let part = entity("text/plain", ORDER);
    for packed in [encrypted(&part), compressed(&part), encrypted(&entity_of(&compressed(&part)))] {
        assert_eq!(received_mic(packed, Some("gost, SHA512, sha1")), mic_field(&part, "SHA512"));
    }
    assert_eq!(
        received_mic(message("text/plain", ORDER), Some("sha384")),
        mic_field(ORDER, "sha384")
    );
}

#[test]
fn the_mic_falls_back_to_the_signatures_digest_or_sha1() {
    let part = entity("text/plain", ORDER);
    for micalg in [None, Some("gost"), Some("md5")] {
        assert_eq!(received_mic(signed(&part), micalg), mic_field(&part, "sha-256"));
        assert_eq!(received_mic(encrypted(&part), micalg), mic_field(&part, "sha1"));
    }
}

#[test]
fn spellings_and_spacing_of_a_mic_compare_equal() {
    let signing = Signing { digest: Digest::Sha1, ..Signing::new(SENDER.clone()) };
    let outbound = Outbound { sign: Some(signing), ..outbound(true, true, Compression::None) };
    let (_, expected) = pack(&outbound, &order(ORDER)).unwrap();
    let field = mic_field(&our_entity(ORDER), "sha1");
    for ending in [", sha1", ",sha1", " ,\tSHA-1 ", ", \"sha_1\"", ", rsa-sha1"] {
        assert_eq!(
            expected.check(Some(&field.replace(", sha1", ending))),
            MicCheck::Exact,
            "{ending}"
        );
    }
    assert!(matches!(
        expected.check(Some(&field.replace(", sha1", ", md5"))),
        MicCheck::Mismatch { .. }
    ));
}

#[test]
fn known_variants_are_accepted_and_named() {
    use Compression::{AfterSigning, BeforeSigning, None};
    let (lf, crlf) = (&b"a\nb\n"[..], &b"a\r\nb\r\n"[..]);
    for (outbound, hashed, digest, name) in [
        (outbound(true, true, None), our_entity(crlf), "sha256", "line ends changed to CRLF"),
        (outbound(false, false, None), crlf.into(), "sha256", "line ends changed to CRLF"),
        (outbound(true, true, None), lf.into(), "sha256", "headers left out"),
        (outbound(true, true, None), our_entity(lf), "sha512", "another digest, sha512 for sha256"),
        (outbound(true, true, BeforeSigning), our_entity(lf), "sha256", "taken before compression"),
        (
            outbound(false, false, AfterSigning),
            lf.into(),
            "sha1",
            "headers left out; another digest, sha1 for sha256",
        ),
    ] {
        let (_, expected) = pack(&outbound, &order(lf)).unwrap();
        assert_eq!(
            expected.check(Some(&mic_field(&hashed, digest))),
            MicCheck::Variant(name.into())
        );
    }
    let (packed, expected) = pack(&outbound(false, false, BeforeSigning), &order(lf)).unwrap();
    let variant = MicCheck::Variant("taken after compression".into());
    assert_eq!(expected.check(Some(&mic_field(&packed.body, "sha256"))), variant);
}

#[test]
fn a_large_message_keeps_the_variants_that_peers_return() {
    let content = vec![b'x'; ALL_MIC_VARIANTS_BYTES_MAX as usize + 1];
    let (_, expected) =
        pack(&outbound(false, false, Compression::BeforeSigning), &order(&content)).unwrap();
    let check = |bytes: &[u8], digest| expected.check(Some(&mic_field(bytes, digest)));
    assert_eq!(check(&our_entity(&content), "sha256"), MicCheck::Exact);
    assert!(matches!(check(&our_entity(&content), "sha1"), MicCheck::Variant(_)));
    assert!(matches!(check(&content, "sha256"), MicCheck::Variant(_)));
    assert!(matches!(check(&our_entity(&content), "sha512"), MicCheck::Mismatch { .. }));
}

#[test]
fn a_mic_may_be_absent_unless_message_and_receipt_are_both_signed() {
    let check = |outbound: Outbound| pack(&outbound, &order(ORDER)).unwrap().1.check(None);
    let unsigned_receipt = Some(ReceiptWanted { signed: false, url: None });
    let signed = outbound(true, true, Compression::None);
    assert_eq!(check(outbound(false, true, Compression::None)), MicCheck::Absent);
    assert_eq!(check(Outbound { receipt: unsigned_receipt, ..signed.clone() }), MicCheck::Absent);
    assert!(matches!(check(signed), MicCheck::Mismatch { received, .. } if received == "none"));
}
