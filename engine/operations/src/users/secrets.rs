//! Making and checking passwords, tokens and session keys. Only hashes of them are ever stored.

use std::io;

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};

pub(crate) const PASSWORD_CHARS_MIN: usize = 10;
pub(crate) const PASSWORD_BYTES_MAX: usize = 1024;
/// 32 characters, none of which reads like another.
const ALPHABET: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";

fn random_text<const LENGTH: usize>() -> io::Result<String> {
    let mut bytes = [0; LENGTH];
    openssl::rand::rand_bytes(&mut bytes)?;
    Ok(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect())
}

/// 100 random bits.
pub(crate) fn new_password() -> io::Result<String> {
    random_text::<20>()
}

/// 200 random bits: too many to guess, so a quick hash is enough to store it.
pub(crate) fn new_key() -> io::Result<String> {
    random_text::<40>()
}

pub(crate) fn key_hash(key: &str) -> String {
    openssl::base64::encode_block(&openssl::sha::sha256(key.as_bytes()))
}

/// Blocks for tens of milliseconds, as does [`is_password`].
pub(crate) fn password_hash(password: &str) -> io::Result<String> {
    let hash = Argon2::default().hash_password(password.as_bytes());
    hash.map(|hash| hash.to_string()).map_err(|error| io::Error::other(error.to_string()))
}

/// Takes as long without a hash as with one, so the time does not tell which users exist.
pub(crate) fn is_password(password: &str, hash: Option<&str>) -> bool {
    match hash {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), hash).is_ok(),
        None => {
            std::hint::black_box(password_hash(password).ok());
            false
        }
    }
}
