//! What holds for every mix of layers and any input. All of it is seeded.

use consign_as2::*;
use consign_cms::{Cipher, GcmWrapping, SignatureScheme};

use crate::support::*;

fn comparable(outcome: Outcome) -> Result<(String, String, Vec<Part>), Failure> {
    outcome.map(|(unpacked, parts)| (unpacked.mic.to_string(), unpacked.summary(), parts))
}

fn attachments() -> Vec<Part> {
    vec![
        Part::new("application/edi-x12", "order.edi", ORDER),
        Part::new("text/plain; charset=utf-8", "leer ü.txt", ""),
        Part::new("application/pkcs7-mime", "invoice.p7m", random_bytes(70)),
    ]
}

#[test]
fn every_layer_mix_round_trips_with_a_matching_mic() {
    let large = random_bytes(SIGNED_BUFFER_BYTES_MAX + 70_001);
    for outbound in every_mix() {
        for parts in [order(ORDER), order(b""), order(b"\r\n\r\n"), order(&large), attachments()] {
            let (packed, expected) = pack(&outbound, &parts).unwrap();
            assert!(!is_receipt(&packed.headers, &packed.body));
            let (unpacked, received) = receive(&packed, policy()).unwrap();
            assert!(received == parts, "{outbound:?}");
            assert_eq!(unpacked.signature.is_some(), outbound.sign.is_some());
            assert_eq!(unpacked.recipient.is_some(), outbound.encrypt.is_some());
            assert_eq!(
                unpacked.layers.contains(&Layer::Compressed),
                outbound.compress != Compression::None
            );

            let signer = Some((&*RECEIVER, SignatureScheme::Pkcs1));
            let reply =
                build_receipt(&request_of(&packed), &unpacked.answer(), signer, "<r@b>", now())
                    .unwrap();
            let receipt = Receipt::parse(&reply.headers, &reply.body, &receipt_policy()).unwrap();
            let expected = ExpectedMic::from_bytes(&expected.to_bytes()).unwrap();
            assert_eq!(expected.check(receipt.mic.as_deref()), MicCheck::Exact, "{outbound:?}");
            assert!(
                receipt.answers(ID)
                    && matches!(receipt.judge(&expected, true), Verdict::Confirmed(_))
            );
        }
    }
}

/// Our own messages, and some in forms that only others write.
fn samples() -> Vec<Packed> {
    let mut mixes = every_mix();
    for gcm_wrapping in GcmWrapping::ALL {
        let recipient = RECEIVER.certificate().clone();
        let encryption =
            Encryption { cipher: Cipher::Aes128Gcm, gcm_wrapping, ..Encryption::new(recipient) };
        mixes.push(Outbound {
            encrypt: Some(encryption),
            ..outbound(false, true, Compression::None)
        });
    }
    let parts = |index| if index % 5 == 1 { attachments() } else { order(ORDER) };
    let ours = mixes.iter().enumerate().map(|(index, mix)| pack(mix, &parts(index)).unwrap().0);

    let part =
        entity("text/plain\r\nContent-Transfer-Encoding: quoted-printable", b"a=3D=\r\nb \r\n\r");
    let opaque = cms_signature(&part, &SENDER, openssl::cms::CMSOptions::empty());
    let theirs = [
        message(SIGNED, multipart_signed(&part, &detached_signature(&part), "\n")),
        message("application/x-pkcs7-mime", openssl::base64::encode_block(&opaque)),
        encrypted(b"UNA:+.? '\r\nUNB+UNOA:1'"),
    ];
    ours.chain(theirs).collect()
}

