//! Whether the last interchange has its closing segment, which shows that a file is not cut short.

use crate::segment::{Segment, Standard};

/// The closing segment that an interchange still lacks.
struct Awaited {
    standard: Standard,
    /// The interchange's control number, which its closing segment repeats.
    number: String,
}

#[derive(Default)]
pub(crate) struct Tracker(Option<Awaited>);

fn closing_tag(standard: Standard) -> &'static str {
    match standard {
        Standard::X12 => "IEA",
        Standard::Edifact => "UNZ",
    }
}

impl Tracker {
    /// An interchange has begun, and its control number is yet to come.
    pub fn begin(&mut self, standard: Standard) {
        self.0 = Some(Awaited { standard, number: String::new() });
    }

    /// For what cannot be judged, such as an interchange whose header is unreadable.
    pub fn give_up(&mut self) {
        self.0 = None;
    }

    pub fn read(&mut self, segment: Segment<'_>) {
        let standard = segment.syntax.standard;
        let opened = |position| Some(Awaited { standard, number: segment.value(position).into() });
        match (standard, segment.bytes.first_chunk()) {
            (Standard::X12, Some(b"ISA")) => self.0 = opened(13),
            (Standard::Edifact, Some(b"UNB")) => self.0 = opened(5),
            (Standard::X12, Some(b"IEA")) | (Standard::Edifact, Some(b"UNZ")) => self.0 = None,
            _ => {}
        }
    }

    /// The tag of the segment that is missing. `rest` is a last segment without its terminator.
    /// Many whole files end so, and the control number then shows that nothing is cut off.
    pub fn missing(&self, rest: Option<Segment<'_>>) -> Option<&'static str> {
        let Awaited { standard, number } = self.0.as_ref()?;
        let tag = closing_tag(*standard);
        let is_closed = rest.is_some_and(|rest| {
            let end = rest.bytes.iter().rposition(u8::is_ascii_graphic).map_or(0, |at| at + 1);
            let rest = Segment { bytes: &rest.bytes[..end], ..rest };
            let repeated = rest.value(2);
            rest.tag() == tag.as_bytes()
                && !repeated.is_empty()
                && repeated.trim_start_matches('0') == number.trim_start_matches('0')
        });
        (!is_closed).then_some(tag)
    }
}

/// For a file that ends within its first segment. Text that merely starts with the same letters,
/// such as a CSV file's heading, is not an interchange.
pub(crate) fn missing_after_cut_header(header: &[u8]) -> Option<&'static str> {
    match header {
        [b'I', b'S', b'A', b'*', ..] | [b'I', b'S', b'A', _, b'0', b'0'..=b'9', ..] => Some("IEA"),
        [b'U', b'N', b'A', b':', ..] => Some("UNZ"),
        _ => None,
    }
}
