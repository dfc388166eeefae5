//! Finds where an entity's headers end, or that it has none.
//!
//! Some peers encrypt or sign the bare document. Its first lines can look like fields (an EDIFACT
//! file starts with `UNA:`), so only a block with a `Content-` field counts as headers.

use crate::{Error, Headers};

/// The longest header block of one MIME part.
pub const HEADER_BYTES_MAX: usize = 32 * 1024;

/// How an entity starts.
#[derive(Debug, PartialEq, Eq)]
pub enum Head {
    /// With headers. `raw` is their bytes as they came, with the empty line.
    Headers { headers: Headers, raw: Vec<u8> },
    /// With content, of which these are the first bytes.
    Bare(Vec<u8>),
}

/// Collects the start of an entity until it is known to be headers or content.
#[derive(Debug)]
pub struct HeadReader {
    raw: Vec<u8>,
    line_start: usize,
    is_mime: bool,
    in_multipart: bool,
}

impl HeadReader {
    /// In a multipart a leading empty line is an empty header block; elsewhere it is content.
    pub fn new(in_multipart: bool) -> Self {
        Self { raw: Vec::new(), line_start: 0, is_mime: false, in_multipart }
    }

    /// Takes bytes off `input`. Once it returns a head, the rest of `input` is content.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<Option<Head>, Error> {
        while !input.is_empty() {
            let room = &input[..input.len().min(HEADER_BYTES_MAX - self.raw.len())];
            if room.is_empty() {
                self.note_mime_field();
                return if self.is_mime {
                    Err(Error::HeadersTooLong)
                } else {
                    Ok(Some(self.bare()))
                };
            }
            let line_end = memchr::memchr(b'\n', room);
            let (taken, rest) = input.split_at(line_end.map_or(room.len(), |at| at + 1));
            self.raw.extend_from_slice(taken);
            *input = rest;
            if line_end.is_some()
                && let Some(head) = self.end_line()
            {
                return Ok(Some(head));
            }
        }
        Ok(None)
    }

    /// Decides for an entity that ended before [`read`](Self::read) returned a head.
    pub fn finish(&mut self) -> Head {
        if self.is_mime { self.headers() } else { self.bare() }
    }

    fn end_line(&mut self) -> Option<Head> {
        self.note_mime_field();
        let is_first = self.line_start == 0;
        let line = &self.raw[self.line_start..];
        self.line_start = self.raw.len();
        if matches!(line, b"\n" | b"\r\n") {
            self.is_mime |= is_first && self.in_multipart;
            return Some(self.finish());
        }
        let continues = !is_first && matches!(line.first(), Some(b' ' | b'\t'));
        (!self.is_mime && !continues && field_name(line).is_none()).then(|| self.bare())
    }

    fn note_mime_field(&mut self) {
        let prefix = field_name(&self.raw[self.line_start..]).and_then(|name| name.get(..8));
        self.is_mime |= prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"content-"));
    }

    fn headers(&mut self) -> Head {
        Head::Headers { headers: Headers::parse(&self.raw), raw: self.take() }
    }

    fn bare(&mut self) -> Head {
        Head::Bare(self.take())
    }

    fn take(&mut self) -> Vec<u8> {
        self.line_start = 0;
        std::mem::take(&mut self.raw)
    }
}

fn field_name(line: &[u8]) -> Option<&[u8]> {
    let name = &line[..memchr::memchr(b':', line)?];
    let is_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    (!name.is_empty() && name.iter().all(is_token)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header_bytes(entity: &[u8], in_multipart: bool) -> Result<Option<usize>, Error> {
        let mut reader = HeadReader::new(in_multipart);
        let head = reader.read(&mut &entity[..])?.unwrap_or_else(|| reader.finish());
        Ok(match head {
            Head::Headers { raw, .. } => Some(raw.len()),
            Head::Bare(_) => None,
        })
    }

    #[test]
    fn only_mime_fields_make_headers() {
        for (entity, expected) in [
            (&b"Content-Type: a/b\r\n\r\nbody"[..], Some(21)),
            (b"Date: x\n y\ncontent-type: a/b\n\nbody", Some(30)),
            (b"Content-Type: a/b\r\n", Some(19)),
            (b"UNA:+.? '\r\n\r\nUNB+UNOA:1'", None),
            (b"ISA*00*~\nContent-Type: a/b\n\n", None),
            (b"\r\nbody", None),
            (b"", None),
        ] {
            assert_eq!(header_bytes(entity, false), Ok(expected), "{}", entity.escape_ascii());
        }
        assert_eq!(header_bytes(b"\r\nbody", true), Ok(Some(2)));
    }

    #[test]
    fn long_headers_are_refused_but_a_long_first_line_of_content_is_not() {
        let filler = vec![b'x'; HEADER_BYTES_MAX];
        let headers = [b"Content-Type: ", &filler[..]].concat();
        assert_eq!(header_bytes(&headers, false), Err(Error::HeadersTooLong));
        assert_eq!(header_bytes(&[b"UNA:", &filler[..]].concat(), false), Ok(None));
    }
}
