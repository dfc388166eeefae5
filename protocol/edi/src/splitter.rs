//! Cuts a stream into segments, and passes over those that hold nothing of interest.
//!
//! Passing over is only a short cut. A segment that a wrap or the end of a piece hides the start
//! of is collected instead, and its reader then ignores it.

use crate::header::{self, Header, Step};
use crate::segment::{Segment, Standard, Syntax, is_line_end};
use crate::{Identifiers, edifact, trailer, x12};

/// No segment that is read comes near this; a longer one is ignored.
const SEGMENT_BYTES_MAX: usize = 1024;
/// Blank lines and the like before the first interchange.
const LEADING_BYTES_MAX: usize = 4096;

#[derive(Clone, Copy, Default)]
enum State {
    /// Between segments, or within a tag.
    #[default]
    Tag,
    Header(Header),
    /// The next byte says which separators a UNB has.
    AfterUnb,
    Collecting,
    Passing,
    NotEdi,
}

#[derive(Default)]
pub(crate) struct Splitter {
    state: State,
    syntax: Option<Syntax>,
    segment: Vec<u8>,
    /// A release character has come, and the byte that it protects has not.
    is_released: bool,
    /// `syntax` is from a UNA whose UNB has not come.
    is_advised: bool,
    leading_bytes: usize,
    x12: x12::Reader,
    edifact: edifact::Reader,
    trailer: trailer::Tracker,
    found: Identifiers,
}

impl Splitter {
    pub fn has_given_up(&self) -> bool {
        matches!(self.state, State::NotEdi)
    }

    pub fn push(&mut self, mut input: &[u8]) {
        while !input.is_empty() {
            input = match self.state {
                State::NotEdi => return,
                State::Tag => {
                    let rest = self.pass_segments(input);
                    self.read_tag(rest)
                }
                State::Header(header) => self.read_header(header, input),
                State::AfterUnb => self.choose_separators(input),
                State::Collecting | State::Passing => self.read_segment(input),
            };
        }
    }

    /// A last segment without its terminator may be cut short, so it is not read.
    pub fn finish(mut self) -> Identifiers {
        if let State::Header(header) = self.state {
            self.end_header(header);
        }
        self.edifact.end_interchange(&mut self.found);
        self.found
    }

