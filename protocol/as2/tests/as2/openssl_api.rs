//! OpenSSL's own CMS and S/MIME code, which shares no framing with ours, as the other party.

use consign_as2::*;
use consign_cms::{Cipher, Digest, GcmWrapping, KeyTransport, SignatureScheme};
use openssl::cms::{CMSOptions, CmsContentInfo};
use openssl::nid::Nid;
use openssl::pkcs7::{Pkcs7, Pkcs7Flags};
use openssl::stack::Stack;
use openssl::symm;
use openssl::x509::store::X509StoreBuilder;

use crate::support::*;

fn verify_detached(mut signature: CmsContentInfo, content: &[u8]) {
    let options = CMSOptions::BINARY | CMSOptions::NO_SIGNER_CERT_VERIFY;
    signature.verify(None, None, Some(content), None, options).unwrap();
}

/// Reads a whole S/MIME entity as OpenSSL does, and gives what was signed.
fn verify_smime(packed: &Packed) -> Vec<u8> {
    let (signature, content) = Pkcs7::from_smime(&entity_of(packed)).unwrap();
    let (store, mut verified) = (X509StoreBuilder::new().unwrap().build(), Vec::new());
    let certificates = Stack::new().unwrap();
    signature
        .verify(
            &certificates,
            &store,
            content.as_deref(),
            Some(&mut verified),
            Pkcs7Flags::NOVERIFY,
        )
        .unwrap();
    verified
}

#[test]
fn openssl_verifies_each_of_our_signatures() {
    for digest in Digest::ALL.into_iter().filter(|digest| !digest.is_weak()) {
        for (identity, scheme) in [
            (&SENDER, SignatureScheme::Pkcs1),
            (&SENDER, SignatureScheme::Pss),
            (&EC_SENDER, SignatureScheme::Pkcs1),
        ] {
            let sign = Some(Signing { identity: (*identity).clone(), digest, scheme });
            let (packed, _) =
                pack(&Outbound { sign, ..Outbound::new("A", "B", ID, now()) }, &order(ORDER))
                    .unwrap();
            verify_detached(
                CmsContentInfo::smime_read_cms(&entity_of(&packed)).unwrap(),
                signed_part(&packed),
            );
            assert_eq!(document(&packed).content, ORDER);
        }
    }
}

#[test]
fn openssl_decrypts_each_of_our_envelopes_small_or_streamed() {
    let large = random_bytes(400_000);
    for cipher in Cipher::ALL.into_iter().filter(|cipher| !cipher.is_weak()) {
        for (key_transport, content) in KeyTransport::ALL.into_iter().zip([ORDER, &large, ORDER]) {
            let encryption = Encryption {
                cipher,
                key_transport,
                ..Encryption::new(RECEIVER.certificate().clone())
            };
            let outbound =
                Outbound { encrypt: Some(encryption), ..Outbound::new("A", "B", ID, now()) };
            let (packed, _) = pack(&outbound, &order(content)).unwrap();
            let enveloped = CmsContentInfo::from_der(&packed.body).unwrap();
            let opened = enveloped
                .decrypt(RECEIVER.private_key(), &RECEIVER.certificate().x509().to_owned());
            assert!(opened.unwrap().ends_with(content), "{cipher} {key_transport}");
            assert_eq!(
                receive(&packed, policy()).unwrap().0.layers,
                [Layer::Encrypted { cipher, key_transport }]
            );
        }
    }
}

#[test]
fn gcm_in_plain_enveloped_data_round_trips_small_or_streamed() {
    let recipient = Encryption::new(RECEIVER.certificate().clone());
    let encryption =
        Encryption { cipher: Cipher::Aes256Gcm, gcm_wrapping: GcmWrapping::Enveloped, ..recipient };
    let outbound = Outbound { encrypt: Some(encryption), ..Outbound::new("A", "B", ID, now()) };
    for content in [ORDER, &random_bytes(400_000)] {
        let (packed, _) = pack(&outbound, &order(content)).unwrap();
        assert_eq!(
            Pkcs7::from_der(&packed.body).unwrap().type_().unwrap().nid(),
            Nid::PKCS7_ENVELOPED
        );
        assert!(document(&packed).content == content);
    }
}

