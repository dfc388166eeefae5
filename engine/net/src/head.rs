//! The head of a request or response as raw bytes: finding its end, and unfolding its lines.

use std::borrow::Cow;
use std::io;

use bytes::{Buf, Bytes};

use crate::wire::Wire;

/// The start line and all headers of one request or response, in bytes.
pub const HEAD_SIZE_MAX: usize = 64 * 1024;
pub const HEADERS_MAX: usize = 100;
/// How the head of an answer begins.
pub(crate) const ANSWER_START: &[u8] = b"HTTP/";

#[derive(Debug, thiserror::Error)]
pub(crate) enum HeadError {
    #[error("the headers are longer than {HEAD_SIZE_MAX} bytes")]
    TooLarge,
    #[error("the connection was closed")]
    Closed,
    #[error("it does not start with a status line")]
    WrongStart,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Takes the next head off the wire, with the empty line that ends it. It must begin with `start`.
pub(crate) async fn read(wire: &mut Wire, start: &[u8]) -> Result<Bytes, HeadError> {
    let mut searched = 0;
    let mut skipped = 0;
    loop {
        // Some clients send a line break after their body.
        let breaks = wire.ahead.iter().take_while(|byte| b"\r\n".contains(byte)).count();
        wire.ahead.advance(breaks);
        skipped += breaks;
        let window = &wire.ahead[..wire.ahead.len().min(HEAD_SIZE_MAX)];
        if !window.iter().zip(start).all(|(seen, expected)| seen == expected) {
            return Err(HeadError::WrongStart);
        }
        if let Some(length) = length(&window[searched..]) {
            return Ok(wire.ahead.split_to(searched + length).freeze());
        }
        if skipped + window.len() >= HEAD_SIZE_MAX {
            return Err(HeadError::TooLarge);
        }
        searched = window.len().saturating_sub(2);
        if wire.fill().await? == 0 {
            return Err(HeadError::Closed);
        }
    }
}

/// The count of bytes up to and including the first empty line. Lines may end in a bare LF.
pub(crate) fn length(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'\n', bytes).find_map(|at| match bytes[at + 1..] {
        [b'\n', ..] => Some(at + 2),
        [b'\r', b'\n', ..] => Some(at + 3),
        _ => None,
    })
}

/// Joins each line that starts with white space to the one before.
pub(crate) fn unfold(head: &[u8]) -> Cow<'_, [u8]> {
    let mut folds = memchr::memchr_iter(b'\n', head)
        .filter(|at| matches!(head.get(at + 1), Some(b' ' | b'\t')))
        .peekable();
    if folds.peek().is_none() {
        return Cow::Borrowed(head);
    }
    let mut unfolded = Vec::with_capacity(head.len());
    let mut start = 0;
    for at in folds {
        let line = &head[start..at];
        unfolded.extend_from_slice(line.strip_suffix(b"\r").unwrap_or(line));
        start = at + 1;
    }
    unfolded.extend_from_slice(&head[start..]);
    Cow::Owned(unfolded)
}

/// The header lines alone: no start line, and no empty line after them.
pub(crate) fn header_lines(head: &[u8]) -> &[u8] {
    let lines = memchr::memchr(b'\n', head).map_or(&[][..], |at| &head[at + 1..]);
    lines.strip_suffix(b"\r\n").or_else(|| lines.strip_suffix(b"\n")).unwrap_or(lines)
}

/// The status in a response's first line.
pub(crate) fn status(head: &[u8]) -> Option<http::StatusCode> {
    let mut words = head.strip_prefix(ANSWER_START)?.split(u8::is_ascii_whitespace);
    http::StatusCode::from_bytes(words.nth(1)?).ok()
}

/// The start line and headers, byte for byte as they came.
#[derive(Debug, Clone)]
pub struct RawHead(pub(crate) Bytes);

impl RawHead {
    /// Each with its line end. Neither the start line nor the empty line is among them.
    pub fn header_lines(&self) -> &[u8] {
        header_lines(&self.0)
    }
}
