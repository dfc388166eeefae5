//! The `openssl cms` command opens what we write, and writes what we open, for each algorithm.

use std::fs;
use std::process::Command;

use consign_as2::*;
use consign_cms::{Cipher, Digest, KeyTransport, SignatureScheme};
use tempfile::TempDir;

use crate::support::*;

/// A directory with everyone's keys, in which the command runs.
struct OpenSsl(TempDir);

impl OpenSsl {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        for (name, identity) in
            [("rsa.pem", &SENDER), ("ec.pem", &EC_SENDER), ("receiver.pem", &RECEIVER)]
        {
            let key = identity.private_key().private_key_to_pem_pkcs8().unwrap();
            let certificate = identity.certificate().x509().to_pem().unwrap();
            fs::write(directory.path().join(name), [key, certificate].concat()).unwrap();
        }
        Self(directory)
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn cms(&self, arguments: &str, input: &[u8]) -> Vec<u8> {
        self.write("input", input);
        let mut command = Command::new("openssl");
        command
            .current_dir(&self.0)
            .args(["cms", "-in", "input"])
            .args(arguments.split_whitespace());
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }
}

/// The S/MIME headers that the command wrote become HTTP headers.
fn as_request(smime: &[u8]) -> Packed {
    let mut headers = Headers::parse(b"AS2-From: A\nAS2-To: B");
    headers.append(Headers::parse(smime));
    Packed { headers, body: smime[position(smime, b"\n\n") + 2..].to_vec() }
}

#[test]
#[ignore = "needs the openssl command"]
fn openssl_verifies_what_we_sign() {
    let openssl = OpenSsl::new();
    for digest in Digest::ALL.into_iter().filter(|digest| !digest.is_weak()) {
        for (identity, scheme) in [
            (&SENDER, SignatureScheme::Pkcs1),
            (&SENDER, SignatureScheme::Pss),
            (&EC_SENDER, SignatureScheme::Pkcs1),
        ] {
            let sign = Some(Signing { identity: (*identity).clone(), digest, scheme });
            let outbound = Outbound { sign, base64: true, ..Outbound::new("A", "B", ID, now()) };
            let (packed, _) = pack(&outbound, &order(ORDER)).unwrap();
            assert_eq!(openssl.cms("-verify -noverify", &entity_of(&packed)), signed_part(&packed));

            let (packed, _) = pack(&Outbound { base64: false, ..outbound }, &order(ORDER)).unwrap();
            openssl.write("content", signed_part(&packed));
            let signature = openssl.cms("-cmsout -outform DER", &entity_of(&packed));
            let verified =
                openssl.cms("-verify -noverify -binary -inform DER -content content", &signature);
            assert!(verified.ends_with(ORDER));
        }
    }
}

#[test]
#[ignore = "needs the openssl command"]
fn openssl_decrypts_what_we_encrypt() {
    let (openssl, large) = (OpenSsl::new(), random_bytes(400_000));
    for cipher in Cipher::ALL.into_iter().filter(|cipher| !cipher.is_weak()) {
        for (key_transport, content) in KeyTransport::ALL.into_iter().zip([&large, ORDER, ORDER]) {
            let encryption = Encryption {
                cipher,
                key_transport,
                ..Encryption::new(RECEIVER.certificate().clone())
            };
            let outbound =
                Outbound { encrypt: Some(encryption), ..Outbound::new("A", "B", ID, now()) };
            let (packed, _) = pack(&outbound, &order(content)).unwrap();
            let opened =
                openssl.cms("-decrypt -binary -inform DER -recip receiver.pem", &packed.body);
            assert!(opened.ends_with(content), "{cipher} {key_transport}");
        }
    }
}

