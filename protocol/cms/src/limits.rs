//! The bounds on what is read.

/// The deepest nesting of BER elements.
pub const BER_DEPTH_MAX: usize = 32;
/// The most that a structure may hold besides its content: recipients, certificates, signatures.
pub const FRAME_BYTES_MAX: usize = 256 * 1024;
/// The most signers of one signature.
pub const SIGNERS_MAX: usize = 8;