    /// The closing segment that the last interchange would lack if the input ended here.
    pub fn missing_trailer(&self) -> Option<&'static str> {
        if matches!(self.state, State::Header(_))
            && let Some(tag) = trailer::missing_after_cut_header(&self.segment)
        {
            return Some(tag);
        }
        let syntax = self.syntax.as_ref().filter(|_| matches!(self.state, State::Collecting));
        self.trailer.missing(syntax.map(|syntax| Segment { bytes: &self.segment, syntax }))
    }

    /// Most bytes go through this loop. It stops before a segment that is wanted or not whole.
    fn pass_segments<'a>(&mut self, mut input: &'a [u8]) -> &'a [u8] {
        let Some(syntax) = self.syntax.as_ref().filter(|_| self.segment.is_empty()) else {
            return input;
        };
        loop {
            let gap = input.iter().take_while(|byte| !byte.is_ascii_alphanumeric()).count();
            input = &input[gap..];
            if may_be_wanted(input, syntax.standard) {
                return input;
            }
            match find_end(input, syntax, &mut self.is_released) {
                Some(end) => input = &input[end + 1..],
                None => {
                    self.state = State::Passing;
                    return &[];
                }
            }
        }
    }

    fn read_tag<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        let terminator = self.syntax.as_ref().map(|syntax| syntax.terminator);
        for (at, &byte) in input.iter().enumerate() {
            if byte.is_ascii_alphanumeric() {
                self.segment.push(byte);
                if self.segment.len() == 3 {
                    self.end_tag();
                    return &input[at + 1..];
                }
            } else if self.segment.is_empty() {
                self.leading_bytes += 1;
                let is_blank = byte.is_ascii_whitespace() || b"\xef\xbb\xbf\0".contains(&byte);
                if terminator.is_none() && (!is_blank || self.leading_bytes > LEADING_BYTES_MAX) {
                    self.state = State::NotEdi;
                    break;
                }
            } else if !is_line_end(byte) || Some(byte) == terminator {
                self.end_tag();
                return &input[at..];
            }
        }
        &[]
    }

    fn end_tag(&mut self) {
        self.state = match &self.segment[..] {
            b"ISA" => State::Header(Header::default()),
            b"UNA" => State::Header(Header::of_una()),
            b"UNB" => State::AfterUnb,
            _ if self.syntax.is_none() => State::NotEdi,
            _ => State::Collecting,
        };
    }

    fn read_header<'a>(&mut self, mut header: Header, input: &'a [u8]) -> &'a [u8] {
        for (at, &byte) in input.iter().enumerate() {
            match header.take(byte, &mut self.segment) {
                Step::More => continue,
                Step::Ended => self.end_header(header),
                Step::Broken => self.lose_interchange(),
            }
            return &input[at..];
        }
        self.state = State::Header(header);
        &[]
    }

    fn end_header(&mut self, header: Header) {
        let Some(syntax) = header.syntax(&self.segment) else { return self.lose_interchange() };
        self.is_advised = syntax.standard == Standard::Edifact;
        self.trailer.begin(syntax.standard);
        if syntax.standard == Standard::X12 {
            self.trailer.read(Segment { bytes: &self.segment, syntax: &syntax });
            self.x12.read(Segment { bytes: &self.segment, syntax: &syntax }, &mut self.found);
        }
        (self.syntax, self.state) = (Some(syntax), State::Tag);
        self.segment.clear();
    }

    fn choose_separators<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        let Some(at) = input.iter().position(|&byte| !is_line_end(byte)) else { return &[] };
        self.state = State::Collecting;
        if !std::mem::take(&mut self.is_advised) {
            match header::implied(input[at], self.syntax.clone()) {
                Some(syntax) => {
                    self.trailer.begin(syntax.standard);
                    self.syntax = Some(syntax);
                }
                None => self.lose_interchange(),
            }
        }
        &input[at..]
    }

    /// What follows an unreadable header must not be taken for part of the interchange before it.
    fn lose_interchange(&mut self) {
        self.x12 = x12::Reader::default();
        self.trailer.give_up();
        self.edifact.end_interchange(&mut self.found);
        self.state = if self.syntax.is_some() { State::Passing } else { State::NotEdi };
        self.segment.clear();
    }

    fn read_segment<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        let Some(syntax) = &mut self.syntax else { return &[] };
        let end = find_end(input, syntax, &mut self.is_released);
        if matches!(self.state, State::Collecting) {
            let room = SEGMENT_BYTES_MAX - self.segment.len();
            let piece = &input[..end.unwrap_or(input.len())];
            if piece.len() <= room && memchr::memchr2(b'\r', b'\n', piece).is_none() {
                self.segment.extend_from_slice(piece);
            } else {
                self.segment.extend(piece.iter().filter(|&&byte| !is_line_end(byte)).take(room));
            }
        }
        let Some(end) = end else { return &[] };
        if (1..SEGMENT_BYTES_MAX).contains(&self.segment.len()) {
            let bytes = self.segment.strip_suffix(&syntax.before_terminator[..]);
            let bytes = bytes.unwrap_or(&self.segment);
            if bytes.starts_with(b"UNB") {
                syntax.encoding = edifact::encoding(Segment { bytes, syntax });
            }
            // A UNA may be followed by bare messages, which have no closing segment to wait for.
            if self.is_advised && bytes.starts_with(b"UNH") {
                self.trailer.give_up();
            }
            self.trailer.read(Segment { bytes, syntax });
            match syntax.standard {
                Standard::X12 => self.x12.read(Segment { bytes, syntax }, &mut self.found),
                Standard::Edifact => self.edifact.read(Segment { bytes, syntax }, &mut self.found),
            }
        }
        self.segment.clear();
        self.state = State::Tag;
        &input[end + 1..]
    }
}

#[inline]
fn may_be_wanted(input: &[u8], standard: Standard) -> bool {
    let Some(start) = input.first_chunk::<6>() else { return true };
    match (start, standard) {
        ([_, b'\r' | b'\n', ..] | [_, _, b'\r' | b'\n', ..], _) => true,
        ([b'I', b'S', b'A', ..] | [b'U', b'N', b'A' | b'B', ..], _) => true,
        ([b'I', b'E', b'A', ..] | [b'U', b'N', b'Z', ..], _) => true,
        (_, Standard::X12) => x12::may_want(start),
        (_, Standard::Edifact) => edifact::may_want(start),
    }
}

/// The place of the terminator.
#[inline]
fn find_end(input: &[u8], syntax: &Syntax, is_released: &mut bool) -> Option<usize> {
    let Some(release) = syntax.release else { return memchr::memchr(syntax.terminator, input) };
    let mut at = 0;
    loop {
        if *is_released {
            let is_wrap = |byte: u8| is_line_end(byte) && byte != syntax.terminator;
            at += input[at..].iter().position(|&byte| !is_wrap(byte))? + 1;
            *is_released = false;
        }
        at += memchr::memchr2(syntax.terminator, release, &input[at..])?;
        if input[at] == syntax.terminator {
            return Some(at);
        }
        (*is_released, at) = (true, at + 1);
    }
}
