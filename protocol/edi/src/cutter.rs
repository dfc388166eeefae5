//! Finds where a file must be cut so that each of its interchanges becomes a document of its own.
//!
//! The [`Scanner`](crate::Scanner) reads what it can. This is strict, because a wrong cut would give
//! one receiver the data of another: an interchange is whole only if its own closing segment ends it
//! and no other header stands anywhere within it.

use encoding_rs::{Decoder, UTF_8, WINDOWS_1252};

use crate::binary::Object;
use crate::boundary::{self, LOOKAHEAD_BYTES, Opening};
use crate::piece::{Flaw, Piece, VENDOR_BYTES_MAX};
use crate::scanner::utf16_encoding;
use crate::segment::{Segment, Standard, is_line_end};
use crate::start::{self, Start};
use crate::trailer::closing_tag;

/// The most that one file may give.
pub const PIECES_MAX: usize = 100_000;
/// Input is worked through in steps of this size, so that the window stays small.
const STEP_BYTES: usize = 64 << 10;

/// Reads one file: [`push`](Self::push) all of it, then [`finish`](Self::finish).
#[derive(Default)]
pub struct Cutter {
    /// Bytes that have come and are not passed yet. UTF-16 is held as UTF-8.
    window: Vec<u8>,
    /// How much of `window` is passed.
    passed: usize,
    /// Where in the file that is.
    offset: u64,
    size: u64,
    /// Set once the first two bytes have shown whether the file is UTF-16.
    decoder: Option<Option<Box<Decoder>>>,
    has_begun: bool,
    open: Option<Interchange>,
    gap: Gap,
    pieces: Vec<Piece>,
    /// Why the file is not cut at all.
    file_flaw: Option<Flaw>,
}

struct Interchange {
    start: u64,
    opening: Opening,
    place: Place,
    /// A release character has come, and the byte that it protects has not.
    is_released: bool,
    object: Option<Object>,
    has_wrong_length: bool,
    text_before: Option<String>,
}

#[derive(Clone, Copy)]
enum Place {
    BetweenSegments,
    InSegment,
    /// With the number of bytes that are left.
    InBinary(u64),
    AfterBinary,
}

/// What has come since the last piece ended.
#[derive(Default)]
struct Gap {
    has_text: bool,
    /// It holds one byte more than a vendor's text may have, if there are that many.
    text: Vec<u8>,
}

impl Cutter {
    pub fn push(&mut self, input: &[u8]) {
        self.size += input.len() as u64;
        for step in input.chunks(STEP_BYTES) {
            if self.file_flaw.is_some() {
                return;
            }
            self.window.drain(..std::mem::take(&mut self.passed));
            self.append(step);
            if self.has_begun || self.window.len() >= start::HEAD_BYTES {
                self.pass_up_to(self.window.len().saturating_sub(LOOKAHEAD_BYTES));
            }
        }
    }

    /// At least one piece, in the order of the file. All that lies between them is quoted in them.
    pub fn finish(mut self) -> Vec<Piece> {
        self.pass_up_to(self.window.len());
        // UTF-16 may end in half a character, which is not decoded.
        self.offset = self.size;
        self.end_unclosed();
        let text_after = self.end_gap();
        let has_interchange = self.pieces.iter().any(Piece::is_interchange);
        let file_flaw = self.file_flaw.or((!has_interchange).then_some(Flaw::NotEdi));
        let file_flaw = file_flaw.or((self.pieces.len() > PIECES_MAX).then_some(Flaw::TooMany));
        if let Some(flaw) = file_flaw {
            return vec![Piece::new(0..self.size, Err(flaw))];
        }
        if let Some(last) = self.pieces.last_mut() {
            if text_after.is_none() {
                last.range.end = self.size;
            }
            last.text_after = text_after;
        }
        self.pieces
    }

    fn append(&mut self, input: &[u8]) {
        match &mut self.decoder {
            None => {
                self.window.extend_from_slice(input);
                if let [first, second, ..] = self.window[..] {
                    let encoding = utf16_encoding(first, second);
                    let decoder = encoding.map(|it| it.new_decoder_without_bom_handling());
                    self.decoder = Some(decoder.map(Box::new));
                    let undecoded = std::mem::take(&mut self.window);
                    self.append(&undecoded);
                }
            }
            Some(None) => self.window.extend_from_slice(input),
            Some(Some(decoder)) => {
                let end = self.window.len();
                let room = decoder.max_utf8_buffer_length(input.len()).unwrap_or(0);
                self.window.resize(end + room, 0);
                let (_, _, written, _) =
                    decoder.decode_to_utf8(input, &mut self.window[end..], false);
                self.window.truncate(end + written);
            }
        }
    }

