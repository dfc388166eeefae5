//! An answer that begins while the request is still being written.
//!
//! Some servers send a 2xx head first and read the body afterwards, so the request goes on after
//! one. Any other answer ends the request.

use std::task::{Context, Poll};

use crate::head::{self, ANSWER_START, HEAD_SIZE_MAX};
use crate::wire::Wire;

/// After this much work in one poll, other tasks get a turn.
const READS_IN_A_ROW_MAX: usize = 32;

/// Its bytes stay in the wire's buffer.
pub(super) struct EarlyAnswer {
    bytes_max: usize,
    /// Where the first head starts that is not an interim one.
    head_start: usize,
    has_ended: bool,
    /// A 2xx head has come.
    pub is_success: bool,
    /// More came than is kept. It was still read, so that a server that echoes goes on reading.
    pub is_cut: bool,
}

impl EarlyAnswer {
    pub fn new(body_bytes_max: usize) -> Self {
        Self {
            // Leaves room for the framing of chunks.
            bytes_max: body_bytes_max.saturating_mul(2).saturating_add(3 * HEAD_SIZE_MAX),
            head_start: 0,
            has_ended: false,
            is_success: false,
            is_cut: false,
        }
    }

    /// Reads what has come. Ready once that should end the request.
    pub fn poll_refusal(&mut self, cx: &Context<'_>, wire: &mut Wire) -> Poll<()> {
        for _ in 0..READS_IN_A_ROW_MAX {
            if self.has_ended {
                // A server may close its side and still read.
                return if self.is_success { Poll::Pending } else { Poll::Ready(()) };
            }
            self.has_ended = !matches!(std::task::ready!(wire.poll_fill(cx)), Ok(1..));
            self.is_cut |= wire.ahead.len() > self.bytes_max;
            wire.ahead.truncate(self.bytes_max);
            if !self.is_success && self.is_refusal(&wire.ahead) {
                return Poll::Ready(());
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn is_refusal(&mut self, bytes: &[u8]) -> bool {
        while let Some(length) = head::length(&bytes[self.head_start..]) {
            match head::status(bytes[self.head_start..][..length].trim_ascii_start()) {
                Some(status) if status.is_informational() => self.head_start += length,
                status => {
                    self.is_success = status.is_some_and(|status| status.is_success());
                    return !self.is_success;
                }
            }
        }
        let start = bytes[self.head_start..].trim_ascii_start();
        let is_http = start.iter().zip(ANSWER_START).all(|(seen, expected)| seen == expected);
        !is_http || bytes.len() > HEAD_SIZE_MAX
    }
}
