//! Makes a station's key and puts it on disk.

use std::io;
use std::path::Path;

use consign_cms::{Identity, KeyError, KeyKind};
use jiff::Timestamp;

use crate::durable;

/// Five years: each change of certificate costs every partner some work.
pub const VALIDITY_DAYS_DEFAULT: u32 = 1826;
/// So that a partner whose clock is behind can use a new certificate at once.
const BACKDATING_SECONDS: i64 = 3600;

/// A new key with a self-signed certificate that is valid from now on.
pub fn generate(common_name: &str, days: u32, kind: KeyKind) -> Result<Identity, KeyError> {
    let start = Timestamp::from_second(Timestamp::now().as_second() - BACKDATING_SECONDS);
    Identity::self_signed(common_name, start.map_err(|_| KeyError::Validity)?, days, kind)
}

/// Writes both as PEM, the key for its owner's eyes only. If either file exists, nothing changes.
pub fn save(identity: &Identity, certificate: &Path, private_key: &Path) -> io::Result<()> {
    let certificate_pem = identity.certificate().x509().to_pem()?;
    let key_pem = identity.private_key().private_key_to_pem_pkcs8()?;
    durable::create(private_key, &key_pem, durable::OWNER_ONLY)?;
    durable::create(certificate, &certificate_pem, durable::WORLD_READABLE).inspect_err(|_| {
        // The first error is the one to report; a key left behind harms nothing.
        let _ = std::fs::remove_file(private_key);
    })
}