    /// Every decision at a place before `limit` can see [`LOOKAHEAD_BYTES`], or the end of the file.
    fn pass_up_to(&mut self, limit: usize) {
        if !std::mem::replace(&mut self.has_begun, true) {
            let head = &self.window[..self.window.len().min(start::HEAD_BYTES)];
            if !start::is_usual(head) && matches!(start::find(head), Start::NotEdi) {
                self.file_flaw = Some(Flaw::NotEdi);
            }
        }
        while self.passed < limit && self.file_flaw.is_none() {
            match self.open.as_ref().map(|open| open.place) {
                None => self.read_gap(limit),
                Some(Place::BetweenSegments) => self.begin_segment(),
                Some(Place::InSegment) => self.pass_segment(limit),
                Some(Place::InBinary(left)) => self.pass_binary(left, limit),
                Some(Place::AfterBinary) => self.check_end_of_binary(),
            }
            if self.pieces.len() > PIECES_MAX {
                self.file_flaw = Some(Flaw::TooMany);
            }
        }
    }

    fn pass(&mut self, count: usize) {
        let bytes = &self.window[self.passed..self.passed + count];
        let utf16_bytes = |byte: &u8| match byte {
            0x80..0xc0 => 0,
            0xf0.. => 4,
            _ => 2,
        };
        self.offset += match self.decoder {
            Some(Some(_)) => bytes.iter().map(utf16_bytes).sum(),
            _ => count as u64,
        };
        self.passed += count;
    }

    fn ahead(&self) -> &[u8] {
        boundary::within_sight(&self.window[self.passed..])
    }

    fn read_gap(&mut self, limit: usize) {
        let rest = &self.window[self.passed..];
        let header = boundary::find_opening(rest, limit - self.passed);
        let count = header.as_ref().map_or(limit - self.passed, |(at, _)| *at);
        let is_blank = |byte: &&u8| !self.gap.has_text && boundary::is_blank(**byte);
        let blanks = rest[..count].iter().take_while(is_blank).count();
        let room = (VENDOR_BYTES_MAX + 1).saturating_sub(self.gap.text.len());
        self.gap.text.extend(rest[blanks..count].iter().take(room));
        self.pass(blanks);
        if let Some(last) = self.pieces.last_mut().filter(|_| !self.gap.has_text) {
            last.range.end = self.offset;
        }
        self.gap.has_text |= blanks < count;
        self.pass(count - blanks);
        if let Some((_, opening)) = header {
            self.begin_interchange(opening);
        }
    }

    /// Returns a vendor's text. Anything longer, or like EDI, becomes a piece of its own.
    fn end_gap(&mut self) -> Option<String> {
        let Gap { text, .. } = std::mem::take(&mut self.gap);
        let is_short = text.len() <= VENDOR_BYTES_MAX;
        let unmarked = text.strip_prefix(boundary::BYTE_ORDER_MARK).unwrap_or(&text);
        let flaw = if boundary::has_envelope_segment(unmarked) {
            Flaw::NoHeader
        } else if !is_short {
            Flaw::OtherText
        } else if unmarked.iter().all(|&byte| boundary::is_blank(byte)) {
            return None;
        } else {
            let is_utf8 = str::from_utf8(unmarked).is_ok();
            let encoding = if is_utf8 { UTF_8 } else { WINDOWS_1252 };
            return Some(encoding.decode_without_bom_handling(unmarked).0.into_owned());
        };
        self.pieces.push(Piece::new(self.end_of_pieces()..self.offset, Err(flaw)));
        None
    }

    fn end_of_pieces(&self) -> u64 {
        self.pieces.last().map_or(0, |last| last.range.end)
    }

    fn begin_interchange(&mut self, opening: Opening) {
        let text_before = self.end_gap();
        let start = if text_before.is_some() { self.offset } else { self.end_of_pieces() };
        self.pass(opening.length);
        self.open = Some(Interchange {
            start,
            opening,
            place: Place::BetweenSegments,
            is_released: false,
            object: None,
            has_wrong_length: false,
            text_before,
        });
    }

    fn end_interchange(&mut self, flaw: Option<Flaw>) {
        let Some(open) = self.open.take() else { return };
        let range = open.start..self.offset;
        let receiver = open.opening.receiver;
        let flaw = open.has_wrong_length.then_some(Flaw::WrongLength).or(flaw);
        let flaw = flaw.or(receiver.id.is_empty().then_some(Flaw::NoReceiver));
        let piece = Piece::new(range, flaw.map_or(Ok(receiver), Err));
        self.pieces.push(Piece { text_before: open.text_before, ..piece });
    }

