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

pub(crate) fn closing_tag(standard: Standard) -> &'static str {
    match standard {
        Standard::X12 => "IEA",
        Standard::Edifact => "UNZ",
    }
}

/// An IEA or a UNZ, and not a word that begins with those letters.
pub(crate) fn is_closing(segment: Segment<'_>) -> bool {
    let rest = segment.bytes.strip_prefix(closing_tag(segment.syntax.standard).as_bytes());
    rest.is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_alphanumeric))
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

    pub fn is_awaited(&self) -> bool {
        self.0.is_some()
    }

    pub fn read(&mut self, segment: Segment<'_>) {
        let standard = segment.syntax.standard;
        let opened = |position| Some(Awaited { standard, number: segment.value(position).into() });
        match (standard, segment.bytes.first_chunk()) {
            (Standard::X12, Some(b"ISA")) => self.0 = opened(13),
            (Standard::Edifact, Some(b"UNB")) => self.0 = opened(5),
            _ if is_closing(segment) => self.0 = None,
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