#[test]
fn small_structures_are_der_with_the_version_fields_of_rfc_5652() {
    let (enveloped, _) = pack(&outbound(false, true, Compression::None), &order(ORDER)).unwrap();
    let (signed, _) = pack(&outbound(true, false, Compression::None), &order(ORDER)).unwrap();
    let signature = receive(&signed, policy()).unwrap().0.signature.unwrap().to_detached();
    for (der, version) in [(enveloped.body, 0), (signature, 1)] {
        assert_eq!(CmsContentInfo::from_der(&der).unwrap().to_der().unwrap(), der);
        assert_eq!(der[23..26], [2, 1, version]);
        // The entry's version, then the name of its certificate's issuer.
        assert!(
            der.windows(7)
                .any(|bytes| matches!(*bytes, [2, 1, v, 0x30, _, 0x30, _] if v == version))
        );
    }
}

#[test]
fn openssls_smime_reader_verifies_our_base64_messages_and_our_receipts() {
    let (packed, _) =
        pack(&Outbound { base64: true, ..outbound(true, false, Compression::None) }, &order(ORDER))
            .unwrap();
    assert!(
        String::from_utf8(verify_smime(&packed))
            .unwrap()
            .contains(&openssl::base64::encode_block(ORDER))
    );

    let answer = receive(&packed, policy()).unwrap().0.answer();
    let signer = Some((&*RECEIVER, SignatureScheme::Pkcs1));
    let reply = build_receipt(&request_of(&packed), &answer, signer, "<r@b>", now()).unwrap();
    assert_eq!(verify_smime(&reply), signed_part(&reply));
}

#[test]
fn we_open_openssls_envelopes_and_rc2_only_where_allowed() {
    consign_cms::init();
    let part = entity("text/plain", ORDER);
    let by_nid = |nid| encrypted_with(symm::Cipher::from_nid(nid).unwrap(), &part);
    for nid in
        [Nid::DES_EDE3_CBC, Nid::AES_192_CBC, Nid::AES_256_CBC, Nid::AES_128_GCM, Nid::AES_256_GCM]
    {
        assert_eq!(document(&by_nid(nid)).content, ORDER);
    }
    for packed in [Nid::RC2_40_CBC, Nid::RC2_64_CBC, Nid::RC2_CBC].map(by_nid) {
        assert_refused(
            receive(&packed, policy()),
            Reason::DecryptionFailed,
            "allow_weak_algorithms",
        );
        assert_eq!(
            receive(&packed, Policy { allow_weak: true, ..policy() }).unwrap().1[0].content,
            ORDER
        );
    }
    assert_refused(
        receive(&by_nid(Nid::DES_CBC), policy()),
        Reason::DecryptionFailed,
        "des-cbc is not supported",
    );
}

#[test]
fn the_signed_bytes_and_the_signature_verify_apart_from_the_message() {
    #[derive(Default)]
    struct Evidence(Vec<u8>);
    impl Sink for Evidence {
        fn start_part(&mut self, _: PartInfo) {}
        fn payload(&mut self, _: &[u8]) {}
        fn signed_bytes(&mut self, bytes: &[u8]) {
            self.0.extend_from_slice(bytes);
        }
    }

    let part = entity("text/plain", b"a\r\nb");
    let lost_crs =
        multipart_signed(b"Content-Type: text/plain\n\na\nb", &detached_signature(&part), "\n");
    for packed in [
        pack(&outbound(true, true, Compression::AfterSigning), &order(ORDER)).unwrap().0,
        message("application/pkcs7-mime", cms_signature(&part, &SENDER, CMSOptions::empty())),
        message(SIGNED, lost_crs),
    ] {
        let (mut unpacker, mut evidence) =
            (Unpacker::new(&request_of(&packed), policy()), Evidence::default());
        assert_eq!(unpacker.push(&packed.body, &mut evidence), packed.body.len());
        let signature = unpacker.finish(&mut evidence).unwrap().signature.unwrap();
        let mut signed = Vec::new();
        Rewriter::new(signature.form).push(&evidence.0, |piece| signed.extend_from_slice(piece));
        verify_detached(CmsContentInfo::from_der(&signature.to_detached()).unwrap(), &signed);
    }
}
