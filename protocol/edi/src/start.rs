//! Finds the first interchange of a document, behind whatever a vendor's software put before it.
//!
//! A file that opens with ISA, UNA or UNB is taken at its word. Anywhere else, and in lower case,
//! those letters may be a mere mention. There it takes a whole header, followed by a segment that
//! belongs after it, in a place where a record can begin.

use crate::header::{self, Header, Step};
use crate::markup;
use crate::segment::{Standard, Syntax, is_line_end};

/// The most that may stand before the first interchange.
const LEADING_BYTES_MAX: usize = 4096;
/// As much as [`find`] looks at. It leaves room for a header that begins as late as it may.
pub(crate) const HEAD_BYTES: usize = LEADING_BYTES_MAX + 1024;
/// As much as [`is_usual`] looks at.
pub(crate) const USUAL_BYTES: usize = 7;

#[derive(Clone, Copy)]
pub(crate) enum Start {
    At(usize),
    /// The document ends within what looks like its first header.
    CutShort(Standard),
    NotEdi,
}

/// Why some bytes are not recognised as the start of an interchange.
pub(crate) enum Doubt {
    Mismatch,
    CutShort(Standard),
}

/// Nearly all EDI begins so, and then nothing has to be searched.
pub(crate) fn is_usual(head: &[u8]) -> bool {
    [&b"ISA*0"[..], b"UNA:+", b"UNB+UNO"].iter().any(|usual| head.starts_with(usual))
}

/// `head` is the first [`HEAD_BYTES`] of a document, or all of a shorter one.
pub(crate) fn find(head: &[u8]) -> Start {
    let Some(first) = head.iter().position(u8::is_ascii_graphic) else { return Start::NotEdi };
    if first > LEADING_BYTES_MAX || markup::is_markup(&head[first..]) {
        return Start::NotEdi;
    }
    if has_readable_header(&head[first..]) {
        return Start::At(first);
    }
    let mut fallback = Start::NotEdi;
    let searched = &head[..head.len().min(LEADING_BYTES_MAX + 1)];
    for at in first..text_end(searched, first).min(searched.len()) {
        if !may_begin_header(&head[at..]) {
            continue;
        }
        match recognise(&head[at..]) {
            Ok(syntax) if begins_record(&head[..at], syntax.terminator) => return Start::At(at),
            // The text quotes an interchange, so a later header is part of the quotation.
            Ok(_) => return Start::NotEdi,
            Err(Doubt::CutShort(standard))
                if head.len() < HEAD_BYTES && begins_record(&head[..at], b'\n') =>
            {
                fallback = Start::CutShort(standard);
            }
            Err(_) => {}
        }
    }
    match fallback {
        // The splitter judges a first header that is damaged or cut short.
        Start::NotEdi if head[first..].starts_with(b"ISA*") => Start::At(first),
        _ => fallback,
    }
}

/// A short cut past most of a text. The second letter may be behind a wrap.
pub(crate) fn may_begin_header(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [b'I' | b'i', b'S' | b's' | b'\r' | b'\n', ..]
            | [b'U' | b'u', b'N' | b'n' | b'\r' | b'\n', ..]
    )
}

/// Zero bytes may fill up a record. With more text behind them on their line they show an archive
/// or the like, which may hold EDI without being EDI. Only that text itself can then be a header.
fn text_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(zero) = memchr::memchr(0, &bytes[at..]) {
        at += zero;
        at += bytes[at..].iter().take_while(|byte| matches!(byte, 0 | b' ')).count();
        if !bytes.get(at).is_some_and(|&byte| is_line_end(byte)) {
            return at + 1;
        }
    }
    bytes.len()
}

fn has_readable_header(bytes: &[u8]) -> bool {
    match split_tag(bytes) {
        Some((tag, rest)) if matches!(&tag, b"ISA" | b"UNA") => read_header(tag, rest).is_ok(),
        Some((tag, rest)) if &tag == b"UNB" => implied_syntax(rest).is_some(),
        _ => false,
    }
}

/// Whether what follows `before` stands by itself, and is not part of a sentence or a table's row.
fn begins_record(before: &[u8], terminator: u8) -> bool {
    let gap_start = before.iter().rposition(u8::is_ascii_graphic).map_or(0, |at| at + 1);
    let (text, gap) = before.split_at(gap_start);
    let is_new_line = gap.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t');
    // Records of a fixed length have no line ends, and are filled up with blanks.
    if is_new_line || gap.ends_with(b"   ") {
        return true;
    }
    match text {
        [] => true,
        // A vendor's segment may end in anything, such as a blank or an empty `name=`.
        [_, _, _, b'+' | b'*', .., b'\''] => true,
        // An apostrophe that opens a quotation ends no segment.
        [b'\''] | [.., b' ' | b'\t' | b'\n' | b'=' | b'(' | b'[' | b',' | b';', b'\''] => false,
        [.., last] if [b'\'', b'~', terminator].contains(last) => true,
        [.., last] => gap.is_empty() && (last.is_ascii_uppercase() || last.is_ascii_digit()),
    }
}

