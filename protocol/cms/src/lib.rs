//! Streaming CMS over OpenSSL's primitives.

mod algorithm;
mod certificate;
mod identity;
mod provider;

pub use algorithm::{Cipher, Digest, GcmWrapping, KeyTransport, SignatureScheme, UnknownAlgorithm};
pub use certificate::{Certificate, KeyError};
pub use identity::{Identity, KeyKind};
pub use provider::init;
