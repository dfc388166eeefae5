//! HTTP's own compression of a body (RFC 9110 §8.4.1): `gzip` and `deflate`.
//!
//! It lies outside the MIME entity, so it is undone first. A MIC then covers the same bytes as
//! without it, whether the sender or a proxy on the way applied it.

use std::io::{self, BufReader, Read};

use flate2::{Decompress, FlushDecompress, Status};

use crate::{Headers, INFLATE_RATIO_FREE_BYTES, INFLATE_RATIO_MAX};

const PIECE_BYTES: usize = 64 << 10;
const WINDOW_BITS: u8 = 15;
const NAME_CHARS_MAX: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContentCoding {
    Gzip,
    Deflate,
}

/// The sender may be told any of these: they show nothing of what is inside the encryption.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CodingError {
    #[error("the HTTP body is encoded as {0:?}; it must be gzip, deflate or not encoded")]
    Unsupported(String),
    #[error("the HTTP body is not the whole {0} stream that its Content-Encoding announces")]
    Damaged(&'static str),
    #[error("the HTTP body inflates to more than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("the HTTP body inflates by more than the limit of {INFLATE_RATIO_MAX} to 1")]
    TooFar,
}

impl ContentCoding {
    /// Also reads `Transfer-Encoding`, of which HTTP servers and clients undo only `chunked`.
    pub fn of(headers: &Headers) -> Result<Option<Self>, CodingError> {
        let values = headers.iter().filter(|(name, _)| Self::is_named_in(name));
        let names = values.flat_map(|(_, value)| value.split(','));
        let names: Vec<_> = names
            .map(|name| name.trim().to_ascii_lowercase())
            .filter(|name| !matches!(name.as_str(), "" | "identity" | "chunked"))
            .collect();
        match names.join(", ").as_str() {
            "" => Ok(None),
            "gzip" | "x-gzip" => Ok(Some(Self::Gzip)),
            "deflate" => Ok(Some(Self::Deflate)),
            other => Err(CodingError::Unsupported(other.chars().take(NAME_CHARS_MAX).collect())),
        }
    }

    /// Whether a header of this name can announce a coding.
    pub fn is_named_in(header: &str) -> bool {
        ["Content-Encoding", "Transfer-Encoding"].iter().any(|it| it.eq_ignore_ascii_case(header))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
        }
    }

    pub fn decode(self, mut body: &[u8], bytes_max: usize) -> Result<Vec<u8>, CodingError> {
        let mut decoder = ContentDecoder::new(self, bytes_max as u64);
        let mut whole = Vec::new();
        while let Some(piece) = decoder.next(&mut body)? {
            whole.extend_from_slice(&piece);
        }
        decoder.finish().map(|()| whole)
    }

    /// Up to 64 KiB from the start of a body, as far as it can be read.
    pub fn decode_start(self, mut body: &[u8]) -> Vec<u8> {
        ContentDecoder::new(self, u64::MAX).next(&mut body).ok().flatten().unwrap_or_default()
    }

    /// For a stored body, which has passed the limits before.
    pub fn reader<'a>(self, body: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
        let mut body = BufReader::new(body);
        let first = io::BufRead::fill_buf(&mut body)?.first().copied();
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(body)),
            Self::Deflate if first.is_some_and(starts_zlib) => Box::new(ZlibDecoder::new(body)),
            Self::Deflate => Box::new(DeflateDecoder::new(body)),
        })
    }
}

/// `deflate` means a zlib stream, but some senders leave its wrapper out.
fn starts_zlib(first: u8) -> bool {
    first & 0x8f == 0x08
}

/// Inflates a body as it comes, a piece at a time.
pub struct ContentDecoder {
    coding: ContentCoding,
    bytes_max: u64,
    /// `None` before a stream and after one. gzip may have several in a row.
    stream: Option<Decompress>,
    taken: u64,
    given: u64,
}

impl ContentDecoder {
    pub fn new(coding: ContentCoding, bytes_max: u64) -> Self {
        Self { coding, bytes_max, stream: None, taken: 0, given: 0 }
    }

