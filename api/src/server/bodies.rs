//! The bodies of requests and answers, as the server watches them.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use axum::body::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::time::{Instant, Sleep, sleep};

use super::connections::ConnectionState;

/// The least pace of a request's body.
const BYTES_PER_SECOND_MIN: u32 = 128;
/// How far a body may fall behind that pace.
const LAG_MAX: Duration = Duration::from_secs(75);
/// Waiting is counted in steps, so that a stop of the process is not held against the client.
const STEP: Duration = Duration::from_secs(5);

/// A request's body, which ends in an error if it comes too slowly.
pub(super) struct PacedBody {
    incoming: Incoming,
    state: ConnectionState,
    lag: Duration,
    /// Only while we wait, so the handler's own time never counts against the client.
    step: Option<Pin<Box<Sleep>>>,
}

impl PacedBody {
    pub fn new(incoming: Incoming, state: ConnectionState) -> Self {
        Self { incoming, state, lag: Duration::ZERO, step: None }
    }
}

impl Body for PacedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let this = self.get_mut();
        let polled = Pin::new(&mut this.incoming).poll_frame(cx);
        this.state.note_stalled(polled.is_pending());
        if let Poll::Ready(frame) = &polled {
            if let Some(step) = this.step.take() {
                this.lag += STEP.saturating_sub(step.deadline() - Instant::now());
            }
            let data = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
            let earned = Duration::from_secs(data.map_or(0, Bytes::len) as u64);
            this.lag = this.lag.saturating_sub(earned / BYTES_PER_SECOND_MIN);
            return polled.map_err(Into::into);
        }
        while this.lag < LAG_MAX {
            ready!(this.step.get_or_insert_with(|| Box::pin(sleep(STEP))).as_mut().poll(cx));
            this.step = None;
            this.lag += STEP;
        }
        let text = format!("it came at less than {BYTES_PER_SECOND_MIN} bytes a second");
        Poll::Ready(Some(Err(io::Error::new(io::ErrorKind::TimedOut, text).into())))
    }

    fn is_end_stream(&self) -> bool {
        self.incoming.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.incoming.size_hint()
    }
}

/// An answer's body. hyper drops it when it has taken the last of it.
pub(super) struct AnswerBody {
    pub body: axum::body::Body,
    pub state: ConnectionState,
}

impl Body for AnswerBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for AnswerBody {
    fn drop(&mut self) {
        self.state.note_answered();
    }
}
