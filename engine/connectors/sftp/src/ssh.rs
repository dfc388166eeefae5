//! What the SSH client and the server have in common.

use russh::cipher;
use russh::keys::{HashAlg, PublicKey};

/// How we introduce ourselves.
pub const SOFTWARE_ID: &str = "SSH-2.0-Consign";

/// The client's order decides. AES-GCM is the fastest, since processors have instructions for it.
pub const CIPHERS: &[cipher::Name] = &[
    cipher::AES_128_GCM,
    cipher::AES_256_GCM,
    cipher::CHACHA20_POLY1305,
    cipher::AES_256_CTR,
    cipher::AES_192_CTR,
    cipher::AES_128_CTR,
];

/// The fingerprint and the kind.
pub fn describe_key(key: &PublicKey) -> String {
    format!("{} ({})", key.fingerprint(HashAlg::Sha256), key.algorithm())
}
