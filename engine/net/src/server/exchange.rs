//! One request and its answer, framed by hyper.
//!
//! hyper is driven from here rather than left to run: the handler is not its child, so a broken
//! connection cannot cancel it, and hyper is stopped before it can parse a pipelined request whose
//! raw head we have not seen.

use std::cell::{Cell, OnceCell};
use std::convert::Infallible;
use std::future::{pending, poll_fn};
use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use bytes::{Buf, Bytes};
use futures_lite::future::or;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::request::Parts;
use http::{HeaderValue, StatusCode, Version};
use http_body_util::Full;
use hyper::rt::ReadBufCursor;
use hyper::server::conn::http1;
use hyper::service::service_fn;

use super::body::Body;
use super::connection_table::TableEntry;
use super::handler::{Handler, Peer, Request, Response};
use crate::Headers;
use crate::head::{self, RawHead};
use crate::header_case::HeaderCaseWriter;
use crate::wait::within;
use crate::wire::{READ_SIZE_MAX, Wire};

pub(super) enum Next {
    Request,
    Close,
    /// The client may still be sending.
    Linger,
}

pub(super) async fn run(
    wire: &mut Wire,
    head: Bytes,
    peer: &Rc<Peer>,
    entry: &TableEntry,
    handler: &impl Handler,
) -> Next {
    let table = &entry.table;
    let lag = &entry.lag;
    let idle_time = table.limits.get().body_idle_time;
    lag.restart();
    let request = Cell::new(None);
    let response = Cell::new(None);
    let answer = Answer::default();
    let service = service_fn(|parsed| {
        request.set(Some(parsed));
        poll_fn(|_| {
            response.take().map_or(Poll::Pending, |it| Poll::Ready(Ok::<_, Infallible>(it)))
        })
    });
    let unfolded = head::unfold(&head);
    let tap =
        Tap { wire, head: &unfolded, answer: &answer, case_writer: HeaderCaseWriter::default() };
    let mut hyper = http1::Builder::new()
        .half_close(true)
        .title_case_headers(true)
        .max_buf_size(READ_SIZE_MAX)
        .serve_connection(tap, service);

    // If hyper ends without a request, it has answered the malformed head itself.
    let parsed = drive(|cx| hyper.poll_without_shutdown(cx), || request.take());
    let Some(Some(parsed)) = within(idle_time, parsed).await else {
        return Next::Linger;
    };
    let (parts, incoming) = parsed.into_parts();
    let wants_more = wants_keep_alive(&parts);
    let (body, body_ended) = Body::new(incoming, table, lag);
    let Parts { method, uri, headers, .. } = parts;
    let head = RawHead(head.clone());
    let peer = Rc::clone(peer);

    let mut broken = false;
    let feed_body = async {
        let _ = poll_fn(|cx| hyper.poll_without_shutdown(cx)).await;
        broken = true;
        pending().await
    };
    let made =
        or(handler.handle(Request { method, uri, headers, head, peer, body }), feed_body).await;
    if broken {
        return Next::Close;
    }

    let next = match (body_ended.get(), wants_more && !entry.is_retired()) {
        (false, _) => Next::Linger,
        (true, false) => Next::Close,
        (true, true) => Next::Request,
    };
    response.set(Some(for_hyper(made, &next, &answer)));
    let sent = drive(|cx| hyper.poll_without_shutdown(cx), || answer.sent.get().then_some(()));
    lag.restart();
    if lag.wait_for(within(idle_time, sent)).await.flatten().flatten().is_none() {
        return Next::Close;
    }
    let http1::Parts { io, read_buf, .. } = hyper.into_parts();
    io.wire.put_back(&read_buf);
    next
}

/// Polls hyper until `reached` gives a value. `None` if hyper ends first.
async fn drive<T>(
    mut poll_hyper: impl FnMut(&mut Context<'_>) -> Poll<hyper::Result<()>>,
    mut reached: impl FnMut() -> Option<T>,
) -> Option<T> {
    poll_fn(|cx| match (poll_hyper(cx), reached()) {
        (Poll::Pending, None) => Poll::Pending,
        (_, value) => Poll::Ready(value),
    })
    .await
}

fn wants_keep_alive(request: &Parts) -> bool {
    let headers = &request.headers;
    let says = |token: &[u8]| {
        let values = headers.get_all(CONNECTION).into_iter();
        let mut tokens = values.flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
        tokens.any(|said| said.trim_ascii().eq_ignore_ascii_case(token))
    };
    // A proxy in front of us may have framed such a request the other way.
    let ambiguous = headers.contains_key(TRANSFER_ENCODING) && headers.contains_key(CONTENT_LENGTH);
    !ambiguous && !says(b"close") && (request.version == Version::HTTP_11 || says(b"keep-alive"))
}

fn for_hyper(made: Response, next: &Next, answer: &Answer) -> http::Response<Full<Bytes>> {
    let mut response = http::Response::new(Full::default());
    match made.headers.to_map() {
        Ok(map) => {
            *response.status_mut() = made.status;
            *response.headers_mut() = map;
            *response.body_mut() = Full::new(made.body);
        }
        Err(error) => {
            tracing::error!("cannot send an answer: {error}");
            *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
        }
    }
    if !matches!(next, Next::Request) {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    answer.headers.get_or_init(|| made.headers);
    response
}

#[derive(Default)]
struct Answer {
    /// Set once the handler is done. Before that, hyper writes `100 Continue` at most.
    headers: OnceCell<Headers>,
    sent: Cell<bool>,
}

/// The connection as hyper sees it: the unfolded head, then the wire.
struct Tap<'a> {
    wire: &'a mut Wire,
    head: &'a [u8],
    answer: &'a Answer,
    case_writer: HeaderCaseWriter,
}

impl hyper::rt::Read for Tap<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut space: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        if self.head.is_empty() {
            return self
                .wire
                .poll_read(cx, space.remaining(), |it| space.put_slice(it))
                .map_ok(drop);
        }
        let count = self.head.len().min(space.remaining());
        space.put_slice(&self.head[..count]);
        self.head.advance(count);
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Tap<'_> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let tap = self.get_mut();
        match tap.answer.headers.get() {
            Some(headers) => tap.case_writer.poll_write(cx, tap.wire, headers, bytes),
            None => tap.wire.poll_write(cx, bytes),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.answer.headers.get().is_none() {
            return Poll::Ready(Ok(()));
        }
        // The answer is out. hyper would go on to the next request if this flush ended.
        self.answer.sent.set(true);
        Poll::Pending
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