    fn end_unclosed(&mut self) {
        let flaw = self.open.as_ref().map(|open| match open.place {
            Place::InBinary(_) => Flaw::WrongLength,
            _ => Flaw::NoTrailer(closing_tag(open.opening.syntax.standard)),
        });
        self.end_interchange(flaw);
    }

    fn go_to(&mut self, place: Place) {
        if let Some(open) = &mut self.open {
            open.place = place;
        }
    }

    fn begin_segment(&mut self) {
        let Some(open) = &self.open else { return };
        let (ahead, syntax) = (self.ahead(), &open.opening.syntax);
        if ahead.first().is_some_and(|&byte| boundary::is_blank(byte)) {
            return self.pass(1);
        }
        let Some((tag, is_upper_case)) = boundary::tag_of(ahead, syntax) else {
            return self.go_to(Place::InSegment);
        };
        match (syntax.standard, &tag) {
            // This also ends the interchange at a header that cannot be read.
            (Standard::X12, b"ISA") | (Standard::Edifact, b"UNB") if is_upper_case => {
                self.end_unclosed();
            }
            (Standard::X12, b"IEA") | (Standard::Edifact, b"UNZ") => {
                match boundary::closing_length(ahead, &open.opening) {
                    Some((length, is_own)) => {
                        self.pass(length);
                        self.end_interchange((!is_own).then_some(Flaw::WrongTrailer));
                    }
                    None => self.go_to(Place::InSegment),
                }
            }
            (Standard::X12, b"BIN" | b"BDS") => match boundary::binary_prefix(ahead, syntax) {
                Some((prefix, length)) => {
                    self.pass(prefix);
                    self.go_to(Place::InBinary(length));
                }
                None => self.go_to(Place::InSegment),
            },
            (Standard::Edifact, b"UNO" | b"USD") => {
                let end = syntax.find_terminator(ahead, &mut false).unwrap_or(0);
                let bytes = boundary::unwrapped_segment(&ahead[..end]);
                let object = Object::announced_by(Segment { bytes: &bytes, syntax });
                if let Some(open) = &mut self.open {
                    open.object = object.or(open.object);
                }
                self.go_to(Place::InSegment);
            }
            _ => self.go_to(Place::InSegment),
        }
    }

    fn pass_segment(&mut self, limit: usize) {
        let Some(open) = &mut self.open else { return };
        let (rest, count) = (&self.window[self.passed..], limit - self.passed);
        let end = open.opening.syntax.find_terminator(&rest[..count], &mut open.is_released);
        let count = end.map_or(count, |end| end + 1);
        // A producer that was cut off leaves half a segment, and the next header follows at once.
        if let Some((at, _)) = boundary::find_opening(rest, count) {
            self.pass(at);
            return self.end_unclosed();
        }
        if end.is_some() {
            open.place = match open.object.take() {
                None => Place::BetweenSegments,
                Some(Object { length, segments_before: 0 }) => Place::InBinary(length),
                Some(Object { length, segments_before }) => {
                    open.object = Some(Object { length, segments_before: segments_before - 1 });
                    Place::BetweenSegments
                }
            };
        }
        self.pass(count);
    }

    fn pass_binary(&mut self, left: u64, limit: usize) {
        let count = left.min((limit - self.passed) as u64);
        self.pass(count as usize);
        self.go_to(if count == left { Place::AfterBinary } else { Place::InBinary(left - count) });
    }

    /// After a wrong length, the data may have run over a closing segment and the next header.
    fn check_end_of_binary(&mut self) {
        let Some(open) = &mut self.open else { return };
        let ahead = boundary::within_sight(&self.window[self.passed..]);
        let syntax = &open.opening.syntax;
        let is_wrap = |byte: &&u8| is_line_end(**byte) && **byte != syntax.terminator;
        let next = &ahead[ahead.iter().take_while(is_wrap).count()..];
        let fits = match syntax.standard {
            Standard::X12 => {
                let next = next.strip_prefix(&syntax.before_terminator[..]).unwrap_or(next);
                next.first() == Some(&syntax.terminator)
            }
            Standard::Edifact => boundary::tag_of(next.trim_ascii_start(), syntax)
                .is_some_and(|(tag, _)| matches!(&tag, b"UNP" | b"USU")),
        };
        open.has_wrong_length |= !fits;
        open.place = Place::InSegment;
    }
}
