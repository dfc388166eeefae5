//! What the fuzz targets and the writer of their seeds share.

pub mod memory_disk;
pub mod parties;
pub mod sample_log;

use consign_as2::Headers;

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
