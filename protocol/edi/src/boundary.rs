//! Recognises the segments that decide where an interchange begins and ends, in the bytes ahead.

use crate::piece::Receiver;
use crate::segment::{Segment, Standard, Syntax, is_line_end};
use crate::{binary, edifact, start};

/// No header, with the start of the segment after it, comes near this.
const SIGHT_BYTES: usize = 1024;
/// A closing segment is read together with a header that may stand within sight of it.
pub(crate) const LOOKAHEAD_BYTES: usize = 2 * SIGHT_BYTES;
pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// An ISA, or a UNB with its UNA.
pub(crate) struct Opening {
    pub syntax: Syntax,
    pub receiver: Receiver,
    control_number: String,
    /// In bytes, with a byte order mark before it.
    pub length: usize,
}

/// As much as a decision may depend on, so that it is the same wherever the input was cut.
pub(crate) fn within_sight(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(LOOKAHEAD_BYTES)]
}

/// Blanks, line ends, and the control characters that fill a record or mark the end of a file.
pub(crate) fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

/// Without line ends, and with its tag in upper case.
pub(crate) fn unwrapped_segment(bytes: &[u8]) -> Vec<u8> {
    let mut segment: Vec<u8> = start::unwrapped(bytes).collect();
    segment.iter_mut().take(3).for_each(u8::make_ascii_uppercase);
    segment
}

/// The tag of a segment that has elements, in upper case, and whether it was written so.
pub(crate) fn tag_of(bytes: &[u8], syntax: &Syntax) -> Option<([u8; 3], bool)> {
    let (written, rest) = start::split_tag(bytes)?;
    let tag = written.map(|byte| byte.to_ascii_uppercase());
    (start::unwrapped(rest).next() == Some(syntax.element)).then_some((tag, tag == written))
}

/// The first header that begins within the first `count` bytes.
pub(crate) fn find_opening(bytes: &[u8], count: usize) -> Option<(usize, Opening)> {
    let may_begin = |at: &usize| matches!(bytes[*at], b'I' | b'i' | b'U' | b'u' | 0xef);
    (0..count).filter(may_begin).find_map(|at| Some((at, opening(&bytes[at..])?)))
}

fn opening(marked: &[u8]) -> Option<Opening> {
    let marked = &marked[..marked.len().min(SIGHT_BYTES)];
    let bytes = marked.strip_prefix(BYTE_ORDER_MARK).unwrap_or(marked);
    if !start::may_begin_header(bytes) {
        return None;
    }
    let mut syntax = start::recognise(bytes).ok()?;
    let (mut tag, after_tag) = start::split_tag(bytes)?;
    tag.make_ascii_uppercase();
    let after_declaration = || start::read_header(tag, after_tag).ok().map(|(_, rest)| rest);
    let (segment, rest) = match &tag {
        b"ISA" => bytes.split_at(bytes.len() - after_declaration()?.len()),
        _ => {
            let unb = if &tag == b"UNA" { after_declaration()? } else { bytes };
            let end = syntax.find_terminator(unb, &mut false)?;
            (&unb[..end], &unb[end + 1..])
        }
    };
    let segment = unwrapped_segment(segment);
    let (qualifier, id, number) = match syntax.standard {
        Standard::X12 => ((7, 0), (8, 0), 13),
        // A UNA may be followed by bare messages, which have no receiver.
        Standard::Edifact if !segment.starts_with(b"UNB") => return None,
        Standard::Edifact => {
            syntax.encoding = edifact::encoding(Segment { bytes: &segment, syntax: &syntax });
            ((3, 1), (3, 0), 5)
        }
    };
    let header = Segment { bytes: &segment, syntax: &syntax };
    let text = |(position, component)| header.component(position, component).into_owned();
    let receiver = Receiver { qualifier: text(qualifier), id: text(id) };
    let control_number = text((number, 0));
    Some(Opening { syntax, receiver, control_number, length: marked.len() - rest.len() })
}

/// The length of the closing segment that `bytes` start with, and whether it is that of `opening`.
///
/// Many files lack their last terminator, and are then joined to others. Such a segment ends at a
/// line end, at the next header or with the file, if its control number is complete there.
pub(crate) fn closing_length(bytes: &[u8], opening: &Opening) -> Option<(usize, bool)> {
    let (syntax, is_last) = (&opening.syntax, bytes.len() < SIGHT_BYTES);
    let near = &bytes[..bytes.len().min(SIGHT_BYTES)];
    let terminator = syntax.find_terminator(near, &mut false);
    let header = find_opening(bytes, terminator.unwrap_or(near.len())).map(|(at, _)| at);
    let terminator = terminator.filter(|_| header.is_none());
    let is_own = |end: usize| {
        let segment = unwrapped_segment(&bytes[..end]);
        let segment = segment.strip_suffix(&syntax.before_terminator[..]).unwrap_or(&segment);
        let end = segment.iter().rposition(|&byte| !is_blank(byte)).map_or(0, |at| at + 1);
        let number = Segment { bytes: &segment[..end], syntax }.value(2);
        let own = opening.control_number.trim_start_matches('0');
        number.is_empty() == opening.control_number.is_empty()
            && number.trim_start_matches('0').eq_ignore_ascii_case(own)
    };
    if let Some(end) = terminator.filter(|&end| is_own(end)) {
        return Some((end + 1, true));
    }
    let line_ends =
        (0..header.or(terminator).unwrap_or(near.len())).filter(|&at| is_line_end(bytes[at]));
    let file_end = (is_last && terminator.is_none()).then_some(bytes.len());
    // One wrap may stand within the segment.
    match line_ends.take(4).chain(header.or(file_end)).find(|&end| is_own(end)) {
        Some(end) => Some((end, true)),
        None => terminator.map(|end| (end + 1, false)),
    }
}

/// For a BIN or a BDS: how many bytes come before its data, and the length that it states.
pub(crate) fn binary_prefix(bytes: &[u8], syntax: &Syntax) -> Option<(usize, u64)> {
    let near = &bytes[..bytes.len().min(binary::X12_PREFIX_BYTES_MAX)];
    let near = &near[..syntax.find_terminator(near, &mut false).unwrap_or(near.len())];
    let position = binary::x12_length_position(&tag_of(near, syntax)?.0)?;
    let end = memchr::memchr_iter(syntax.element, near).nth(position)?;
    let length =
        Segment { bytes: &unwrapped_segment(&near[..end]), syntax }.value(position).parse();
    Some((end + 1, length.ok()?))
}

/// Whether text outside any interchange is what is left of one.
pub(crate) fn has_envelope_segment(text: &[u8]) -> bool {
    const TAGS: [&str; 13] =
        ["ISA", "IEA", "GS", "GE", "ST", "SE", "UNA", "UNB", "UNZ", "UNG", "UNE", "UNH", "UNT"];
    let is_envelope = |record: &[u8]| {
        let record = record.trim_ascii_start();
        let tag_length = record.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let (tag, rest) = record.split_at(tag_length);
        // Two letters begin many a vendor's line, so they need one of the usual separators.
        let is_separator = |byte: &u8| match tag_length {
            2 => matches!(byte, b'*' | b'|' | b'^' | 0x1d),
            _ => *byte != b' ',
        };
        TAGS.iter().any(|known| tag.eq_ignore_ascii_case(known.as_bytes()))
            && rest.first().is_some_and(is_separator)
    };
    text.split(|byte| matches!(byte, b'~' | b'\'' | b'\r' | b'\n' | 0x1c)).any(is_envelope)
}
