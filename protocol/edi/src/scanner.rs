//! The way in: turns UTF-16 into bytes that the splitter can read, and leaves all else as it is.

use encoding_rs::{CoderResult, Decoder, UTF_16BE, UTF_16LE};

use crate::Identifiers;
use crate::splitter::Splitter;

const DECODED_BYTES: usize = 4096;

/// Scans one document: [`push`](Self::push) all of it, then [`finish`](Self::finish).
#[derive(Default)]
pub struct Scanner {
    text: Text,
    splitter: Splitter,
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

impl Scanner {
    pub fn push(&mut self, input: &[u8]) {
        match (&mut self.text, input) {
            (_, []) => {}
            (Text::Empty, [first, rest @ ..]) => {
                self.text = Text::Begun(*first);
                self.push(rest);
            }
            (&mut Text::Begun(first), &[second, ..]) => {
                self.text = match (first, second) {
                    (0xff, 0xfe) | (1.., 0) => Text::Utf16(Box::new(UTF_16LE.new_decoder())),
                    (0xfe, 0xff) | (0, 1..) => Text::Utf16(Box::new(UTF_16BE.new_decoder())),
                    _ => Text::Bytes,
                };
                self.push(&[first]);
                self.push(input);
            }
            (Text::Bytes, _) => self.splitter.push(input),
            (Text::Utf16(decoder), _) => decode(decoder, input, &mut self.splitter),
        }
    }

    /// True once the input has shown that it is not EDI, so that the rest need not be pushed.
    pub fn has_given_up(&self) -> bool {
        self.splitter.has_given_up()
    }

    /// `IEA` or `UNZ`, if what has been pushed ends within an interchange.
    pub fn missing_trailer(&self) -> Option<&'static str> {
        self.splitter.missing_trailer()
    }

    pub fn finish(self) -> Identifiers {
        self.splitter.finish()
    }
}

fn decode(decoder: &mut Decoder, mut input: &[u8], splitter: &mut Splitter) {
    let mut decoded = [0; DECODED_BYTES];
    while !splitter.has_given_up() {
        let (result, read, written, _) = decoder.decode_to_utf8(input, &mut decoded, false);
        splitter.push(&decoded[..written]);
        input = &input[read..];
        if result == CoderResult::InputEmpty {
            break;
        }
    }
}
