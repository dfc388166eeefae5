//! Writes small DER elements.

use crate::ber::{INTEGER, OID, SEQUENCE, context};
use crate::{Digest, oid};

pub(crate) const NULL: &[u8] = &[0x05, 0x00];
/// A tag, the length of the length, and eight bytes of it.
const HEADER_BYTES_MAX: usize = 10;

pub(crate) fn write_header(tag: u8, length: usize, out: &mut Vec<u8>) {
    let digits = length.to_be_bytes();
    let digits = &digits[length.leading_zeros() as usize / 8..];
    match digits {
        [] => out.extend([tag, 0]),
        &[short @ 0..=0x7f] => out.extend([tag, short]),
        long => {
            out.extend([tag, 0x80 | long.len() as u8]);
            out.extend_from_slice(long);
        }
    }
}

/// The element whose content is `pieces` joined.
pub(crate) fn element(tag: u8, pieces: &[&[u8]]) -> Vec<u8> {
    let length = pieces.iter().map(|piece| piece.len()).sum();
    let mut out = Vec::with_capacity(HEADER_BYTES_MAX + length);
    write_header(tag, length, &mut out);
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
    out
}

/// `value` is below 128.
pub(crate) fn small_integer(value: u8) -> [u8; 3] {
    [INTEGER, 1, value]
}

pub(crate) fn object(oid: &[u8]) -> Vec<u8> {
    element(OID, &[oid])
}

pub(crate) fn algorithm(oid: &[u8], parameters: &[u8]) -> Vec<u8> {
    element(SEQUENCE, &[&object(oid), parameters])
}

pub(crate) fn content_info(content_type: &[u8], fields: &[&[u8]]) -> Vec<u8> {
    element(SEQUENCE, &[&object(content_type), &element(context(0), &[&element(SEQUENCE, fields)])])
}

/// The fields with which PSS and OAEP parameters start. DER leaves out the default, SHA-1.
pub(crate) fn rsa_digests(digest: Digest) -> Vec<u8> {
    if digest == Digest::Sha1 {
        return Vec::new();
    }
    let hash = algorithm(oid::of_digest(digest), NULL);
    [element(context(0), &[&hash]), element(context(1), &[&algorithm(oid::MGF1, &hash)])].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_take_the_shortest_form() {
        for (length, expected) in [
            (0, &[4, 0][..]),
            (127, &[4, 127]),
            (128, &[4, 0x81, 128]),
            (256, &[4, 0x82, 1, 0]),
            (65_536, &[4, 0x83, 1, 0, 0]),
        ] {
            let mut header = Vec::new();
            write_header(4, length, &mut header);
            assert_eq!(header, expected);
        }
    }
}