#[test]
fn splitting_the_input_at_any_byte_changes_no_result() {
    for packed in samples() {
        let whole = comparable(receive(&packed, policy()));
        assert!(whole.is_ok(), "{whole:?}");
        for size in [1, 2, 3, 7, 64] {
            assert_eq!(
                comparable(receive_in_pieces(&packed, packed.body.chunks(size), policy())),
                whole
            );
        }
        // Each cut of an encrypted message costs an RSA operation, so those are sampled.
        let is_encrypted =
            whole.as_ref().is_ok_and(|(_, summary, _)| summary.starts_with("encrypted"));
        for cut in (0..=packed.body.len()).step_by(if is_encrypted { 37 } else { 1 }) {
            let pieces = [&packed.body[..cut], &packed.body[cut..]];
            assert_eq!(
                comparable(receive_in_pieces(&packed, pieces, policy())),
                whole,
                "cut at {cut}"
            );
        }
    }
}

#[test]
fn splitting_the_documents_changes_no_mic() {
    let content = random_bytes(500);
    // The compressor's output may depend on its input's pieces, and with it the signed bytes.
    for outbound in every_mix().iter().filter(|mix| mix.compress != Compression::BeforeSigning) {
        let (_, whole) = pack(outbound, &order(&content)).unwrap();
        for size in [1, 56, 58] {
            let mut packer = Packer::new(outbound, &[order(b"").remove(0).info]).unwrap();
            let mut packed = Packed { headers: packer.headers().clone(), body: Vec::new() };
            content.chunks(size).for_each(|piece| packer.push(piece, &mut packed.body).unwrap());
            assert_eq!(packer.finish(&mut packed.body).unwrap().exact(), whole.exact());
            assert_eq!(document(&packed).content, content);
        }
    }
}

fn mutate(body: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..body.len());
    let end = body.len().min(at + random.usize(1..40));
    match random.u8(..5) {
        0 => body[at] ^= 1 << random.u8(..8),
        1 => body[at] = random.choice([0, 0x80, 0x84, 0xff, b'\n', b'=', 0x30]).unwrap(),
        2 => body.truncate(at),
        3 => drop(body.drain(at..end)),
        _ => drop(body.splice(at..at, body[at..end].to_vec())),
    }
}

#[test]
fn a_mutated_message_never_panics_and_never_passes_as_other_signed_content() {
    let mut random = fastrand::Rng::with_seed(4130);
    for original in samples() {
        let (unpacked, parts) = receive(&original, policy()).unwrap();
        let policy = Policy { require_signature: unpacked.signature.is_some(), ..policy() };
        for _ in 0..80 {
            let mut packed = original.clone();
            mutate(&mut packed.body, &mut random);
            let whole = receive(&packed, policy.clone());
            let pieces =
                receive_in_pieces(&packed, packed.body.chunks(random.usize(1..50)), policy.clone());
            assert_eq!(whole.is_ok(), pieces.is_ok(), "{}", packed.body.escape_ascii());
            if let (Ok((accepted, received)), true) = (whole, policy.require_signature) {
                assert_eq!(accepted.mic, unpacked.mic);
                assert!(accepted.signature.unwrap().form != SignedForm::Exact || received == parts);
            }
        }
    }
}

#[test]
fn a_mutated_receipt_never_panics_and_never_verifies_with_other_words() {
    let (packed, expected) =
        pack(&outbound(true, false, Compression::None), &order(ORDER)).unwrap();
    let answer = Answer::error(Reason::AuthenticationFailed, "no");
    let signer = Some((&*RECEIVER, SignatureScheme::Pss));
    let original = build_receipt(&request_of(&packed), &answer, signer, "<r@b>", now()).unwrap();
    let mut random = fastrand::Rng::with_seed(8098);
    for _ in 0..1500 {
        let (mut block, mut body) = (original.headers.to_bytes(), original.body.clone());
        mutate(if random.u8(..4) == 0 { &mut block } else { &mut body }, &mut random);
        let headers = Headers::parse(&block);
        let _ = (is_receipt(&headers, &body), Request::new(headers.clone()));
        if let Ok(receipt) = Receipt::parse(&headers, &body, &receipt_policy()) {
            let verdict = receipt.judge(&expected, true);
            assert!(
                matches!(verdict, Verdict::Untrusted(_))
                    || receipt.disposition == answer.disposition
            );
        }
    }
}
