//! The segments that declare separators, and so must be read without knowing them.
//!
//! An ISA is read by counting elements, since many are not padded to the standard's 106 bytes. A
//! line end where the terminator is due may be that, or a wrap: what follows it decides.

use crate::segment::{Segment, Standard, Syntax, is_line_end};

const ISA_ELEMENTS: usize = 16;
const HEADER_BYTES_MAX: usize = 256;
const TAG_BYTES: usize = 3;

pub(crate) enum Step {
    More,
    /// The byte at hand is the first after the header.
    Ended,
    Broken,
}

/// What has been seen of a header, whose bytes are in the splitter's buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Header {
    separators: usize,
    /// Where the declared characters start, once that is reached.
    declared_at: Option<usize>,
    /// The line end that follows the last of them.
    line_end: Option<u8>,
}

impl Header {
    pub fn of_una() -> Header {
        Header { declared_at: Some(TAG_BYTES), ..Header::default() }
    }

    pub fn take(&mut self, byte: u8, bytes: &mut Vec<u8>) -> Step {
        if is_line_end(byte) {
            self.line_end = self.line_end.filter(|&end| end == b'\n').or(Some(byte));
            return Step::More;
        }
        if self.declared_at.is_some() && byte.is_ascii_alphanumeric() {
            return Step::Ended;
        }
        let is_no_separator = || byte.is_ascii_alphanumeric() || byte == b' ';
        if bytes.len() == HEADER_BYTES_MAX || bytes.len() == TAG_BYTES && is_no_separator() {
            return Step::Broken;
        }
        if !byte.is_ascii_whitespace() {
            self.line_end = None;
        }
        bytes.push(byte);
        if self.declared_at.is_none() && byte == bytes[TAG_BYTES] {
            self.separators += 1;
            self.declared_at = (self.separators == ISA_ELEMENTS).then_some(bytes.len());
        }
        Step::More
    }

    pub fn syntax(&self, bytes: &[u8]) -> Option<Syntax> {
        let declared = bytes.get(self.declared_at?..)?;
        if bytes.starts_with(b"UNA") {
            return self.edifact(declared);
        }
        let syntax = self.x12(bytes[TAG_BYTES], declared.trim_ascii())?;
        let isa = Segment { bytes, syntax: &syntax };
        let has_qualifiers = [1, 3, 5, 7].into_iter().all(|at| isa.value(at).len() <= 2);
        (has_qualifiers && syntax.terminator != syntax.element).then_some(syntax)
    }

    /// `declared` is the component separator and the terminator, of which either may be missing.
    fn x12(&self, element: u8, declared: &[u8]) -> Option<Syntax> {
        let first = str::from_utf8(declared).ok().and_then(|text| text.chars().next());
        let (first, second) = declared.split_at_checked(first.map_or(1, char::len_utf8))?;
        let terminator = match (second.trim_ascii(), self.line_end) {
            ([], Some(line_end)) => return Some(Syntax::x12(element, line_end, first)),
            ([], None) => first,
            (second, _) => second,
        };
        let character = str::from_utf8(terminator).ok().and_then(|text| text.chars().next());
        let (&last, before) = terminator[..character.map_or(1, char::len_utf8)].split_last()?;
        Some(Syntax::x12(element, last, before))
    }

    fn edifact(&self, declared: &[u8]) -> Option<Syntax> {
        let &[component, element, _decimal_mark, release, ref rest @ ..] = declared else {
            return None;
        };
        let terminator = match (rest, self.line_end) {
            (&[_repetition, terminator, ..], _) if terminator != b' ' => terminator,
            ([] | [b' ' | b'*', ..], line_end) => line_end?,
            // The blank that is reserved for the repetition separator has been left out.
            (&[terminator, ..], _) => terminator,
        };
        let release = Some(release).filter(|&byte| byte != b' ' && byte != terminator);
        let are_distinct = component != element && ![component, element].contains(&terminator);
        are_distinct.then(|| Syntax::edifact(component, element, release, terminator))
    }
}

/// The separators of a UNB without a UNA, from the byte after its tag.
pub(crate) fn implied(element: u8, previous: Option<Syntax>) -> Option<Syntax> {
    match element {
        b'+' => Some(Syntax::edifact(b':', b'+', Some(b'?'), b'\'')),
        0x1d => Some(Syntax::edifact(0x1f, 0x1d, None, 0x1c)),
        _ => previous.filter(|it| it.standard == Standard::Edifact && it.element == element),
    }
}

/// For a file that ends within an ISA or a UNA. Text that merely starts with the same letters,
/// such as a CSV file's heading, is not an interchange.
pub(crate) fn standard_of_cut(header: &[u8]) -> Option<Standard> {
    match header {
        [b'I', b'S', b'A', b'*', ..] | [b'I', b'S', b'A', _, b'0', b'0'..=b'9', ..] => {
            Some(Standard::X12)
        }
        [b'U', b'N', b'A', b':'] | [b'U', b'N', b'A', b':', b'+', ..] => Some(Standard::Edifact),
        _ => None,
    }
}