#[test]
#[ignore = "needs the openssl command"]
fn we_verify_what_openssl_signs() {
    let (openssl, content) = (OpenSsl::new(), [&random_bytes(9000), ORDER].concat());
    let pss = "-keyopt rsa_padding_mode:pss";
    for (arguments, expected) in [
        ("rsa.pem -md sha1", "sha1, RSA"),
        ("rsa.pem -md sha224 -noattr", "sha224, RSA"),
        ("rsa.pem -md sha256 -keyid -nocerts", "sha256, RSA"),
        ("rsa.pem -md sha384", "sha384, RSA"),
        ("rsa.pem -md sha512 -signer receiver.pem", "sha512, RSA"),
        (&format!("rsa.pem -md sha256 {pss}"), "sha256, RSA-PSS"),
        (&format!("rsa.pem -md sha1 {pss} -keyopt rsa_pss_saltlen:20"), "sha1, RSA-PSS"),
        (
            &format!("rsa.pem -md sha512 {pss} -keyopt rsa_mgf1_md:sha1 -keyopt rsa_pss_saltlen:0"),
            "sha512, RSA-PSS",
        ),
        ("ec.pem -md sha256", "sha256, ECDSA"),
        ("ec.pem -md sha384", "sha384, ECDSA"),
    ] {
        // OpenSSL 3.0 cannot stream a signature that has key options.
        let streamed = (!arguments.contains("-keyopt")).then_some("-nodetach -stream");
        for framing in ["", "-nodetach"].into_iter().chain(streamed) {
            let smime = openssl.cms(
                &format!("-sign -binary {framing} -signer {arguments}"),
                &entity("a/b", &content),
            );
            let (unpacked, parts) = receive(&as_request(&smime), policy()).unwrap();
            assert!(parts[0].content == content, "{arguments} {framing}");
            assert!(
                unpacked.summary().starts_with(&format!("signed ({expected})")),
                "{}",
                unpacked.summary()
            );
        }
    }
}

#[test]
#[ignore = "needs the openssl command"]
fn we_decrypt_what_openssl_encrypts_with_default_and_explicit_oaep_parameters() {
    let (openssl, content) = (OpenSsl::new(), random_bytes(9000));
    let oaep = "-keyopt rsa_padding_mode:oaep";
    for (arguments, expected) in [
        ("-des3", "3des, pkcs1"),
        ("-aes-128-cbc -keyid", "aes128-cbc, pkcs1"),
        ("-aes-192-cbc -recip ec.pem", "aes192-cbc, pkcs1"),
        (&format!("-aes-256-cbc {oaep}"), "aes256-cbc, oaep"),
        (&format!("-aes-128-gcm {oaep} -keyopt rsa_oaep_md:sha256"), "aes128-gcm, oaep-sha256"),
        (
            &format!("-aes-192-gcm {oaep} -keyopt rsa_oaep_md:sha512 -keyopt rsa_mgf1_md:sha1"),
            "aes192-gcm, oaep",
        ),
        (&format!("-aes-256-gcm {oaep} -keyopt rsa_oaep_label:0102"), "aes256-gcm, oaep"),
    ] {
        for framing in ["", "-stream"] {
            let arguments =
                format!("-encrypt -binary -outform DER {framing} -recip receiver.pem {arguments}");
            let enveloped = openssl.cms(&arguments, &entity("a/b", &content));
            let (unpacked, parts) = receive(&message(ENVELOPED, enveloped), policy()).unwrap();
            assert!(parts[0].content == content, "{arguments}");
            assert!(
                unpacked.summary().starts_with(&format!("encrypted ({expected})")),
                "{}",
                unpacked.summary()
            );
        }
    }
}

#[test]
#[ignore = "needs the openssl command"]
fn rc2_and_md5_are_taken_only_where_allowed() {
    let openssl = OpenSsl::new();
    let legacy = "-provider legacy -provider default";
    for (arguments, reason) in [
        ("-sign -signer rsa.pem -md md5", Reason::InsufficientMessageSecurity),
        (&format!("{legacy} -encrypt -recip receiver.pem -rc2-40-cbc"), Reason::DecryptionFailed),
        (
            &format!("{legacy} -encrypt -recip receiver.pem -rc2-cbc -stream"),
            Reason::DecryptionFailed,
        ),
    ] {
        let packed =
            as_request(&openssl.cms(&format!("-binary {arguments}"), &entity("a/b", ORDER)));
        assert_refused(receive(&packed, policy()), reason, "allow_weak_algorithms");
        assert_eq!(
            receive(&packed, Policy { allow_weak: true, ..policy() }).unwrap().1[0].content,
            ORDER
        );
    }
}
