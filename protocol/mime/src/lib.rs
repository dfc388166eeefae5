//! Streaming MIME entities and multiparts.
//!
//! Every reader takes its input in pieces of any size, holds back a bounded number of bytes, and
//! gives the same result however the input was split.

mod base64;
mod comments;
mod file_name;
mod head;
mod headers;
mod multipart;
mod parameters;
mod quoted_printable;
mod transfer;
mod words;

pub use base64::Base64Encoder;
pub use comments::{mark_comments, without_comments};
pub use file_name::{attachment_disposition, safe_file_name};
pub use head::{HEADER_BYTES_MAX, Head, HeadReader};
pub use headers::Headers;
pub use multipart::{Event, Splitter};
pub use parameters::{Parameterized, quote, unquote};
pub use transfer::TransferDecoder;
pub use words::{decode_unlabelled, decode_words, encode_words};

/// Why an entity cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the headers of a MIME part are longer than the limit of {HEADER_BYTES_MAX} bytes")]
    HeadersTooLong,
    #[error("a multipart has no usable boundary parameter in its Content-Type")]
    NoBoundary,
    #[error("a multipart does not contain the boundary that its Content-Type names")]
    BoundaryNotFound,
    #[error("a multipart ends before its closing boundary, so it was cut short")]
    Truncated,
    #[error("content that is declared as base64 is not base64")]
    Base64,
    #[error("the Content-Transfer-Encoding {0:?} is not binary, base64 or quoted-printable")]
    UnknownEncoding(String),
}
