//! Writes a CMS structure around content of unknown size.
//!
//! Content that ends within [`DEFINITE_BYTES_MAX`] is written as DER. Longer content is written as
//! it comes, with indefinite lengths, which is how Java peers write everything.

use crate::ber::{CONSTRUCTED, IMPLICIT_0, OCTET_STRING, SEQUENCE, context};
use crate::{der, oid};

const DEFINITE_BYTES_MAX: usize = 256 * 1024;
const PIECE_BYTES_MIN: usize = 64 * 1024;
const INDEFINITE: u8 = 0x80;
const END: [u8; 2] = [0, 0];

/// How `[0]` holds the content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tagging {
    Implicit,
    Explicit,
}

/// The fields are named as in [`Frame`](crate::Frame).
#[derive(Debug)]
pub(crate) struct Writer {
    kind: &'static [u8],
    before: Vec<u8>,
    beside: Vec<u8>,
    tagging: Tagging,
    is_streaming: bool,
    /// Content is appended here, and [`flush`](Self::flush) called.
    pub(crate) content: Vec<u8>,
}

impl Writer {
    /// `algorithm` is the cipher's identifier, or empty.
    pub(crate) fn new(
        kind: &'static [u8],
        before: Vec<u8>,
        algorithm: &[u8],
        tagging: Tagging,
    ) -> Self {
        let beside = [&der::object(oid::DATA), algorithm].concat();
        Self { kind, before, beside, tagging, is_streaming: false, content: Vec::new() }
    }

    pub(crate) fn flush(&mut self, out: &mut Vec<u8>) {
        if !self.is_streaming && self.content.len() > DEFINITE_BYTES_MAX {
            self.start_streaming(out);
        }
        if self.is_streaming && self.content.len() >= PIECE_BYTES_MIN {
            self.write_piece(out);
        }
    }

    pub(crate) fn finish(mut self, after: &[u8], out: &mut Vec<u8>) {
        if !self.is_streaming {
            return self.write_definite(after, out);
        }
        self.write_piece(out);
        out.extend(END.repeat(if self.tagging == Tagging::Explicit { 3 } else { 2 }));
        out.extend_from_slice(after);
        out.extend(END.repeat(3));
    }

    fn write_definite(&self, after: &[u8], out: &mut Vec<u8>) {
        let content = match self.tagging {
            Tagging::Implicit => der::element(IMPLICIT_0, &[&self.content]),
            Tagging::Explicit => {
                der::element(context(0), &[&der::element(OCTET_STRING, &[&self.content])])
            }
        };
        let encapsulation = der::element(SEQUENCE, &[&self.beside, &content]);
        out.extend(der::content_info(self.kind, &[&self.before, &encapsulation, after]));
    }

    fn start_streaming(&mut self, out: &mut Vec<u8>) {
        self.is_streaming = true;
        out.extend([SEQUENCE, INDEFINITE]);
        out.extend(der::object(self.kind));
        out.extend([context(0), INDEFINITE, SEQUENCE, INDEFINITE]);
        out.extend_from_slice(&self.before);
        out.extend([SEQUENCE, INDEFINITE]);
        out.extend_from_slice(&self.beside);
        out.extend([context(0), INDEFINITE]);
        if self.tagging == Tagging::Explicit {
            out.extend([OCTET_STRING | CONSTRUCTED, INDEFINITE]);
        }
    }

    fn write_piece(&mut self, out: &mut Vec<u8>) {
        if !self.content.is_empty() {
            der::write_header(OCTET_STRING, self.content.len(), out);
            out.append(&mut self.content);
        }
    }
}
