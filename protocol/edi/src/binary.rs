//! The segments that announce binary data. It may hold any byte, so only its length shows its end.

use crate::segment::Segment;

/// Room for `BDS`, a filter's code and the 15 digits that X12 allows a length.
pub(crate) const X12_PREFIX_BYTES_MAX: usize = 32;

/// Which element of an X12 segment holds the length. The data is the element after it.
pub(crate) fn x12_length_position(tag: &[u8]) -> Option<usize> {
    match tag {
        b"BIN" => Some(1),
        b"BDS" => Some(2),
        _ => None,
    }
}

/// EDIFACT's binary data, which stands between segments.
#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub length: u64,
    /// The segments that are still to come before it.
    pub segments_before: u16,
}

impl Object {
    /// A UNO heads a package's object, and a USD encrypted data.
    pub fn announced_by(segment: Segment<'_>) -> Option<Object> {
        let (length, segments_before) = match segment.tag() {
            b"UNO" => (segment.component(4, 0), segment.component(4, 1).parse().unwrap_or(0)),
            b"USD" => (segment.value(1), 0),
            _ => return None,
        };
        Some(Object { length: length.parse().ok()?, segments_before })
    }
}
