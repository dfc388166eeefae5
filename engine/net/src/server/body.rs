//! A request's body, piece by piece, from a client that has to keep up.

use std::cell::Cell;
use std::rc::Rc;

use bytes::Bytes;
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::connection_table::ConnectionTable;
use super::lag::Lag;
use crate::pace::Pace;

/// `Expect: 100-continue` is answered by the first read, so a refusal before it costs no upload.
pub struct Body {
    incoming: Incoming,
    length: Option<u64>,
    table: Rc<ConnectionTable>,
    ended: Rc<Cell<bool>>,
    /// Runs only while we wait, so the time that the handler takes never counts against the client.
    pace: Pace,
    rate_min: u32,
    lag: Lag,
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

impl Body {
    /// The flag tells, once the body is gone, whether it was read to its end.
    pub(super) fn new(
        incoming: Incoming,
        table: &Rc<ConnectionTable>,
        lag: &Lag,
    ) -> (Self, Rc<Cell<bool>>) {
        let limits = table.limits.get();
        let ended = Rc::new(Cell::new(incoming.is_end_stream()));
        let body = Self {
            length: incoming.size_hint().exact(),
            incoming,
            table: Rc::clone(table),
            ended: Rc::clone(&ended),
            pace: Pace::new(limits.body_idle_time, limits.body_rate_min),
            rate_min: limits.body_rate_min,
            lag: lag.clone(),
        };
        (body, ended)
    }

    /// What `Content-Length` announced. A chunked body has none.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    pub fn lag(&self) -> &Lag {
        &self.lag
    }

    /// The next piece, of at most 128 KiB, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<Bytes>, BodyError> {
        while !self.ended.get() {
            if self.table.cut_off.get() {
                return Err(BodyError::Stopped);
            }
            let frame = self.lag.wait_for(self.pace.watch(self.incoming.frame())).await;
            let frame = frame.ok_or(BodyError::Shed)?;
            let frame = frame.ok_or(BodyError::TooSlow(self.rate_min))?.transpose();
            let frame = frame.map_err(|error| BodyError::Broken(crate::root_cause(&error)))?;
            self.ended.set(frame.is_none() || self.incoming.is_end_stream());
            if let Some(Ok(piece)) = frame.map(|frame| frame.into_data()) {
                self.pace.earn(piece.len());
                self.lag.earn(piece.len(), self.rate_min);
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }
}
