//! Packing and unpacking of AS2 messages and receipts (RFC 4130), with no I/O and no clock.
//!
//! Receiving: [`Request::new`] reads the headers, an [`Unpacker`] takes the body, and
//! [`build_receipt`] writes the answer. Sending: a [`Packer`] writes the request and gives the
//! [`ExpectedMic`], which [`Receipt::judge`] holds against the partner's receipt.

#![expect(clippy::result_large_err, reason = "a Failure is smaller than the Unpacked beside it")]

mod content_coding;
mod disposition;
mod forms;
mod limits;
mod media_type;
mod mic;
mod pack;
mod part;
mod receipt;
mod request;
mod trace;
mod unpack;

pub use consign_cms::{Encryption, Signing};
pub use consign_mime::{Headers, safe_file_name};
pub use content_coding::{CodingError, ContentCoding, ContentDecoder, inflated_bytes_allowed};
pub use disposition::{Answer, Disposition, DispositionKind, Reason};
pub use forms::{Rewriter, SignedForm};
pub use limits::*;
pub use mic::{ExpectedMic, Mic, MicCheck};
pub use pack::{Compression, Outbound, PackError, Packed, Packer, ReceiptWanted, pack};
pub use part::{Part, PartInfo, Sink};
pub use receipt::{
    Receipt, ReceiptError, ReceiptSignature, Verdict, build_receipt, is_receipt, may_be_receipt,
};
pub use request::{HeaderError, ReceiptRequest, Request, normalize_message_id};
pub use trace::{Trace, Tracer};
pub use unpack::{Failure, Layer, Policy, Signature, Unpacked, Unpacker, unpack};
