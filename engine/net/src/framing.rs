//! Where a body ends (RFC 9112 §6), and reading it up to there. Requests and answers share this.

use std::io;

use bytes::{Buf, Bytes};
use httparse::Header;

use crate::wire::{READ_SIZE_MAX, Wire};

/// Chunk extensions and trailers of one body together. Nothing reads them, and they earn no time.
const EXTRA_BYTES_MAX: usize = 16 << 10;
/// Sixteen digits and a line end. What a chunk's first line has beyond that is an extension.
const SIZE_LINE_BYTES: usize = 18;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    Length(u64),
    Chunked,
    /// A transfer coding other than `chunked` comes last, so only a close can end the body.
    UntilClose,
}

/// The comma-separated items of all headers with this name.
pub(crate) fn items<'a>(
    headers: &'a [Header<'_>],
    name: &'a str,
) -> impl Iterator<Item = &'a [u8]> {
    let named = headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    named.flat_map(|header| header.value.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}

/// Whether the sender of this head lets the connection carry another exchange.
pub(crate) fn keeps_alive(headers: &[Header<'_>], is_http_1_1: bool) -> bool {
    let says = |word: &[u8]| items(headers, "Connection").any(|it| it.eq_ignore_ascii_case(word));
    let has = |name| items(headers, name).next().is_some();
    // A proxy on the way may have framed such a message the other way.
    let is_ambiguous = has("Transfer-Encoding") && has("Content-Length");
    !is_ambiguous && !says(b"close") && (is_http_1_1 || says(b"keep-alive"))
}

impl Framing {
    /// `None` if the head names no framing.
    pub fn of(headers: &[Header<'_>], is_http_1_1: bool) -> Result<Option<Framing>, &'static str> {
        match items(headers, "Transfer-Encoding").last() {
            Some(_) if !is_http_1_1 => return Err("HTTP/1.0 has no Transfer-Encoding"),
            Some(last) if last.eq_ignore_ascii_case(b"chunked") => return Ok(Some(Self::Chunked)),
            Some(_) => return Ok(Some(Self::UntilClose)),
            None => {}
        }
        let number = |digits: &[u8]| {
            let digits = str::from_utf8(digits).ok().filter(|it| !it.starts_with('+'))?;
            digits.parse().ok()
        };
        let mut lengths = items(headers, "Content-Length").map(number);
        match lengths.next() {
            None => Ok(None),
            Some(Some(first)) if lengths.all(|other| other == Some(first)) => {
                Ok(Some(Self::Length(first)))
            }
            Some(_) => Err("Content-Length is not one number"),
        }
    }
}

/// What comes next on the wire.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Rest(u64),
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailer,
    AnyBytes,
    Nothing,
}

pub(crate) struct BodyReader {
    next: Next,
    extra_bytes: usize,
}

fn malformed(what: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}

fn broken_off() -> io::Error {
    io::Error::new(io::ErrorKind::UnexpectedEof, "the connection was closed before its end")
}

impl BodyReader {
    pub fn new(framing: Framing) -> BodyReader {
        let next = match framing {
            Framing::Length(0) => Next::Nothing,
            Framing::Length(length) => Next::Rest(length),
            Framing::Chunked => Next::ChunkSize,
            Framing::UntilClose => Next::AnyBytes,
        };
        BodyReader { next, extra_bytes: 0 }
    }

    pub fn has_ended(&self) -> bool {
        self.next == Next::Nothing
    }

    /// The next piece, or `None` after the last. Dropping the future loses nothing.
    pub async fn next(&mut self, wire: &mut Wire) -> io::Result<Option<Bytes>> {
        loop {
            let limit = match self.next {
                Next::Nothing => return Ok(None),
                Next::Rest(left) | Next::Chunk(left) => left.min(READ_SIZE_MAX as u64) as usize,
                Next::AnyBytes => READ_SIZE_MAX,
                Next::ChunkSize | Next::ChunkEnd | Next::Trailer => {
                    self.read_line(wire).await?;
                    continue;
                }
            };
            let piece = wire.read(limit).await?;
            let count = piece.len() as u64;
            self.next = match self.next {
                Next::AnyBytes if count == 0 => Next::Nothing,
                _ if count == 0 => return Err(broken_off()),
                Next::Rest(left) if left == count => Next::Nothing,
                Next::Rest(left) => Next::Rest(left - count),
                Next::Chunk(left) if left == count => Next::ChunkEnd,
                Next::Chunk(left) => Next::Chunk(left - count),
                other => other,
            };
            return Ok((count > 0).then_some(piece));
        }
    }

    /// Takes one line of the chunked coding. Only CRLF ends one: a proxy that took a bare LF for data
    /// would see the body end elsewhere.
    async fn read_line(&mut self, wire: &mut Wire) -> io::Result<()> {
        let (room, mut searched) = (SIZE_LINE_BYTES + EXTRA_BYTES_MAX - self.extra_bytes, 0);
        let length = loop {
            let window = &wire.ahead[..wire.ahead.len().min(room)];
            if let Some(at) = memchr::memchr(b'\n', &window[searched..]) {
                break searched + at + 1;
            }
            searched = window.len();
            if searched == room {
                return Err(malformed("its chunk extensions or trailers are too long"));
            }
            if wire.fill().await? == 0 {
                return Err(broken_off());
            }
        };
        let line = &wire.ahead[..length];
        let text = line.strip_suffix(b"\r\n").filter(|text| !text.contains(&b'\r'));
        let text =
            text.ok_or_else(|| malformed("a line between its chunks does not end in CRLF"))?;
        self.extra_bytes += match self.next {
            Next::Trailer => length,
            _ => length.saturating_sub(SIZE_LINE_BYTES),
        };
        self.next = match self.next {
            _ if self.extra_bytes > EXTRA_BYTES_MAX => {
                return Err(malformed("its trailers are too long"));
            }
            Next::ChunkEnd if text.is_empty() => Next::ChunkSize,
            Next::ChunkEnd => return Err(malformed("a chunk is longer than its size")),
            Next::Trailer if text.is_empty() => Next::Nothing,
            Next::Trailer => Next::Trailer,
            _ => match httparse::parse_chunk_size(line) {
                Ok(httparse::Status::Complete((_, size))) if line[0].is_ascii_hexdigit() => {
                    if size == 0 { Next::Trailer } else { Next::Chunk(size) }
                }
                _ => return Err(malformed("a chunk's size is not a hexadecimal number")),
            },
        };
        wire.ahead.advance(length);
        Ok(())
    }
}
