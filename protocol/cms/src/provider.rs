//! OpenSSL's providers and algorithms, loaded once for the process.

use std::sync::OnceLock;

use openssl::cipher::{Cipher, CipherRef};
use openssl::md::{Md, MdRef};
use openssl::provider::Provider;

use crate::{Digest, Error, oid};

/// Loads OpenSSL's legacy provider beside the default one. RC2 and old PKCS#12 files need it.
///
/// This crate calls it whenever it needs to. Call it before reading key files with OpenSSL directly.
pub fn init() {
    static LEGACY: OnceLock<Option<Provider>> = OnceLock::new();
    // Without the provider only its algorithms fail, each where it is used and under its own name.
    LEGACY.get_or_init(|| Provider::try_load(None, "legacy", true).ok());
}

/// A content cipher as OpenSSL and CMS name it.
pub(crate) struct ContentCipher {
    pub(crate) cipher: crate::Cipher,
    pub(crate) oid: &'static [u8],
    /// RC2's parameters give its effective key size as a "version" (RFC 3370 §5.2).
    pub(crate) rc2_version: Option<u32>,
    name: &'static str,
    fetched: OnceLock<Option<Cipher>>,
}

pub(crate) static CONTENT_CIPHERS: [ContentCipher; 10] = {
    use crate::Cipher::*;
    [
        ContentCipher::new(Aes256Cbc, oid::AES256_CBC, None, "AES-256-CBC"),
        ContentCipher::new(Aes192Cbc, oid::AES192_CBC, None, "AES-192-CBC"),
        ContentCipher::new(Aes128Cbc, oid::AES128_CBC, None, "AES-128-CBC"),
        ContentCipher::new(Aes256Gcm, oid::AES256_GCM, None, "AES-256-GCM"),
        ContentCipher::new(Aes192Gcm, oid::AES192_GCM, None, "AES-192-GCM"),
        ContentCipher::new(Aes128Gcm, oid::AES128_GCM, None, "AES-128-GCM"),
        ContentCipher::new(TripleDes, oid::TRIPLE_DES_CBC, None, "DES-EDE3-CBC"),
        ContentCipher::new(Rc2, oid::RC2_CBC, Some(160), "RC2-40-CBC"),
        ContentCipher::new(Rc2, oid::RC2_CBC, Some(120), "RC2-64-CBC"),
        ContentCipher::new(Rc2, oid::RC2_CBC, Some(58), "RC2-CBC"),
    ]
};

impl ContentCipher {
    const fn new(
        cipher: crate::Cipher,
        oid: &'static [u8],
        rc2_version: Option<u32>,
        name: &'static str,
    ) -> Self {
        Self { cipher, oid, rc2_version, name, fetched: OnceLock::new() }
    }

    pub(crate) fn openssl(&self) -> Result<&CipherRef, Error> {
        let fetched = self.fetched.get_or_init(|| {
            init();
            Cipher::fetch(None, self.name, None).ok()
        });
        fetched.as_deref().ok_or(Error::Unavailable(self.name))
    }
}

impl Digest {
    pub(crate) fn openssl(self) -> Result<&'static MdRef, Error> {
        static FETCHED: [OnceLock<Option<Md>>; Digest::ALL.len()] =
            [const { OnceLock::new() }; Digest::ALL.len()];
        let fetched =
            FETCHED[self as usize].get_or_init(|| Md::fetch(None, self.name(), None).ok());
        fetched.as_deref().ok_or(Error::Unavailable(self.name()))
    }
}
