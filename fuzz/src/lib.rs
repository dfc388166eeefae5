//! What the fuzz targets and the writer of their seeds share.

pub mod memory_disk;
pub mod parties;
pub mod sample_log;

use consign_as2::Headers;

/// The ISA and GS of an interchange from A to B.
pub const X12_HEADING: &str = "ISA*00*          *00*          *ZZ*A              *ZZ*B              \
    *260101*1200*U*00401*000000042*0*P*>~GS*PO*A*B*20260101*1200*42*X*004010~";

/// Reads an input as one byte that sets the size of the pieces to stream in, and the rest.
pub fn piece_size_and_rest(input: &[u8]) -> Option<(usize, &[u8])> {
    input.split_first().map(|(&size, rest)| (usize::from(size) + 1, rest))
}

/// Splits header lines from the body at the first empty line.
pub fn headers_and_body(input: &[u8]) -> (Headers, &[u8]) {
    match input.windows(4).position(|window| window == b"\r\n\r\n") {
        Some(end) => (Headers::parse(&input[..end + 2]), &input[end + 4..]),
        None => (Headers::parse(input), &[]),
    }
}
