//! Base64 in lines, as a stream.

use base64::engine::general_purpose::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

use crate::Error;

/// Makes a line of 76 characters.
const LINE_BYTES: usize = 57;

pub(crate) const LENIENT: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Writes base64 in lines that end in CRLF.
#[derive(Debug, Default)]
pub struct Base64Encoder {
    partial_line: Vec<u8>,
}

impl Base64Encoder {
    /// Appends the lines that `input` completes to `out`.
    pub fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        if !self.partial_line.is_empty() {
            let (fill, rest) =
                input.split_at(input.len().min(LINE_BYTES - self.partial_line.len()));
            self.partial_line.extend_from_slice(fill);
            input = rest;
            if self.partial_line.len() == LINE_BYTES {
                self.finish(out);
            }
        }
        let (lines, rest) = input.as_chunks::<LINE_BYTES>();
        out.reserve(lines.len() * 78);
        lines.iter().for_each(|line| write_line(line, out));
        self.partial_line.extend_from_slice(rest);
    }

    /// Appends the last line. The encoder can then start on other content.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        if !self.partial_line.is_empty() {
            write_line(&self.partial_line, out);
            self.partial_line.clear();
        }
    }
}

fn write_line(bytes: &[u8], out: &mut Vec<u8>) {
    let mut line = [0; 76];
    // The buffer holds a full line, so encoding cannot fail.
    let len = STANDARD.encode_slice(bytes, &mut line).unwrap_or_default();
    out.extend_from_slice(&line[..len]);
    out.extend_from_slice(b"\r\n");
}

/// Skips white space. Any other stray byte is an error: skipping it too would turn a binary body
/// that is wrongly declared as base64 into a garbled document.
#[derive(Debug, Default)]
pub(crate) struct Base64Decoder {
    symbols: Vec<u8>,
}

impl Base64Decoder {
    pub(crate) fn push(&mut self, mut input: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
        // Padding ends a run, and another may follow: some peers encode block by block.
        while let Some(padding) = memchr::memchr(b'=', input) {
            self.collect(&input[..padding]);
            self.finish(out)?;
            input = &input[padding + 1..];
        }
        self.collect(input);
        self.decode(self.symbols.len() / 4 * 4, out)
    }

    pub(crate) fn finish(&mut self, out: &mut Vec<u8>) -> Result<(), Error> {
        self.decode(self.symbols.len(), out)
    }

    fn collect(&mut self, input: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr3_iter(b'\n', b' ', b'\t', input).chain([input.len()]) {
            let run = &input[start..end];
            match memchr::memchr(b'\r', run) {
                None => self.symbols.extend_from_slice(run),
                Some(at) if at + 1 == run.len() => self.symbols.extend_from_slice(&run[..at]),
                Some(_) => self.symbols.extend(run.iter().filter(|&&byte| byte != b'\r')),
            }
            start = end + 1;
        }
    }

    fn decode(&mut self, len: usize, out: &mut Vec<u8>) -> Result<(), Error> {
        LENIENT.decode_vec(&self.symbols[..len], out).map_err(|_| Error::Base64)?;
        self.symbols.drain(..len);
        Ok(())
    }
}
