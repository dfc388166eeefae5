//! Corrects the spelling of header names on their way from hyper to the wire.

use std::io;
use std::task::{Context, Poll, ready};

use crate::wire::Wire;
use crate::{Headers, head};

/// How much of the body may share a write with the head.
const FIRST_WRITE_BODY_MAX: usize = 64 * 1024;

/// Writes one message. hyper's first write holds the whole head.
#[derive(Default)]
pub(crate) struct HeaderCaseWriter {
    /// What is still unsent of the first write, once that has been seen.
    corrected: Option<Vec<u8>>,
}

impl HeaderCaseWriter {
    pub fn poll_write(
        &mut self,
        cx: &Context<'_>,
        wire: &mut Wire,
        headers: &Headers,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let corrected = self.corrected.get_or_insert_with(|| {
            let head_length = head::length(bytes).unwrap_or(0);
            let mut copy = bytes[..bytes.len().min(head_length + FIRST_WRITE_BODY_MAX)].to_vec();
            headers.restore_case(&mut copy[..head_length]);
            copy
        });
        if corrected.is_empty() {
            return wire.poll_write(cx, bytes);
        }
        let count = ready!(wire.poll_write(cx, corrected))?;
        corrected.drain(..count);
        Poll::Ready(Ok(count))
    }
}
