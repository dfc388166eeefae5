//! Why a CMS structure cannot be read or written.

use openssl::error::ErrorStack;

use crate::{BER_DEPTH_MAX, FRAME_BYTES_MAX, SIGNERS_MAX};

/// The texts are for the operator. Some would make a decryption oracle if the sender saw them.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the CMS structure is malformed: {0}")]
    Malformed(&'static str),
    #[error("the CMS structure ends early, so it was cut short")]
    Truncated,
    #[error("the CMS structure nests deeper than the limit of {BER_DEPTH_MAX} levels")]
    TooDeep,
    #[error("the CMS structure's keys and certificates pass the limit of {FRAME_BYTES_MAX} bytes")]
    FrameTooLarge,
    #[error("the signature has more than the limit of {SIGNERS_MAX} signers")]
    TooManySigners,
    #[error("the {what} {name} is not supported")]
    Unsupported { what: &'static str, name: String },
    /// None of our keys is among the recipients, which are described.
    #[error("it is encrypted for {0}")]
    UnknownRecipient(String),
    #[error("the content does not decrypt: it was damaged, or encrypted with another public key")]
    Undecryptable,
    #[error("the compressed content is not a complete zlib stream")]
    NotZlib,
    #[error("the content inflates to more than the limit of {0} bytes")]
    InflatedTooLarge(u64),
    #[error("the content inflates more than the limit of {0} to 1")]
    InflatedTooFar(u64),
    #[error(
        "certificate {0} has no RSA key to encrypt for; ask the partner for an RSA certificate"
    )]
    CannotEncryptFor(String),
    #[error("{0} is too weak to send with; choose another algorithm")]
    InboundOnly(&'static str),
    #[error("this build of OpenSSL lacks {0}")]
    Unavailable(&'static str),
    #[error("OpenSSL failed: {0}")]
    OpenSsl(#[from] ErrorStack),
    #[error("zlib failed: {0}")]
    Deflate(#[from] std::io::Error),
}
