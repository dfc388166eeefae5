//! The bounds on what a message may ask of us. docs/as2.md explains them to users.

pub use consign_cms::{BER_DEPTH_MAX, FRAME_BYTES_MAX, SIGNERS_MAX};
pub use consign_mime::HEADER_BYTES_MAX;

/// The longest AS2 name (RFC 4130 §6.2).
pub const NAME_CHARS_MAX: usize = 128;
/// The longest Message-ID (RFC 4130 §5.3.3).
pub const MESSAGE_ID_BYTES_MAX: usize = 998;
/// The most documents in one message.
pub const PARTS_MAX: usize = 1000;

/// The most that content may inflate by, past [`INFLATE_RATIO_FREE_BYTES`].
///
/// zlib reaches 1,032 at most, and passes this limit only on a run of at most four repeated bytes.
/// One EDI segment repeated without end stays under 700.
pub const INFLATE_RATIO_MAX: u64 = 900;
/// Content up to this size may inflate by any ratio.
pub const INFLATE_RATIO_FREE_BYTES: u64 = 128 << 20;

/// The most that one call of [`Unpacker::push`](crate::Unpacker::push) gives its sink as payload.
pub const PUSH_OUTPUT_MAX: usize = 1 << 20;
/// Signed content up to this size is kept until its signature says which digest to take.
pub const SIGNED_BUFFER_BYTES_MAX: usize = 256 << 10;
/// Above this payload size, only the MIC variants that known peers return are computed.
pub const ALL_MIC_VARIANTS_BYTES_MAX: u64 = 4 << 20;

/// The largest receipt.
pub const RECEIPT_BYTES_MAX: usize = 1 << 20;
/// How much of a body [`is_receipt`](crate::is_receipt) needs.
pub const RECEIPT_SNIFF_BYTES: usize = 8 << 10;
