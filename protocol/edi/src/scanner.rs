//! The way in: turns UTF-16 into bytes, and gives them to the splitter from the first interchange on.

use encoding_rs::{CoderResult, Decoder, Encoding, UTF_16BE, UTF_16LE};

use crate::inspector::KeptSegment;
use crate::segment::Standard;
use crate::splitter::Splitter;
use crate::start::{self, Start};
use crate::{Identifiers, markup, trailer};

const DECODED_BYTES: usize = 4096;

/// Scans one document: [`push`](Self::push) all of it, then [`finish`](Self::finish).
#[derive(Default)]
pub struct Scanner {
    text: Text,
    document: Document,
}

/// What a document is, as far as its start shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    X12,
    Edifact,
    Xml,
}

impl Format {
    /// As much of a document as [`Format::of`] looks at. It is enough for UTF-16 too.
    pub const HEAD_BYTES: usize = 16 << 10;

    /// `head` is at least the first [`Format::HEAD_BYTES`] of a document, or all of it.
    pub fn of(head: &[u8]) -> Option<Format> {
        let mut scanner = Scanner::default();
        scanner.push(&head[..head.len().min(Format::HEAD_BYTES)]);
        if markup::is_xml(&scanner.document.head) {
            return Some(Format::Xml);
        }
        Some(match scanner.document.into_splitter().first_standard()? {
            Standard::X12 => Format::X12,
            Standard::Edifact => Format::Edifact,
        })
    }
}

#[derive(Default)]
enum Text {
    #[default]
    Empty,
    /// It takes two bytes to tell.
    Begun(u8),
    Bytes,
    Utf16(Box<Decoder>),
}

/// For a document that starts with these two bytes.
pub(crate) fn utf16_encoding(first: u8, second: u8) -> Option<&'static Encoding> {
    match (first, second) {
        (0xff, 0xfe) | (1.., 0) => Some(UTF_16LE),
        (0xfe, 0xff) | (0, 1..) => Some(UTF_16BE),
        _ => None,
    }
}

impl Scanner {
    pub fn push(&mut self, input: &[u8]) {
        match (&mut self.text, input) {
            (_, []) => {}
            (Text::Empty, [first, rest @ ..]) => {
                self.text = Text::Begun(*first);
                self.push(rest);
            }
            (&mut Text::Begun(first), &[second, ..]) => {
                self.text = match utf16_encoding(first, second) {
                    Some(encoding) => Text::Utf16(Box::new(encoding.new_decoder())),
                    None => Text::Bytes,
                };
                self.push(&[first]);
                self.push(input);
            }
            (Text::Bytes, _) => self.document.push(input),
            (Text::Utf16(decoder), _) => decode(decoder, input, &mut self.document),
        }
    }

    /// True once the input has shown that it is not EDI, so that the rest need not be pushed.
    pub fn has_given_up(&self) -> bool {
        self.document.has_given_up()
    }

    /// `IEA` or `UNZ`, if what has been pushed ends within an interchange.
    pub fn missing_trailer(&self) -> Option<&'static str> {
        self.document.missing_trailer()
    }

    pub fn finish(self) -> Identifiers {
        self.document.into_splitter().finish()
    }

    /// One that also holds every segment, until it is taken.
    pub(crate) fn keeping_segments() -> Scanner {
        let mut scanner = Scanner::default();
        scanner.document.splitter.keep_segments();
        scanner
    }

    pub(crate) fn take_segments(&mut self) -> Vec<KeptSegment> {
        self.document.splitter.take_segments()
    }

    pub(crate) fn finish_segments(self) -> Vec<KeptSegment> {
        self.document.into_splitter().take_segments()
    }
}

/// The decoded bytes. The first are held back until they show where the first interchange starts.
#[derive(Default)]
struct Document {
    head: Vec<u8>,
    start: Option<Start>,
    splitter: Splitter,
}

impl Document {
    fn push(&mut self, mut input: &[u8]) {
        while self.start.is_none() && !input.is_empty() {
            let is_short = self.head.len() < start::USUAL_BYTES;
            let wanted = if is_short { start::USUAL_BYTES } else { start::HEAD_BYTES };
            let (taken, rest) = input.split_at(input.len().min(wanted - self.head.len()));
            self.head.extend_from_slice(taken);
            input = rest;
            if start::is_usual(&self.head) {
                self.begin(Start::At(0));
            } else if self.head.len() == start::HEAD_BYTES {
                self.begin(start::find(&self.head));
            }
        }
        if let Some(Start::At(_)) = self.start {
            self.splitter.push(input);
        }
    }

    fn begin(&mut self, start: Start) {
        self.start = Some(start);
        if let Start::At(at) = start {
            self.splitter.push(&self.head[at..]);
        }
    }

    fn has_given_up(&self) -> bool {
        matches!(self.start, Some(Start::NotEdi)) || self.splitter.has_given_up()
    }

    fn missing_trailer(&self) -> Option<&'static str> {
        if self.start.is_some() {
            return self.splitter.missing_trailer();
        }
        // More may yet be pushed, so a splitter of its own reads what is held back.
        match start::find(&self.head) {
            Start::At(at) => {
                let mut splitter = Splitter::default();
                splitter.push(&self.head[at..]);
                splitter.missing_trailer()
            }
            Start::CutShort(standard) => Some(trailer::closing_tag(standard)),
            Start::NotEdi => None,
        }
    }

    fn into_splitter(mut self) -> Splitter {
        if self.start.is_none() {
            self.begin(start::find(&self.head));
        }
        self.splitter
    }
}

fn decode(decoder: &mut Decoder, mut input: &[u8], document: &mut Document) {
    let mut decoded = [0; DECODED_BYTES];
    while !document.has_given_up() {
        let (result, read, written, _) = decoder.decode_to_utf8(input, &mut decoded, false);
        document.push(&decoded[..written]);
        input = &input[read..];
        if result == CoderResult::InputEmpty {
            break;
        }
    }
}
