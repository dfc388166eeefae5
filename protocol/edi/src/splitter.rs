//! Cuts a stream into segments, and passes over those that hold nothing of interest.
//!
//! Passing over is only a short cut. A segment that a wrap or the end of a piece hides the start
//! of is collected instead, and its reader then ignores it.

use crate::binary::{self, Object};
use crate::header::{self, Header, Step};
use crate::inspector::KeptSegment;
use crate::segment::{Segment, Standard, Syntax, is_line_end};
use crate::{Identifiers, edifact, trailer, x12};

/// No segment that is read comes near this; a longer one is ignored.
const SEGMENT_BYTES_MAX: usize = 1024;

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
    /// In a BIN or a BDS before its data, with the position of the element that holds the length.
    BeforeBinary(usize),
    /// With the number of bytes that are left.
    Binary(u64),
    /// In a vendor's own line or segment, between two interchanges.
    Foreign,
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
    /// An interchange has been closed, and no other has begun.
    is_between: bool,
    /// The latest header's tag was not in upper case.
    is_lower_case: bool,
    object: Option<Object>,
    /// That of the first segment that gave an identifier.
    first_standard: Option<Standard>,
    x12: x12::Reader,
    edifact: edifact::Reader,
    trailer: trailer::Tracker,
    found: Identifiers,
    /// With a list here, no segment is passed over.
    kept: Option<Vec<KeptSegment>>,
}

impl Splitter {
    pub fn has_given_up(&self) -> bool {
        matches!(self.state, State::NotEdi)
    }

    pub fn first_standard(&self) -> Option<Standard> {
        self.first_standard
    }

    pub fn keep_segments(&mut self) {
        self.kept = Some(Vec::new());
    }

    pub fn take_segments(&mut self) -> Vec<KeptSegment> {
        self.kept.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The input starts with the tag of the first header.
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
                State::BeforeBinary(position) => self.read_length(position, input),
                State::Binary(left) => self.pass_binary(left, input),
                State::Foreign => self.pass_foreign(input),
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
            && let Some(standard) = header::standard_of_cut(&self.segment)
        {
            return Some(trailer::closing_tag(standard));
        }
        let syntax = self.syntax.as_ref().filter(|_| matches!(self.state, State::Collecting));
        self.trailer.missing(syntax.map(|syntax| Segment { bytes: &self.segment, syntax }))
    }

