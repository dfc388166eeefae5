//! Encrypts control records, which hold keys, passwords and their hashes, with the cluster's secret.

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::symm::{self, decrypt_aead, encrypt_aead};

use crate::error::DatabaseError;

/// Makes guessing a weak secret from a stolen dump slow.
const ITERATIONS: usize = 200_000;
const NONCE_BYTES: usize = 12;
const TAG_BYTES: usize = 16;

/// AES-256-GCM. A value is its nonce, its tag and its ciphertext.
pub(crate) struct Cipher([u8; 32]);

fn failed(error: ErrorStack) -> DatabaseError {
    DatabaseError::Refused(format!("OpenSSL cannot encrypt: {error}"))
}

pub(crate) fn random<const BYTES: usize>() -> Result<[u8; BYTES], DatabaseError> {
    let mut bytes = [0; BYTES];
    openssl::rand::rand_bytes(&mut bytes).map_err(failed)?;
    Ok(bytes)
}

impl Cipher {
    pub fn new(secret: &str, salt: &[u8]) -> Result<Cipher, DatabaseError> {
        let (mut key, digest) = ([0; 32], MessageDigest::sha256());
        openssl::pkcs5::pbkdf2_hmac(secret.as_bytes(), salt, ITERATIONS, digest, &mut key)
            .map_err(failed)?;
        Ok(Cipher(key))
    }

    /// `place` is where the value is stored, so that it cannot be passed off as another.
    pub fn encrypt(&self, place: &str, clear: &[u8]) -> Result<Vec<u8>, DatabaseError> {
        let (nonce, mut tag) = (random::<NONCE_BYTES>()?, [0; TAG_BYTES]);
        let cipher = symm::Cipher::aes_256_gcm();
        let hidden = encrypt_aead(cipher, &self.0, Some(&nonce), place.as_bytes(), clear, &mut tag);
        let hidden = hidden.map_err(failed)?;
        Ok([&nonce[..], &tag, &hidden].concat())
    }

    pub fn decrypt(&self, place: &str, value: &[u8]) -> Result<Vec<u8>, DatabaseError> {
        let open = || {
            let (nonce, rest) = value.split_at_checked(NONCE_BYTES)?;
            let (tag, hidden) = rest.split_at_checked(TAG_BYTES)?;
            let cipher = symm::Cipher::aes_256_gcm();
            decrypt_aead(cipher, &self.0, Some(nonce), place.as_bytes(), hidden, tag).ok()
        };
        open().ok_or_else(|| DatabaseError::Damaged(format!("the record {place}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_with_its_secret_in_its_place_and_unaltered() {
        let cipher = Cipher::new("a secret", b"salt").unwrap();
        let value = cipher.encrypt("accounts/", b"a password").unwrap();
        assert!(!value.windows(8).any(|it| it == b"password"));
        assert_eq!(cipher.decrypt("accounts/", &value).unwrap(), b"a password");
        assert!(cipher.decrypt("switches/", &value).is_err());
        assert!(cipher.decrypt("accounts/", &value[..value.len() - 1]).is_err());
        assert!(cipher.decrypt("accounts/", &value[..5]).is_err());
        assert!(Cipher::new("another", b"salt").unwrap().decrypt("accounts/", &value).is_err());
    }
}
