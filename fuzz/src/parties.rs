//! The keys and documents of the seeds. Keys are kept beside the corpus, so that a finding replays.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use consign_as2::{Part, Policy};
use consign_cms::{Certificate, Identity, KeyKind};
use jiff::Timestamp;
use openssl::pkey::PKey;

pub const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus");
pub const MESSAGE_ID: &str = "<1@sender.example>";
pub const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
pub const INFLATED_BYTES_MAX: u64 = 1 << 20;

pub static RSA: LazyLock<Identity> = LazyLock::new(|| identity("rsa", KeyKind::Rsa2048));
pub static EC: LazyLock<Identity> = LazyLock::new(|| identity("ec", KeyKind::Ec));

fn identity(name: &str, kind: KeyKind) -> Identity {
    let directory = Path::new(CORPUS).join("keys");
    let [certificate, key] = ["crt", "key"].map(|end| directory.join(format!("{name}.{end}")));
    if !key.exists() {
        let new = Identity::self_signed(name, NOW, 365, kind).unwrap();
        fs::create_dir_all(&directory).unwrap();
        fs::write(&certificate, new.certificate().der()).unwrap();
        fs::write(&key, new.private_key().private_key_to_der().unwrap()).unwrap();
    }
    let certificate = Certificate::from_der(&fs::read(certificate).unwrap()).unwrap();
    let key = PKey::private_key_from_der(&fs::read(key).unwrap()).unwrap();
    Identity::new(certificate, key).unwrap()
}

/// Requires nothing and allows everything, so that all code is within reach.
pub fn policy() -> Policy {
    Policy {
        identities: vec![RSA.clone()],
        certificates: vec![RSA.certificate().clone(), EC.certificate().clone()],
        allow_weak: true,
        inflated_bytes_max: INFLATED_BYTES_MAX,
        ..Policy::new(NOW)
    }
}

/// No seed signs other documents than these.
pub fn documents() -> Vec<Part> {
    vec![
        Part::new("application/edi-x12", "order.edi", &b"ISA*00*~\nGS*PO*~\r\nST*850*\xff\0~"[..]),
        Part::new("text/plain; charset=utf-8", "Größe.txt", "one line\r\n"),
    ]
}
