//! What is refused, what the history learns, and how little the sender does.

use consign_as2::*;
use consign_cms::{Cipher, GcmWrapping, KeyTransport};
use openssl::cms::CMSOptions;

use crate::support::*;

fn secure() -> Outbound {
    outbound(true, true, Compression::None)
}

fn packed(outbound: &Outbound) -> Packed {
    pack(outbound, &order(ORDER)).unwrap().0
}

#[test]
fn a_message_for_another_certificate_fails_decryption_and_names_both() {
    let encrypt = Some(Encryption::new(STRANGER.certificate().clone()));
    let outcome = receive(&packed(&Outbound { encrypt, ..secure() }), policy());
    let failure = assert_refused(outcome, Reason::DecryptionFailed, "from \"CN=Stranger\"");
    assert!(failure.cause.contains(STRANGER.certificate().serial()));
    assert!(failure.cause.contains(&format!("we hold the key of {}", RECEIVER.certificate())));
}

#[test]
fn a_strangers_signature_fails_and_names_the_signer_and_those_expected() {
    let outbound =
        Outbound { sign: Some(Signing::new(STRANGER.clone())), encrypt: None, ..secure() };
    let signer = format!("signed with certificate {}", STRANGER.certificate());
    let failure = assert_refused(
        receive(&packed(&outbound), policy()),
        Reason::AuthenticationFailed,
        &signer,
    );
    assert!(failure.cause.contains(&format!(
        "expected {} and {}",
        EC_SENDER.certificate(),
        SENDER.certificate()
    )));
    assert!(!failure.answer.text.contains("CN=Sender"));
}

#[test]
fn altered_content_and_a_forged_signature_are_told_apart() {
    let part = entity("text/plain", ORDER);
    let mut altered = signed(&part);
    altered.body = replaced(&altered.body, b"ST*850", b"ST*810");
    assert_refused(
        receive(&altered, policy()),
        Reason::IntegrityCheckFailed,
        "is not what certificate",
    );

    let mut signature = detached_signature(&part);
    *signature.last_mut().unwrap() ^= 1;
    let forged = message(SIGNED, multipart_signed(&part, &signature, "\r\n"));
    assert_refused(
        receive(&forged, policy()),
        Reason::AuthenticationFailed,
        "not made with its key",
    );
}

#[test]
fn only_the_signed_part_can_be_payload() {
    let part = entity("text/plain", ORDER);
    let with_third = replaced(&signed(&part).body, b"--B--", b"--B\r\n\r\nextra\r\n--B--");
    let outcome = receive(&message(SIGNED, with_third), policy());
    assert_refused(outcome, Reason::UnexpectedProcessingError, "not signed");

    let alone = message(SIGNED, [b"--B\r\n", &part[..], b"\r\n--B--"].concat());
    assert_refused(receive(&alone, policy()), Reason::AuthenticationFailed, "part is missing");

    let opaque = cms_signature(&part, &SENDER, CMSOptions::empty());
    let swapped =
        message(SIGNED, multipart_signed(&entity("text/plain", b"other"), &opaque, "\r\n"));
    assert_refused(receive(&swapped, policy()), Reason::IntegrityCheckFailed, "is not what");

    let nested = [b"--p\r\n", &entity_of(&signed(&part))[..], b"\r\n--p--"].concat();
    let policy = Policy { require_signature: true, ..policy() };
    let outcome = receive(&message("multipart/related; boundary=p", nested), policy);
    assert_refused(outcome, Reason::InsufficientMessageSecurity, "not signed");
}

#[test]
fn a_missing_layer_is_refused_before_any_payload_is_given() {
    for (sign, encrypt, reason, setting) in [
        (false, false, Reason::InsufficientMessageSecurity, "require_encryption"),
        (true, false, Reason::InsufficientMessageSecurity, "require_encryption"),
        (false, true, Reason::DecryptionFailed, "require_signature"),
    ] {
        let packed = packed(&outbound(sign, encrypt, Compression::None));
        let (mut unpacker, mut parts) =
            (Unpacker::new(&request_of(&packed), strict_policy()), Vec::new());
        assert_eq!(unpacker.push(&packed.body, &mut parts), packed.body.len());
        assert!(unpacker.has_failed());
        let outcome = unpacker.finish(&mut parts);
        assert_eq!(parts, []);
        assert_refused(outcome.map(|unpacked| (unpacked, parts)), reason, setting);
    }
}

