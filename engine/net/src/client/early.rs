//! An answer that begins while the request is still being written.
//!
//! Some servers send a 2xx head first and read the body afterwards. hyper would stop writing as soon
//! as such an answer is complete, so it is withheld from hyper until the request is out. Any other
//! answer is passed on at once, and ends the request.

use std::task::{Context, Poll};

use bytes::{Buf, BytesMut};

use crate::head::{self, HEAD_SIZE_MAX};
use crate::wire::{READ_SIZE_MAX, Wire};

/// After this much work in one poll, other tasks get a turn.
const READS_IN_A_ROW_MAX: usize = 8;

pub(super) struct Withheld {
    bytes: BytesMut,
    bytes_max: usize,
    /// Where the first head starts that is not an interim one.
    head_start: usize,
    is_success: bool,
    has_ended: bool,
    /// More came than is kept. It was still read, so that a server that echoes goes on reading.
    is_cut: bool,
}

impl Withheld {
    pub fn new(body_bytes_max: usize) -> Self {
        Self {
            bytes: BytesMut::new(),
            // Leaves room for the framing of chunks.
            bytes_max: body_bytes_max.saturating_mul(2).saturating_add(2 * HEAD_SIZE_MAX),
            head_start: 0,
            is_success: false,
            has_ended: false,
            is_cut: false,
        }
    }

    /// Whether a 2xx head has come.
    pub fn is_success(&self) -> bool {
        self.is_success
    }

    /// Reads what has come. Ready once that should end the request.
    pub fn poll_refusal(&mut self, cx: &Context<'_>, wire: &mut Wire) -> Poll<()> {
        for _ in 0..READS_IN_A_ROW_MAX {
            if self.has_ended {
                // A server may close its side and still read.
                return if self.is_success { Poll::Pending } else { Poll::Ready(()) };
            }
            let count = std::task::ready!(wire.poll_read(cx, READ_SIZE_MAX, |it| self.keep(it)));
            self.has_ended = !matches!(count, Ok(1..));
            if !self.is_success && self.is_refusal() {
                return Poll::Ready(());
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    /// Hands `take` up to `limit` bytes, or none at the end. False if the wire is to be read instead.
    pub fn release(&mut self, limit: usize, take: impl FnOnce(&[u8])) -> bool {
        if self.bytes.is_empty() && !self.has_ended && !self.is_cut {
            return false;
        }
        let count = limit.min(self.bytes.len());
        take(&self.bytes[..count]);
        self.bytes.advance(count);
        true
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = self.bytes_max - self.bytes.len();
        self.is_cut |= bytes.len() > room;
        self.bytes.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn is_refusal(&mut self) -> bool {
        while let Some(length) = head::length(&self.bytes[self.head_start..]) {
            match head::status(self.bytes[self.head_start..][..length].trim_ascii_start()) {
                Some(status) if status.is_informational() => self.head_start += length,
                status => {
                    self.is_success = status.is_some_and(|status| status.is_success());
                    return !self.is_success;
                }
            }
        }
        let start = self.bytes[self.head_start..].trim_ascii_start();
        let is_http = start.iter().zip(b"HTTP/").all(|(seen, expected)| seen == expected);
        !is_http || self.bytes.len() > HEAD_SIZE_MAX
    }
}
