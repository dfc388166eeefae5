//! A request's body, piece by piece, from a client that has to keep up.

use std::io;

use bytes::{Buf, Bytes};

use super::connection_table::TableEntry;
use super::lag::Lag;
use crate::framing::{BodyReader, Framing};
use crate::pace::Pace;
use crate::wire::Wire;

const CONTINUE: &[u8] = b"HTTP/1.1 100 Continue\r\n\r\n";

/// `Expect: 100-continue` is answered by the first read, so a refusal before it costs no upload.
pub struct Body<'a> {
    wire: &'a mut Wire,
    reader: &'a mut BodyReader,
    length: Option<u64>,
    /// What the client waits for before it sends.
    invitation: &'static [u8],
    entry: &'a TableEntry,
    /// Runs only while we wait, so the time that the handler takes never counts against the client.
    pace: Pace,
    rate_min: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the sender fell silent, or sent less than {0} bytes a second")]
    TooSlow(u32),
    #[error("the body broke off or is badly framed: {0}")]
    Broken(String),
    #[error("the server stopped before the body was complete")]
    Stopped,
    #[error("the request had to give way to others, as connections or memory were short")]
    Shed,
}

impl<'a> Body<'a> {
    pub(super) fn new(
        wire: &'a mut Wire,
        reader: &'a mut BodyReader,
        framing: Framing,
        expects_continue: bool,
        entry: &'a TableEntry,
    ) -> Self {
        let limits = entry.table.limits.get();
        Self {
            wire,
            reader,
            length: if let Framing::Length(length) = framing { Some(length) } else { None },
            invitation: if expects_continue { CONTINUE } else { &[] },
            entry,
            pace: Pace::new(limits.body_idle_time, limits.body_rate_min),
            rate_min: limits.body_rate_min,
        }
    }

    /// What `Content-Length` announced. A chunked body has none.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    pub fn lag(&self) -> &Lag {
        &self.entry.lag
    }

    /// The next piece, of at most 128 KiB, or `None` after the last. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Bytes>, BodyError> {
        if self.reader.has_ended() {
            return Ok(None);
        }
        if self.entry.table.cut_off.get() {
            return Err(BodyError::Stopped);
        }
        let read = async {
            while !self.invitation.is_empty() {
                let count = self.wire.write(self.invitation).await?;
                self.invitation.advance(count);
            }
            self.reader.next(self.wire).await
        };
        let lag = &self.entry.lag;
        let piece: io::Result<_> = lag
            .wait_for(self.pace.watch(read))
            .await
            .ok_or(BodyError::Shed)?
            .ok_or(BodyError::TooSlow(self.rate_min))?;
        let piece = piece.map_err(|error| BodyError::Broken(error.to_string()))?;
        let count = piece.as_ref().map_or(0, Bytes::len);
        self.pace.earn(count);
        lag.earn(count, self.rate_min);
        Ok(piece)
    }
}