    /// Most bytes go through this loop. It stops before a segment that is wanted or not whole.
    fn pass_segments<'a>(&mut self, mut input: &'a [u8]) -> &'a [u8] {
        let may_pass = self.segment.is_empty()
            && !self.is_between
            && self.object.is_none()
            && self.kept.is_none();
        let Some(syntax) = self.syntax.as_ref().filter(|_| may_pass) else { return input };
        loop {
            let gap = input.iter().take_while(|byte| !byte.is_ascii_alphanumeric()).count();
            input = &input[gap..];
            if may_be_wanted(input, syntax.standard) {
                return input;
            }
            match syntax.find_terminator(input, &mut self.is_released) {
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
                continue;
            } else if !is_line_end(byte) || Some(byte) == terminator || self.is_foreign_line() {
                self.end_tag();
                return &input[at..];
            }
        }
        &[]
    }

    /// Tells a vendor's line of one or two letters from a header's tag that a wrap has cut.
    fn is_foreign_line(&self) -> bool {
        self.is_between && !matches!(self.segment.first(), Some(b'I' | b'U' | b'i' | b'u'))
    }

    fn end_tag(&mut self) {
        let is_lower_case = self.segment.iter().any(u8::is_ascii_lowercase);
        self.segment.make_ascii_uppercase();
        // Within upper-case EDI, "una" is a word after a stray terminator, as in "l'una".
        let may_be_header =
            !is_lower_case || self.is_lower_case || self.is_advised || !self.trailer.is_awaited();
        let standard = self.syntax.as_ref().map(|syntax| syntax.standard);
        self.state = match &self.segment[..] {
            b"ISA" | b"UNA" | b"UNB" if !may_be_header => State::Passing,
            b"ISA" => State::Header(Header::default()),
            b"UNA" => State::Header(Header::of_una()),
            b"UNB" => State::AfterUnb,
            _ if standard.is_none() => State::NotEdi,
            // Documents outside any interchange still count, since routes must see their parties.
            b"GS" | b"ST" | b"UNG" | b"UNH" => State::Collecting,
            _ if self.is_between => State::Foreign,
            tag => match binary::x12_length_position(tag) {
                Some(position) if standard == Some(Standard::X12) => State::BeforeBinary(position),
                _ => State::Collecting,
            },
        };
        match self.state {
            State::Header(_) | State::AfterUnb => self.is_lower_case = is_lower_case,
            State::Collecting => self.is_between = false,
            State::Passing | State::Foreign => self.segment.clear(),
            _ => {}
        }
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
        if syntax.standard == Standard::X12 {
            self.edifact.end_interchange(&mut self.found);
            self.trailer.read(Segment { bytes: &self.segment, syntax: &syntax });
            self.x12.read(Segment { bytes: &self.segment, syntax: &syntax }, &mut self.found);
            self.first_standard.get_or_insert(Standard::X12);
            if let Some(kept) = &mut self.kept {
                kept.push(KeptSegment { bytes: self.segment.clone(), syntax: syntax.clone() });
            }
        } else {
            self.trailer.begin(syntax.standard);
        }
        self.begin_interchange(syntax);
        self.state = State::Tag;
        self.segment.clear();
    }

    fn begin_interchange(&mut self, syntax: Syntax) {
        self.syntax = Some(syntax);
        self.is_between = false;
        self.object = None;
    }

    fn choose_separators<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        let Some(at) = input.iter().position(|&byte| !is_line_end(byte)) else { return &[] };
        self.state = State::Collecting;
        if !std::mem::take(&mut self.is_advised) {
            match header::implied(input[at], self.syntax.clone()) {
                Some(syntax) => {
                    self.trailer.begin(syntax.standard);
                    self.begin_interchange(syntax);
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
        self.object = None;
        self.state = match self.syntax {
            None => State::NotEdi,
            Some(_) if self.is_between => State::Foreign,
            Some(_) => State::Passing,
        };
        self.segment.clear();
    }

    fn pass_foreign<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        let Some(syntax) = &self.syntax else { return &[] };
        let Some(end) = memchr::memchr3(syntax.terminator, b'\r', b'\n', input) else { return &[] };
        self.state = State::Tag;
        &input[end + 1..]
    }

    /// A BIN or BDS without a number for its length is passed over like any other segment.
    fn read_length<'a>(&mut self, position: usize, input: &'a [u8]) -> &'a [u8] {
        let (Some(syntax), [byte, rest @ ..]) = (&self.syntax, input) else { return &[] };
        if *byte == syntax.terminator || self.segment.len() == binary::X12_PREFIX_BYTES_MAX {
            self.segment.clear();
            self.state = State::Passing;
            return input;
        }
        if !is_line_end(*byte) {
            self.segment.push(*byte);
        }
        if self.segment.iter().filter(|&&byte| byte == syntax.element).count() > position {
            let prefix = Segment { bytes: &self.segment, syntax };
            let length = binary::x12_length_position(prefix.tag())
                .and_then(|position| prefix.value(position).parse().ok());
            self.state = length.map_or(State::Passing, State::Binary);
            self.segment.clear();
        }
        rest
    }

    /// The data is followed by X12's terminator, or by EDIFACT's UNP or USU, which says nothing
    /// new. Passing on to the next terminator also finds the segments again after a wrong length.
    fn pass_binary<'a>(&mut self, left: u64, input: &'a [u8]) -> &'a [u8] {
        let passed = left.min(input.len() as u64);
        self.state = if passed == left { State::Passing } else { State::Binary(left - passed) };
        &input[passed as usize..]
    }

    fn read_segment<'a>(&mut self, input: &'a [u8]) -> &'a [u8] {
        let Some(syntax) = &mut self.syntax else { return &[] };
        let end = syntax.find_terminator(input, &mut self.is_released);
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
            let segment = Segment { bytes, syntax };
            self.trailer.read(segment);
            self.is_between = trailer::is_closing(segment);
            match syntax.standard {
                Standard::X12 => self.x12.read(segment, &mut self.found),
                Standard::Edifact => {
                    self.edifact.read(segment, &mut self.found);
                    self.object = Object::announced_by(segment).or(self.object);
                }
            }
            if self.first_standard.is_none() && !self.found.is_empty() {
                self.first_standard = Some(syntax.standard);
            }
        }
        // One that is too long is kept in part, since the later ones are known by their positions.
        if let Some(kept) = self.kept.as_mut().filter(|_| !self.segment.is_empty()) {
            let bytes = self.segment.strip_suffix(&syntax.before_terminator[..]);
            let bytes = bytes.unwrap_or(&self.segment).to_vec();
            kept.push(KeptSegment { bytes, syntax: syntax.clone() });
        }
        self.segment.clear();
        self.state = self.after_segment();
        &input[end + 1..]
    }

    fn after_segment(&mut self) -> State {
        match self.object.take() {
            None => State::Tag,
            Some(Object { length, segments_before: 0 }) => State::Binary(length),
            Some(Object { length, segments_before }) => {
                self.object = Some(Object { length, segments_before: segments_before - 1 });
                State::Tag
            }
        }
    }
}

/// For each byte, whether a tag that has it must be collected before it can be compared: a line
/// end or a lower-case letter. Every segment is tested, and a table is the fastest way.
static HIDES_TAG: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'\r' | b'\n' | b'a'..=b'z');
        byte += 1;
    }
    table
};

#[inline]
fn may_be_wanted(input: &[u8], standard: Standard) -> bool {
    let Some(start) = input.first_chunk::<6>() else { return true };
    let hides_tag = |at: usize| HIDES_TAG[usize::from(start[at])];
    if hides_tag(0) | hides_tag(1) | hides_tag(2) {
        return true;
    }
    match (start, standard) {
        ([b'I', b'S', b'A', ..] | [b'U', b'N', b'A' | b'B', ..], _) => true,
        ([b'I', b'E', b'A', ..] | [b'U', b'N', b'Z', ..], _) => true,
        (_, Standard::X12) => x12::may_want(start),
        (_, Standard::Edifact) => edifact::may_want(start),
    }
}
