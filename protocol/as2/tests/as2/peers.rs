//! Messages in the forms that other AS2 products are reported to send.

use consign_as2::*;
use consign_cms::Digest;
use openssl::base64::encode_block;
use openssl::cms::CMSOptions;

use crate::support::*;

const LF_TEXT: &[u8] = b"ISA*00~\nGS*PO~\n";

#[test]
fn a_part_without_transfer_encoding_is_verified_and_delivered_byte_for_byte() {
    let part = entity("text/plain", ORDER);
    let (unpacked, parts) = receive(&signed(&part), policy()).unwrap();
    assert_eq!(parts[0].content, ORDER);
    assert_eq!(unpacked.mic, Mic::parse(&mic_field(&part, "sha256")).unwrap());
}

#[test]
fn a_compressed_part_without_transfer_encoding_keeps_its_cr_and_lf_bytes() {
    let content = random_bytes(4000);
    let part = compressed(&entity("application/edi-x12", &content));
    assert!(part.body.contains(&b'\n') && part.body.contains(&b'\r'));
    assert_eq!(document(&signed(&entity_of(&part))).content, content);
}

#[test]
fn line_ends_lost_after_signing_verify_but_the_payload_stays_as_it_came() {
    let padding = "x".repeat(SIGNED_BUFFER_BYTES_MAX);
    for padding in ["", &padding] {
        let came = format!("Content-Type: text/plain\n\n{padding}a\nb");
        for (was_signed, form) in [
            (came.replace('\n', "\r\n"), SignedForm::CrlfThroughout),
            (came.replacen('\n', "\r\n", 2), SignedForm::CrlfHeaders),
            (came.clone(), SignedForm::Exact),
        ] {
            let body =
                multipart_signed(came.as_bytes(), &detached_signature(was_signed.as_bytes()), "\n");
            let (unpacked, parts) = receive(&message(SIGNED, body), policy()).unwrap();
            assert!(parts[0].content == format!("{padding}a\nb").as_bytes());
            assert_eq!(unpacked.signature.unwrap().form, form);
            assert_eq!(unpacked.mic.value(), openssl::sha::sha256(was_signed.as_bytes()));
        }
    }
}

#[test]
fn text_that_java_signed_with_crlf_for_each_bare_cr_verifies() {
    let part =
        |body: String| entity("text/plain\r\nContent-Transfer-Encoding: 8bit", body.as_bytes());
    for padding in [String::new(), "x".repeat(SIGNED_BUFFER_BYTES_MAX)] {
        for (came, was_signed) in [("a\rb\r", "a\r\nb\r\n"), ("a\nb\r\r\nc", "a\r\nb\r\n\r\nc")] {
            let (came, was_signed) = (padding.clone() + came, part(padding.clone() + was_signed));
            let body =
                multipart_signed(&part(came.clone()), &detached_signature(&was_signed), "\r\n");
            let packed = message(SIGNED, body);
            for size in [1, usize::MAX] {
                let pieces = packed.body.chunks(size);
                let (unpacked, parts) = receive_in_pieces(&packed, pieces, policy()).unwrap();
                assert!(parts[0].content == came.as_bytes());
                assert_eq!(unpacked.signature.unwrap().form, SignedForm::CrlfForEveryBreak);
                assert_eq!(unpacked.mic.value(), openssl::sha::sha256(&was_signed));
            }
        }
    }
}

#[test]
fn a_binary_part_never_verifies_with_other_line_ends() {
    let part = |body| entity("text/plain\r\nContent-Transfer-Encoding: binary", body);
    let body = multipart_signed(&part(b"a\nb"), &detached_signature(&part(b"a\r\nb")), "\r\n");
    assert_refused(
        receive(&message(SIGNED, body), policy()),
        Reason::IntegrityCheckFailed,
        "changed after",
    );
}

#[test]
fn with_lf_framing_the_signature_decides_whether_a_last_cr_is_payload() {
    for content in [&b"abc\r"[..], b"abc"] {
        let signature = detached_signature(&entity("text/plain", content));
        let body = multipart_signed(&entity("text/plain", b"abc\r"), &signature, "\n");
        assert_eq!(document(&message(SIGNED, body)).content, content);
    }
}

#[test]
fn a_signed_part_may_have_no_headers() {
    assert_eq!(document(&signed(&[b"\r\n", LF_TEXT].concat())).content, LF_TEXT);
    assert_eq!(document(&signed(LF_TEXT)).content, LF_TEXT);
}

#[test]
fn the_signatures_digest_counts_whatever_micalg_says() {
    let signing = Signing { digest: Digest::Sha384, ..Signing::new(SENDER.clone()) };
    let outbound = Outbound { sign: Some(signing), ..outbound(true, false, Compression::None) };
    for size in [100, SIGNED_BUFFER_BYTES_MAX] {
        let (mut packed, expected) = pack(&outbound, &order(&random_bytes(size))).unwrap();
        packed.headers = Headers::parse(&replaced(
            &packed.headers.to_bytes(),
            b"micalg=sha-384",
            b"micalg=sha1",
        ));
        assert_eq!(&receive(&packed, policy()).unwrap().0.mic, expected.exact());

        let first_pass = receive_in_pieces(&packed, [&packed.body[..]], policy());
        let retry_with = first_pass.err().and_then(|failure| failure.retry_with);
        assert_eq!(retry_with, (size > 100).then_some(Digest::Sha384));
    }
}

