//! Streaming CMS (RFC 5652) over OpenSSL's primitives.
//!
//! This crate only frames: every cipher, digest and signature is OpenSSL's. A [`Reader`] separates
//! a structure's content, which is streamed, from its [`Frame`], which is small and kept. The
//! frame's [`Kind`] says whether a [`Decryptor`], an [`Inflater`] or [`SignedData`] comes next.
//! [`Encryptor`], [`Deflater`] and [`sign_detached`] go the other way.

mod algorithm;
mod ber;
mod certificate;
mod certificate_id;
mod certificate_names;
mod compress;
mod decrypt;
mod der;
mod encrypt;
mod error;
mod hash;
mod identity;
mod key_transport;
mod key_usage;
mod limits;
mod oid;
mod provider;
mod reader;
mod sign;
mod verify;
mod writer;

pub use algorithm::{Cipher, Digest, GcmWrapping, KeyTransport, SignatureScheme, UnknownAlgorithm};
pub use certificate::{Certificate, KeyError};
pub use compress::{Deflater, InflateLimits, Inflater};
pub use decrypt::Decryptor;
pub use encrypt::{Encryption, Encryptor};
pub use error::Error;
pub use hash::Hasher;
pub use identity::{Identity, KeyKind};
pub use limits::{BER_DEPTH_MAX, FRAME_BYTES_MAX, SIGNERS_MAX};
pub use provider::init;
pub use reader::{Event, Frame, Kind, Reader};
pub use sign::{Signing, sign_detached};
pub use verify::{Mismatch, SignedData, Signer};