#[test]
fn every_failure_inside_encryption_gets_one_answer_until_the_signature_verifies() {
    let stranger = Outbound { sign: Some(Signing::new(STRANGER.clone())), ..secure() };
    let mut bad =
        vec![packed(&stranger), encrypted(b"no MIME"), encrypted(&entity(SIGNED, b"--B\r\n"))];
    let recipient = Encryption::new(RECEIVER.certificate().clone());
    let gcm = Encryption {
        cipher: Cipher::Aes256Gcm,
        key_transport: KeyTransport::Oaep,
        ..recipient.clone()
    };
    for encryption in
        [recipient, Encryption { gcm_wrapping: GcmWrapping::Enveloped, ..gcm.clone() }, gcm]
    {
        let good = packed(&Outbound { encrypt: Some(encryption), ..secure() });
        let key_at = position(&good.body, b"\x04\x82\x01\x00") + 100;
        for at in [key_at, key_at + 450, key_at + 550, good.body.len() - 17, good.body.len() - 1] {
            let mut damaged = good.clone();
            damaged.body[at] ^= 0x55;
            bad.push(damaged);
        }
    }
    let failures: Vec<_> =
        bad.iter().map(|packed| receive(packed, strict_policy()).unwrap_err()).collect();
    assert_eq!(failures[0].answer.disposition, Reason::DecryptionFailed.into());
    assert!(failures.iter().all(|failure| failure.answer == failures[0].answer));
    for (failure, cause) in
        failures.iter().zip(["CN=Stranger", "not signed", "cut short", "does not decrypt"])
    {
        assert!(failure.cause.contains(cause), "{failure}");
    }
}

#[test]
fn data_after_the_signature_is_refused_inside_encryption_alone() {
    let part = entity("text/plain", ORDER);
    let mut with_epilogue = signed(&part);
    with_epilogue.body.extend(b"appended");
    assert_eq!(document(&with_epilogue).content, ORDER);
    let opaque = [cms_signature(&part, &SENDER, CMSOptions::empty()), b"appended".into()].concat();
    for inner in [entity_of(&with_epilogue), entity("application/pkcs7-mime", &opaque)] {
        assert_refused(
            receive(&encrypted(&inner), policy()),
            Reason::DecryptionFailed,
            "other data follows",
        );
    }
}

#[test]
fn once_the_signature_has_verified_the_sender_learns_the_cause() {
    let mut broken = compressed(&entity("text/plain", ORDER));
    *broken.body.last_mut().unwrap() ^= 1;
    let packed = encrypted(&entity_of(&signed(&entity_of(&broken))));
    let failure =
        assert_refused(receive(&packed, strict_policy()), Reason::DecompressionFailed, "zlib");
    assert!(failure.answer.text.contains("zlib"));
}

#[test]
fn expired_certificates_need_the_profiles_leave() {
    let later = Policy { now: "2030-01-01T00:00:00Z".parse().unwrap(), ..policy() };
    for (sign, reason, whose) in [
        (true, Reason::AuthenticationFailed, "CN=Sender"),
        (false, Reason::DecryptionFailed, "CN=Receiver"),
    ] {
        let packed = packed(&outbound(sign, !sign, Compression::None));
        let failure =
            assert_refused(receive(&packed, later.clone()), reason, "expired at 2027-03-01");
        assert!(
            failure.cause.contains(whose) && failure.cause.contains("allow_expired_certificates")
        );
        assert!(receive(&packed, Policy { allow_expired: true, ..later.clone() }).is_ok());
    }
}

#[test]
fn a_receipt_that_is_required_and_cannot_be_given_fails_the_request() {
    let with = |options: &str| {
        let headers = format!(
            "a/b\nDisposition-Notification-To: a\nDisposition-Notification-Options: {options}"
        );
        receive(&message(&headers, ORDER), policy())
    };
    assert_refused(
        with("signed-receipt-protocol=required, pgp-signature"),
        Reason::UnsupportedFormat,
        "format",
    );
    assert_refused(
        with("signed-receipt-micalg=required, gost, md5"),
        Reason::UnsupportedMicAlgorithms,
        "MIC",
    );
    assert!(
        with(
            "signed-receipt-protocol=optional, pgp-signature; signed-receipt-micalg=optional, gost"
        )
        .is_ok()
    );
}

#[test]
fn equal_names_are_refused() {
    let outcome = receive(&packed(&Outbound::new("A", "A", ID, now())), policy());
    let failure = assert_refused(outcome, Reason::SenderEqualsReceiver, "same name");
    assert_eq!(failure.answer.disposition.to_string(), "failed/failure: sender-equals-receiver");
}

#[test]
fn a_message_that_is_cut_short_anywhere_is_refused() {
    for outbound in [
        secure(),
        outbound(true, false, Compression::None),
        outbound(false, false, Compression::AfterSigning),
    ] {
        let whole = packed(&outbound);
        for length in (0..whole.body.len() - 2).rev().step_by(29) {
            let cut = Packed { body: whole.body[..length].into(), ..whole.clone() };
            assert!(receive(&cut, policy()).is_err(), "{length} bytes");
        }
    }
}
