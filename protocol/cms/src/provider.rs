//! OpenSSL's providers, loaded once for the process.

use std::sync::OnceLock;

use openssl::provider::Provider;

/// Loads OpenSSL's legacy provider beside the default one. RC2 and old PKCS#12 files need it.
///
/// This crate calls it whenever it needs to. Call it before reading key files with OpenSSL directly.
pub fn init() {
    static LEGACY: OnceLock<Option<Provider>> = OnceLock::new();
    // Without the provider only its algorithms fail, each where it is used and under its own name.
    LEGACY.get_or_init(|| Provider::try_load(None, "legacy", true).ok());
}
