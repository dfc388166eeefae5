//! Running digests that can be cloned, so that two readings of one stream share their common start.

use openssl::hash::{self, MessageDigest};
use openssl::sha;

use crate::Digest;

/// A digest in progress.
#[derive(Clone)]
pub struct Hasher(State);

/// The SHA contexts live inline: they need no allocation and no look-up in a provider.
#[derive(Clone)]
enum State {
    /// `None` if OpenSSL refuses MD5. The result is then empty, and no signature verifies over it.
    Md5(Option<hash::Hasher>),
    Sha1(sha::Sha1),
    Sha224(sha::Sha224),
    Sha256(sha::Sha256),
    Sha384(sha::Sha384),
    Sha512(sha::Sha512),
}

impl Hasher {
    /// Starts on no bytes.
    pub fn new(digest: Digest) -> Self {
        Self(match digest {
            Digest::Md5 => State::Md5(hash::Hasher::new(MessageDigest::md5()).ok()),
            Digest::Sha1 => State::Sha1(sha::Sha1::new()),
            Digest::Sha224 => State::Sha224(sha::Sha224::new()),
            Digest::Sha256 => State::Sha256(sha::Sha256::new()),
            Digest::Sha384 => State::Sha384(sha::Sha384::new()),
            Digest::Sha512 => State::Sha512(sha::Sha512::new()),
        })
    }

    /// Which algorithm it runs.
    pub fn digest(&self) -> Digest {
        match self.0 {
            State::Md5(_) => Digest::Md5,
            State::Sha1(_) => Digest::Sha1,
            State::Sha224(_) => Digest::Sha224,
            State::Sha256(_) => Digest::Sha256,
            State::Sha384(_) => Digest::Sha384,
            State::Sha512(_) => Digest::Sha512,
        }
    }

    /// Adds bytes.
    pub fn update(&mut self, bytes: &[u8]) {
        match &mut self.0 {
            State::Md5(md5) => drop(md5.take_if(|md5| md5.update(bytes).is_err())),
            State::Sha1(sha) => sha.update(bytes),
            State::Sha224(sha) => sha.update(bytes),
            State::Sha256(sha) => sha.update(bytes),
            State::Sha384(sha) => sha.update(bytes),
            State::Sha512(sha) => sha.update(bytes),
        }
    }

    /// The digest of all the bytes.
    pub fn finish(self) -> Vec<u8> {
        match self.0 {
            State::Md5(md5) => {
                md5.and_then(|mut md5| md5.finish().ok()).map_or(Vec::new(), |md5| md5.to_vec())
            }
            State::Sha1(sha) => sha.finish().into(),
            State::Sha224(sha) => sha.finish().into(),
            State::Sha256(sha) => sha.finish().into(),
            State::Sha384(sha) => sha.finish().into(),
            State::Sha512(sha) => sha.finish().into(),
        }
    }
}

impl Digest {
    /// The digest of `bytes`.
    pub fn of(self, bytes: &[u8]) -> Vec<u8> {
        let mut hasher = Hasher::new(self);
        hasher.update(bytes);
        hasher.finish()
    }
}
