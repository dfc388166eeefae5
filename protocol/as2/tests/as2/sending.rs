//! The headers of what we send.

use consign_as2::*;
use consign_cms::{Cipher, Digest};

use crate::support::*;

#[test]
fn a_request_has_the_headers_that_partners_read() {
    let outbound = Outbound {
        from: "Acme \"EU\"".into(),
        receipt: Some(ReceiptWanted { signed: true, url: Some("http://a.example/mdn".into()) }),
        ..outbound(true, true, Compression::None)
    };
    let expected = "AS2-Version: 1.2\nAS2-Product: consign:VERSION\n\
        EDIINT-Features: multiple-attachments, AS2-Reliability\n\
        AS2-From: \"Acme \\\"EU\\\"\"\nAS2-To: B\nMessage-ID: <1@sender.example>\n\
        Date: Sun, 01 Mar 2026 12:00:00 GMT\nMIME-Version: 1.0\nSubject: AS2 message\n\
        Disposition-Notification-To: \"Acme \\\"EU\\\"\"\n\
        Disposition-Notification-Options: signed-receipt-protocol=optional, pkcs7-signature; \
        signed-receipt-micalg=optional, sha-256\nReceipt-Delivery-Option: http://a.example/mdn\n\
        Content-Type: application/pkcs7-mime; smime-type=enveloped-data; name=\"smime.p7m\"\n\
        Content-Transfer-Encoding: binary\nContent-Disposition: attachment; filename=\"smime.p7m\"\n";
    let expected = expected.replace("VERSION", env!("CARGO_PKG_VERSION"));
    let headers = pack(&outbound, &order(ORDER)).unwrap().0.headers.to_bytes();
    assert_eq!(String::from_utf8(headers).unwrap(), expected.replace('\n', "\r\n"));
}

#[test]
fn users_text_stays_in_its_header() {
    let text = "Bestätigung\r\nAS2-To: X";
    let outbound = Outbound { subject: Some(text.into()), ..Outbound::new("A", "B", ID, now()) };
    let (packed, _) =
        pack(&outbound, &[Part::new(&format!("text/xml; x={text}"), text, ORDER)]).unwrap();
    let block = String::from_utf8(packed.headers.to_bytes()).unwrap();
    assert!(block.is_ascii() && !block.contains("AS2-To: X"), "{block}");
    assert_eq!(request_of(&packed).subject().as_deref(), Some(text));
    assert_eq!(document(&packed), Part::new("text/xml", text, ORDER));
}

#[test]
fn a_document_whose_type_looks_like_a_layer_arrives_whole() {
    for content_type in
        ["application/pkcs7-mime", "multipart/mixed; boundary=x", "multipart/report", ""]
    {
        let parts = [Part::new(content_type, "a", ORDER)];
        let (packed, _) = pack(&outbound(true, false, Compression::None), &parts).unwrap();
        assert_eq!(document(&packed), Part::new("application/octet-stream", "a", ORDER));
    }
}

#[test]
fn the_declared_transfer_encoding_matches_the_body_sent() {
    for outbound in every_mix() {
        let (packed, _) = pack(&outbound, &order(ORDER)).unwrap();
        match packed.headers.content_type().value() {
            "multipart/signed" => {
                let part = signed_part(&packed);
                let declared = Headers::parse(part).transfer_encoding();
                assert_eq!(declared, if outbound.base64 { "base64" } else { "binary" });
                assert_eq!(
                    (part.is_ascii(), packed.headers.transfer_encoding()),
                    (outbound.base64, Default::default())
                );
            }
            _ => assert!(packed.headers.transfer_encoding() == "binary" && !packed.body.is_ascii()),
        }
    }
}

#[test]
fn signer_info_micalg_and_the_expected_mic_follow_the_digest_setting() {
    for digest in [Digest::Sha1, Digest::Sha224, Digest::Sha256, Digest::Sha384, Digest::Sha512] {
        let sign = Some(Signing { digest, ..Signing::new(SENDER.clone()) });
        let (packed, expected) =
            pack(&Outbound { sign, ..outbound(true, false, Compression::None) }, &order(ORDER))
                .unwrap();
        assert_eq!(packed.headers.content_type().get("micalg"), Some(digest.micalg()));
        assert!(
            packed
                .headers
                .get("Disposition-Notification-Options")
                .unwrap()
                .ends_with(digest.micalg())
        );
        assert_eq!(
            expected.check(Some(&mic_field(signed_part(&packed), digest.name()))),
            MicCheck::Exact
        );
        assert_eq!(receive(&packed, policy()).unwrap().0.signature.unwrap().digest, digest);
    }
}

#[test]
fn what_cannot_be_sent_is_refused_with_the_reason() {
    let plain = Outbound::new("A", "B", ID, now());
    let encryption = Encryption::new(RECEIVER.certificate().clone());
    for (outbound, reason) in [
        (Outbound { to: "B\r\nX: y".into(), ..plain.clone() }, "printable ASCII"),
        (Outbound { message_id: String::new(), ..plain.clone() }, "Message-ID"),
        (
            Outbound {
                encrypt: Some(Encryption { cipher: Cipher::Rc2, ..encryption }),
                ..plain.clone()
            },
            "too weak",
        ),
        (
            Outbound {
                encrypt: Some(Encryption::new(EC_SENDER.certificate().clone())),
                ..plain.clone()
            },
            "no RSA key",
        ),
        (
            Outbound {
                sign: Some(Signing { digest: Digest::Md5, ..Signing::new(SENDER.clone()) }),
                ..plain.clone()
            },
            "too weak",
        ),
    ] {
        let error = pack(&outbound, &order(ORDER)).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
    assert!(matches!(pack(&plain, &[]), Err(PackError::PartCount(0))));
    let two = Packer::new(&plain, &[order(b"").remove(0).info, order(b"").remove(0).info]).unwrap();
    assert!(matches!(two.finish(&mut Vec::new()), Err(PackError::PartsMiscounted)));
}