#[test]
fn rsa_signatures_verify_under_each_common_algorithm_identifier() {
    let rsa = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01";
    let part = entity("text/plain", ORDER);
    let mut signature =
        cms_signature(&part, &SENDER, CMSOptions::DETACHED | CMSOptions::CMS_NOCERTS);
    let last_arc = memchr::memmem::rfind(&signature, rsa).unwrap() + rsa.len();
    // rsaEncryption, sha256WithRSAEncryption, and sha1WithRSAEncryption named by mistake.
    for arc in [1, 11, 5] {
        signature[last_arc] = arc;
        assert_eq!(
            document(&message(SIGNED, multipart_signed(&part, &signature, "\r\n"))).content,
            ORDER
        );
    }
}

#[test]
fn signers_are_found_by_key_identifier_and_verify_without_attributes() {
    let part = entity("text/plain", ORDER);
    for signer in [&SENDER, &EC_SENDER] {
        for options in [CMSOptions::USE_KEYID | CMSOptions::CMS_NOCERTS, CMSOptions::NOATTR] {
            let signature = cms_signature(&part, signer, CMSOptions::DETACHED | options);
            let outcome =
                receive(&message(SIGNED, multipart_signed(&part, &signature, "\r\n")), policy());
            assert_eq!(&outcome.unwrap().0.signature.unwrap().signer, signer.certificate());
        }
    }
}

#[test]
fn the_cms_content_type_counts_over_its_label() {
    let opaque = cms_signature(&entity("text/plain", ORDER), &SENDER, CMSOptions::empty());
    let (unpacked, parts) = receive(&message(ENVELOPED, opaque), policy()).unwrap();
    assert_eq!((&unpacked.layers[..], &parts[0].content[..]), (&[Layer::Signed][..], ORDER));
}

#[test]
fn a_wrongly_declared_transfer_encoding_of_a_layer_is_seen_through() {
    let part = entity("text/plain", ORDER);
    let as_base64 = |content_type| format!("{content_type}\nContent-Transfer-Encoding: base64");
    for packed in [
        message(&as_base64(ENVELOPED), encrypted(&part).body),
        message(&as_base64(ENVELOPED), encode_block(&encrypted(&part).body)),
        message(ENVELOPED, encode_block(&encrypted(&part).body)),
        message(&as_base64(SIGNED), signed(&part).body),
        message(&as_base64(SIGNED), encode_block(&signed(&part).body)),
    ] {
        assert_eq!(document(&packed).content, ORDER);
    }
}

#[test]
fn a_bare_encrypted_document_takes_its_name_from_the_http_headers() {
    for (outer, expected) in [("order.edi", Some("order.edi")), ("smime.p7m", None)] {
        let content = b"UNA:+.? '\r\n\r\nUNB+UNOA:1'";
        let mut packed = encrypted(content);
        packed.headers.push("Content-Disposition", format!("attachment; filename={outer}"));
        let (unpacked, parts) = receive(&packed, policy()).unwrap();
        assert_eq!(
            (&parts[0].content[..], parts[0].info.file_name.as_deref()),
            (&content[..], expected)
        );
        assert_eq!(unpacked.mic.to_string(), mic_field(content, "sha1"));
    }
}

#[test]
fn a_message_without_a_file_name_or_type_is_accepted() {
    let info = PartInfo { content_type: "application/octet-stream".into(), file_name: None };
    assert_eq!(document(&message("", ORDER)), Part { info, content: ORDER.into() });
}

#[test]
fn encoded_words_in_a_quoted_file_name_are_decoded() {
    let headers = "text/plain\r\nContent-Disposition: attachment;\r\n\tfilename=\"=?UTF-8?Q?Best=C3=A4?=\r\n \
                   =?UTF-8?B?dGlndW5nLmVkaQ==?=\"";
    let name = document(&signed(&entity(headers, ORDER))).info.file_name;
    assert_eq!(name.as_deref(), Some("Bestätigung.edi"));
}

#[test]
fn attachments_are_decoded_one_by_one_under_one_mic() {
    let whole = entity(
        "multipart/related; boundary=\"p\"; type=\"text/plain\"",
        b"preamble\r\n--p\r\nContent-Type: text/plain; name=a.txt\r\n\
          Content-Transfer-Encoding: quoted-printable\r\n\r\na=3D=\r\nb\r\n--p\r\n\
          Content-Transfer-Encoding: base64\r\nContent-Disposition: inline; filename*=utf-8''%C3%BC\r\n\r\n\
          AAEC\r\n--p--\r\n",
    );
    let (unpacked, parts) = receive(&encrypted(&whole), policy()).unwrap();
    let expected = [
        Part::new("text/plain; name=a.txt", "a.txt", "a=b"),
        Part::new("application/octet-stream", "ü", [0, 1, 2]),
    ];
    assert_eq!(parts, expected);
    assert_eq!(unpacked.mic.to_string(), mic_field(&whole, "sha1"));
}