    /// Takes bytes off `input` and gives up to 64 KiB; `None` when it needs more input.
    pub fn next(&mut self, input: &mut &[u8]) -> Result<Option<Vec<u8>>, CodingError> {
        let damaged = CodingError::Damaged(self.coding.name());
        let mut stream = match (self.stream.take(), input.first(), self.coding) {
            (Some(stream), ..) => stream,
            (None, None, _) => return Ok(None),
            (None, Some(_), ContentCoding::Gzip) => Decompress::new_gzip(WINDOW_BITS),
            (None, Some(_), ContentCoding::Deflate) if self.taken > 0 => return Err(damaged),
            (None, Some(first), ContentCoding::Deflate) => Decompress::new(starts_zlib(*first)),
        };
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        let taken_before = stream.total_in();
        let status = stream.decompress_vec(input, &mut piece, FlushDecompress::None);
        let taken = stream.total_in() - taken_before;
        if status.map_err(|_| damaged)? != Status::StreamEnd {
            self.stream = Some(stream);
        }
        *input = &input[taken as usize..];
        self.taken += taken;
        self.given += piece.len() as u64;
        if self.given > self.bytes_max {
            return Err(CodingError::TooLarge(self.bytes_max));
        }
        if self.given > inflated_bytes_allowed(self.taken) {
            return Err(CodingError::TooFar);
        }
        Ok((taken > 0 || !piece.is_empty()).then_some(piece))
    }

    /// Checks that the body ended where a stream did.
    pub fn finish(&self) -> Result<(), CodingError> {
        match self.stream {
            None if self.taken > 0 => Ok(()),
            _ => Err(CodingError::Damaged(self.coding.name())),
        }
    }
}

/// The most that so many bytes may inflate to.
pub fn inflated_bytes_allowed(compressed: u64) -> u64 {
    INFLATE_RATIO_FREE_BYTES.max(compressed.saturating_mul(INFLATE_RATIO_MAX))
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};

    use super::ContentCoding::{Deflate, Gzip};
    use super::*;

    fn all(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn each_form_inflates_whole_or_not_at_all() {
        let (text, level) = (b"PO1*1*10*EA~".repeat(20_000), Compression::default());
        let gzip = |bytes: &[u8]| all(GzEncoder::new(bytes, level));
        for (coding, body) in [
            (Gzip, gzip(&text)),
            (Gzip, [gzip(&text[..7]), gzip(&text[7..])].concat()),
            (Deflate, all(ZlibEncoder::new(&text[..], level))),
            (Deflate, all(DeflateEncoder::new(&text[..], level))),
        ] {
            assert!(coding.decode(&body, text.len()).unwrap() == text);
            assert!(all(coding.reader(&body[..]).unwrap()) == text);
            let too_large = Err(CodingError::TooLarge(text.len() as u64 - 1));
            assert_eq!(coding.decode(&body, text.len() - 1), too_large);
            for bad in [&body[..body.len() - 1], &[&body[..], b"more"].concat(), b""] {
                assert_eq!(coding.decode(bad, 1 << 20), Err(CodingError::Damaged(coding.name())));
            }
        }
    }

    #[test]
    fn one_known_coding_is_taken_from_any_header_that_can_name_it() {
        let unsupported = |name: &str| Err(CodingError::Unsupported(name.into()));
        for (lines, expected) in [
            ("Transfer-Encoding: chunked\r\nContent-Encoding: identity\r\n", Ok(None)),
            ("content-encoding: identity\r\nContent-Encoding: X-GZIP\r\n", Ok(Some(Gzip))),
            ("Transfer-Encoding: deflate, chunked\r\n", Ok(Some(Deflate))),
            ("Content-Encoding: br\r\n", unsupported("br")),
            ("Content-Encoding: gzip,gzip\r\n", unsupported("gzip, gzip")),
        ] {
            assert_eq!(ContentCoding::of(&Headers::parse(lines.as_bytes())), expected, "{lines}");
        }
    }
}
