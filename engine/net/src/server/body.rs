//! A request's body, piece by piece, from a client that has to keep up.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http_body::Body as _;
use http_body_util::BodyExt;
use hyper::body::Incoming;

use super::roster::Roster;
use crate::wait::within;

/// `Expect: 100-continue` is answered by the first read, so a refusal before it costs no upload.
pub struct Body {
    incoming: Incoming,
    length: Option<u64>,
    roster: Rc<Roster>,
    ended: Rc<Cell<bool>>,
    /// How much longer we would wait. Waiting spends it and bytes earn it back, so the time that
    /// the handler takes never counts against the client.
    patience: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the sender fell silent, or sent less than {0} bytes a second")]
    TooSlow(u32),
    #[error("the body broke off or is badly framed: {0}")]
    Broken(String),
    #[error("the server stopped before the body was complete")]
    Stopped,
}

impl Body {
    /// The flag tells, once the body is gone, whether it was read to its end.
    pub(super) fn new(incoming: Incoming, roster: &Rc<Roster>) -> (Self, Rc<Cell<bool>>) {
        let ended = Rc::new(Cell::new(incoming.is_end_stream()));
        let body = Self {
            length: incoming.size_hint().exact(),
            incoming,
            roster: Rc::clone(roster),
            ended: Rc::clone(&ended),
            patience: roster.limits.body_idle_time,
        };
        (body, ended)
    }

    /// What `Content-Length` announced. A chunked body has none.
    pub fn length(&self) -> Option<u64> {
        self.length
    }

    /// The next piece, of at most 128 KiB, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<Bytes>, BodyError> {
        let limits = self.roster.limits;
        while !self.ended.get() {
            if self.roster.cut_off.get() {
                return Err(BodyError::Stopped);
            }
            let started = Instant::now();
            let frame = within(self.patience, self.incoming.frame()).await;
            let frame = frame.ok_or(BodyError::TooSlow(limits.body_rate_min))?.transpose();
            let frame = frame.map_err(|error| BodyError::Broken(crate::root_cause(&error)))?;
            self.ended.set(frame.is_none() || self.incoming.is_end_stream());
            if let Some(Ok(piece)) = frame.map(|frame| frame.into_data()) {
                let earned = Duration::from_secs(piece.len() as u64) / limits.body_rate_min.max(1);
                let left = (self.patience + earned).checked_sub(started.elapsed());
                self.patience = left.unwrap_or_default().min(limits.body_idle_time);
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }
}
