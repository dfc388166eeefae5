//! Captures from other vendors' software, read from `${CONSIGN_SHARED:-../shared}/corpus`.

use std::fs;
use std::path::{Path, PathBuf};

use consign_as2::*;
use consign_cms::{Certificate, Identity};
use openssl::pkey::PKey;
use openssl::x509::X509;
use serde_json::Value;

use crate::support::*;

struct Case {
    directory: PathBuf,
    expected: Value,
    packed: Packed,
}

fn cases(kind: &str) -> Vec<Case> {
    let shared = std::env::var_os("CONSIGN_SHARED").unwrap_or("../shared".into());
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(shared).join("corpus");
    let entries =
        fs::read_dir(&corpus).unwrap_or_else(|error| panic!("{}: {error}", corpus.display()));
    let directories = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let cases: Vec<_> =
        directories.map(Case::read).filter(|case| case.expected["kind"] == kind).collect();
    assert!(!cases.is_empty());
    cases
}

impl Case {
    fn read(directory: PathBuf) -> Self {
        let expected =
            serde_json::from_slice(&fs::read(directory.join("case.json")).unwrap()).unwrap();
        let http = fs::read(directory.join("request.http")).unwrap();
        let body = http[position(&http, b"\r\n\r\n") + 4..].to_vec();
        Self { directory, expected, packed: Packed { headers: Headers::parse(&http), body } }
    }

    fn file(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.directory.join(name)).ok()
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.expected[field].as_str()
    }

    fn policy(&self) -> Policy {
        let certificate = |name| {
            Some(Certificate::from_x509(X509::from_pem(&self.file(name)?).unwrap()).unwrap())
        };
        let identity = self.file("receiver.key").map(|key| {
            Identity::new(
                certificate("receiver.crt").unwrap(),
                PKey::private_key_from_pem(&key).unwrap(),
            )
            .unwrap()
        });
        Policy {
            identities: identity.into_iter().collect(),
            certificates: certificate("sender.crt").into_iter().collect(),
            allow_expired: self.expected["cert_expired"] == true,
            allow_weak: self.expected["cms"]["cipher"]
                .as_str()
                .is_some_and(|name| name.starts_with("rc2")),
            ..Policy::new("2026-12-25T00:00:00Z".parse().unwrap())
        }
    }

    fn check_names(&self) {
        println!("{}", self.directory.display());
        let request = request_of(&self.packed);
        assert_eq!(
            (Some(&*request.from), Some(&*request.to)),
            (self.text("as2_from"), self.text("as2_to"))
        );
        assert_eq!(
            is_receipt(&self.packed.headers, &self.packed.body),
            self.expected["kind"] == "mdn"
        );
    }

    fn check_accepted(&self, outcome: Outcome) {
        let (unpacked, parts) = outcome.unwrap();
        let [part] = &parts[..] else { panic!("{} parts", parts.len()) };
        assert_eq!(Some(&part.content), self.file("payload").as_ref());
        assert_eq!(part.info.file_name.as_deref(), self.text("filename"));
        assert_eq!(Some(&*part.info.content_type), self.text("content_type"));
        let layers: Vec<_> = unpacked.layers.iter().map(|layer| layer.name()).collect();
        assert_eq!(Value::from(layers), self.expected["layers"]);
        assert_eq!(Some(unpacked.mic), self.text("mic").and_then(Mic::parse));
    }

    /// Every refused capture is encrypted, so the exact cause shows only in the history.
    fn check_refused(&self, outcome: Outcome) {
        let cause = match self.text("reason").unwrap() {
            "decryption-failed" => "cannot decrypt: it is encrypted for",
            "authentication-failed" => "which is not the partner's",
            "decompression-failed" => "cannot decompress",
            other => panic!("{other}"),
        };
        println!("  {}", assert_refused(outcome, Reason::DecryptionFailed, cause));
    }
}

#[test]
#[ignore = "needs the capture corpus"]
fn every_captured_message_gives_its_payload_and_mic_or_is_refused() {
    for case in cases("message") {
        case.check_names();
        for size in [usize::MAX, 1, 61] {
            let outcome =
                receive_in_pieces(&case.packed, case.packed.body.chunks(size), case.policy());
            if case.expected["expect"] == "accept" {
                case.check_accepted(outcome)
            } else {
                case.check_refused(outcome)
            }
        }
    }
}

#[test]
#[ignore = "needs the capture corpus"]
fn every_captured_receipt_parses_to_its_result() {
    for case in cases("mdn") {
        case.check_names();
        let receipt =
            Receipt::parse(&case.packed.headers, &case.packed.body, &case.policy()).unwrap();
        assert_eq!(
            Some(&*format!("{:?}", receipt.disposition.kind).to_lowercase()),
            case.text("expect")
        );
        assert!(case.text("disposition").unwrap().ends_with(&format!("; {}", receipt.disposition)));
        assert_eq!(receipt.original_message_id.as_deref(), case.text("original_message_id"));
        assert_eq!(receipt.mic.as_deref(), case.text("mic"));
        assert!(!receipt.text.is_empty());
        match receipt.signature {
            ReceiptSignature::Verified(_) => assert_eq!(case.expected["signed"], true),
            ReceiptSignature::Unsigned => assert_eq!(case.expected["signed"], false),
            ReceiptSignature::Failed(why) => panic!("{why}"),
        }
    }
}