pub(crate) fn recognise(bytes: &[u8]) -> Result<Syntax, Doubt> {
    let (mut tag, rest) = split_tag(bytes).ok_or(Doubt::Mismatch)?;
    tag.make_ascii_uppercase();
    match &tag {
        b"ISA" => {
            let (syntax, rest) = read_header(tag, rest)?;
            expect_segment(rest, &["GS", "TA1", "ISB", "ISE", "IEA"], &syntax)?;
            Ok(syntax)
        }
        b"UNA" => {
            let (syntax, rest) = read_header(tag, rest)?;
            expect_segment(rest, &["UNB", "UNH"], &syntax)?;
            match split_tag(rest) {
                Some((tag, rest)) if tag.eq_ignore_ascii_case(b"UNB") => {
                    recognise_unb(rest, syntax)
                }
                _ => Ok(syntax),
            }
        }
        b"UNB" => recognise_unb(rest, implied_syntax(rest).ok_or(Doubt::Mismatch)?),
        _ => Err(Doubt::Mismatch),
    }
}

/// `rest` follows the tag. It opens with a syntax identifier, such as `+UNOC`.
fn recognise_unb(rest: &[u8], syntax: Syntax) -> Result<Syntax, Doubt> {
    if !unwrapped(rest).skip(1).take(4).all(|byte| byte.is_ascii_alphabetic()) {
        return Err(Doubt::Mismatch);
    }
    let end = syntax.find_terminator(rest, &mut false);
    let end = end.ok_or_else(|| ended_within(rest, Standard::Edifact))?;
    expect_segment(&rest[end + 1..], &["UNH", "UNG", "UNO", "USH", "UNZ"], &syntax)?;
    Ok(syntax)
}

/// Reads an ISA or a UNA, and returns what follows it.
pub(crate) fn read_header(tag: [u8; 3], rest: &[u8]) -> Result<(Syntax, &[u8]), Doubt> {
    let mut header = if &tag == b"UNA" { Header::of_una() } else { Header::default() };
    let mut bytes = tag.to_vec();
    for (at, &byte) in rest.iter().enumerate() {
        match header.take(byte, &mut bytes) {
            Step::More => {}
            Step::Ended => return Ok((header.syntax(&bytes).ok_or(Doubt::Mismatch)?, &rest[at..])),
            Step::Broken => return Err(Doubt::Mismatch),
        }
    }
    match (header.syntax(&bytes), header::standard_of_cut(&bytes)) {
        (Some(syntax), _) => Ok((syntax, &[])),
        (None, Some(standard)) => Err(ended_within(rest, standard)),
        (None, None) => Err(Doubt::Mismatch),
    }
}

/// A document that ends with half a header and a line end is a text that mentions one.
fn ended_within(header: &[u8], standard: Standard) -> Doubt {
    match header.last() {
        Some(&byte) if is_line_end(byte) => Doubt::Mismatch,
        _ => Doubt::CutShort(standard),
    }
}

fn expect_segment(bytes: &[u8], tags: &[&str], syntax: &Syntax) -> Result<(), Doubt> {
    let mut doubt = Doubt::Mismatch;
    for tag in tags {
        let expected = tag.bytes().chain([syntax.element]);
        let found = || unwrapped(bytes.trim_ascii_start()).map(|byte| byte.to_ascii_uppercase());
        if found().zip(expected).all(|(found, expected)| found == expected) {
            if found().nth(tag.len()).is_some() {
                return Ok(());
            }
            doubt = Doubt::CutShort(syntax.standard);
        }
    }
    Err(doubt)
}

fn implied_syntax(after_unb: &[u8]) -> Option<Syntax> {
    header::implied(unwrapped(after_unb).next()?, None)
}

/// The first three bytes that are no line ends, and what follows them.
pub(crate) fn split_tag(bytes: &[u8]) -> Option<([u8; 3], &[u8])> {
    let mut letters = bytes.iter().enumerate().filter(|(_, byte)| !is_line_end(**byte));
    let ((_, &first), (_, &second)) = (letters.next()?, letters.next()?);
    let (at, &third) = letters.next()?;
    Some(([first, second, third], &bytes[at + 1..]))
}

pub(crate) fn unwrapped(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().copied().filter(|&byte| !is_line_end(byte))
}
