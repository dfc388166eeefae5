//! One request and its answer, framed by hyper.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_lite::StreamExt;
use futures_lite::future::{or, poll_once, yield_now};
use http::header::{CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION};
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::rt::ReadBufCursor;
use url::Position;

use super::early::Withheld;
use super::error::Fault;
use super::message::{Chunks, Ending, Request, Response, SEND_RATE_MIN};
use crate::head::{self, HEAD_SIZE_MAX, RawHead};
use crate::header_case::HeaderCaseWriter;
use crate::pace::Pace;
use crate::wait::within;
use crate::wire::{READ_SIZE_MAX, Wire};
use crate::{Headers, root_cause};

/// The final head and the interim ones before it, with the last read's share of the body.
const BEFORE_BODY_MAX: usize = 2 * HEAD_SIZE_MAX + READ_SIZE_MAX;
/// How long a server that has answered early gets to reset the connection over unread bytes.
const RESET_WAIT: Duration = Duration::from_secs(2);

pub(super) struct Failure {
    pub fault: Fault,
    pub may_have_arrived: bool,
    heard_nothing: bool,
}

impl Failure {
    pub fn is_dead_connection(&self) -> bool {
        self.heard_nothing && matches!(self.fault, Fault::Closed(_))
    }
}

/// Also tells whether the connection can carry another request.
pub(super) async fn run(
    wire: &mut Wire,
    request: &Request<'_>,
) -> Result<(Response, bool), Failure> {
    let progress = Rc::new(Progress::new(request));
    let exchange = converse(wire, request, &progress).await;
    let content_error = progress.content_error.take();
    let fail = |fault| Failure {
        fault,
        may_have_arrived: progress.is_sent() || progress.has_early_success(),
        heard_nothing: progress.heard.borrow().is_empty() && !progress.has_early_success(),
    };
    match (exchange, content_error) {
        (Ok((response, _)), Some(error)) if response.status.is_success() => {
            Err(fail(Fault::Content(error)))
        }
        (Err(_), Some(error)) => Err(fail(Fault::Content(error))),
        (Err(fault), None) => Err(fail(fault)),
        (Ok((mut response, _)), _) if progress.has_early_success() => {
            response.early = response.early || is_reset(wire).await;
            Ok((response, false))
        }
        (Ok(answered), _) => Ok(answered),
    }
}

/// The end of a request may have reached only the kernel's buffers. A server that closes without
/// having read it resets the connection.
async fn is_reset(wire: &mut Wire) -> bool {
    wire.half_close().await;
    let end = async {
        loop {
            match wire.discard().await {
                Ok(0) => return false,
                Ok(_) => consign_reactor::pause().await,
                Err(_) => return true,
            }
        }
    };
    within(RESET_WAIT, end).await.unwrap_or(false)
}

async fn converse(
    wire: &mut Wire,
    request: &Request<'_>,
    progress: &Rc<Progress>,
) -> Result<(Response, bool), Fault> {
    let outgoing =
        for_hyper(request, progress).map_err(|error| Fault::Request(error.to_string()))?;
    let tap =
        Tap { wire, headers: &request.headers, progress, case_writer: HeaderCaseWriter::default() };
    let (mut sender, mut hyper) = http1::Builder::new()
        .title_case_headers(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .max_header_size(HEAD_SIZE_MAX)
        .max_buf_size(READ_SIZE_MAX)
        .handshake(tap)
        .await
        .map_err(fault_of)?;

    let answer = sender.send_request(outgoing);
    let receive = async {
        let mut answer = pin!(answer);
        let answer = match progress.pace.watch(&mut answer).await {
            Some(answer) => answer,
            // The server has answered and stopped reading. Its answer may say why.
            None if progress.has_early_success() && !progress.is_sent() => {
                progress.is_withholding.set(false);
                yield_now().await;
                within(request.timeout, answer).await.ok_or(Fault::Timeout(request.timeout))?
            }
            None if progress.is_sent() => return Err(Fault::Timeout(request.timeout)),
            None => return Err(Fault::SlowReader(request.timeout)),
        };
        let (parts, body) = answer.map_err(fault_of)?.into_parts();
        progress.listening.set(false);
        let head = final_head(progress.heard.take().freeze());
        let (body, ending) = collect(body, request).await;
        let early = !progress.is_sent();
        let status = parts.status;
        let headers = parts.headers;
        Ok::<_, Fault>(Response { status, headers, head, body, ending, early, repeated: false })
    };
    let mut ended = false;
    let drive = async {
        let _ = poll_fn(|cx| hyper.poll_without_shutdown(cx)).await;
        ended = true;
        pending().await
    };
    let response = or(drive, receive).await?;
    // One more turn lets hyper conclude whether the server keeps the connection.
    let reusable = !ended
        && !response.early
        && response.ending == Ending::Whole
        && poll_once(poll_fn(|cx| hyper.poll_without_shutdown(cx))).await.is_none()
        && sender.is_ready();
    Ok((response, reusable))
}

fn for_hyper(
    request: &Request<'_>,
    progress: &Rc<Progress>,
) -> Result<http::Request<Content>, Box<dyn std::error::Error>> {
    let url = request.url;
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let mut headers = request.headers.to_map()?;
    headers.entry(HOST).or_insert(host.try_into()?);
    headers.insert(CONTENT_LENGTH, request.body_length.into());
    let mut outgoing =
        http::Request::new(Content { chunks: (request.body)(), progress: Rc::clone(progress) });
    *outgoing.uri_mut() = match request.proxy.filter(|_| !request.is_secure()) {
        Some(proxy) => {
            if let Some(value) = proxy.authorization {
                headers.insert(PROXY_AUTHORIZATION, value.try_into()?);
            }
            format!("http://{host}{path}").try_into()?
        }
        None => path.try_into()?,
    };
    *outgoing.method_mut() = request.method.clone();
    *outgoing.headers_mut() = headers;
    Ok(outgoing)
}

fn fault_of(error: hyper::Error) -> Fault {
    let cause = root_cause(&error);
    if error.is_parse() { Fault::NotHttp(cause) } else { Fault::Closed(cause) }
}

fn final_head(mut heard: Bytes) -> RawHead {
    loop {
        let head = heard.split_to(head::length(&heard).unwrap_or(0));
        if !head::status(head.trim_ascii_start()).is_some_and(|status| status.is_informational()) {
            return RawHead(head.slice_ref(head.trim_ascii_start()));
        }
    }
}

async fn collect(mut body: Incoming, request: &Request<'_>) -> (Bytes, Ending) {
    let mut bytes = BytesMut::new();
    let read = async {
        while let Some(frame) = body.frame().await {
            let Ok(frame) = frame else { return Ending::BrokenOff };
            bytes.extend_from_slice(frame.data_ref().map_or(&[][..], |data| data));
            if bytes.len() > request.response_size_max {
                bytes.truncate(request.response_size_max);
                return Ending::TooLarge;
            }
        }
        Ending::Whole
    };
    let ending = within(request.timeout, read).await.unwrap_or(Ending::BrokenOff);
    (bytes.freeze(), ending)
}

/// What the tap and the body have seen so far.
struct Progress {
    /// Only the request's bytes earn time, so the answer's head has a fixed deadline.
    pace: Pace,
    body_length: u64,
    body_unread: Cell<u64>,
    /// The bytes of head and body that are not yet written, once the head's length is known.
    unsent: Cell<Option<u64>>,
    content_error: Cell<Option<io::Error>>,
    /// All that came up to the end of the final head, kept while `listening`.
    heard: RefCell<BytesMut>,
    listening: Cell<bool>,
    /// From the request's first byte until its last, unless it is given up before.
    is_withholding: Cell<bool>,
    withheld: RefCell<Withheld>,
}

impl Progress {
    fn new(request: &Request<'_>) -> Self {
        let body_length = request.body_length;
        Self {
            pace: Pace::new(request.timeout, SEND_RATE_MIN),
            body_length,
            body_unread: Cell::new(body_length),
            unsent: Cell::new(None),
            content_error: Cell::new(None),
            heard: RefCell::default(),
            listening: Cell::new(true),
            is_withholding: Cell::new(false),
            withheld: RefCell::new(Withheld::new(request.response_size_max)),
        }
    }

    fn is_sent(&self) -> bool {
        self.unsent.get() == Some(0)
    }

    fn has_early_success(&self) -> bool {
        self.withheld.borrow().is_success()
    }

    /// hyper has to be polled again, to read what was withheld.
    fn stop_withholding(&self, cx: &Context<'_>) {
        if self.is_withholding.replace(false) {
            cx.waker().wake_by_ref();
        }
    }
}

struct Content {
    chunks: Chunks,
    progress: Rc<Progress>,
}

impl http_body::Body for Content {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let unread = self.progress.body_unread.get();
        let error = match ready!(self.chunks.poll_next(cx)) {
            Some(Ok(chunk)) if chunk.len() as u64 <= unread => {
                self.progress.body_unread.set(unread - chunk.len() as u64);
                return Poll::Ready(Some(Ok(Frame::data(chunk))));
            }
            Some(Err(error)) => error,
            Some(Ok(_)) | None => io::Error::other("it does not have the announced length"),
        };
        let kind = error.kind();
        self.progress.content_error.set(Some(error));
        Poll::Ready(Some(Err(kind.into())))
    }

    fn is_end_stream(&self) -> bool {
        self.progress.body_unread.get() == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.progress.body_unread.get())
    }
}

struct Tap<'a> {
    wire: &'a mut Wire,
    headers: &'a Headers,
    progress: &'a Progress,
    case_writer: HeaderCaseWriter,
}

impl hyper::rt::Read for Tap<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut space: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        let progress = self.progress;
        if progress.heard.borrow().len() > BEFORE_BODY_MAX {
            return Poll::Ready(Err(io::Error::other("too many interim answers")));
        }
        let mut withheld = progress.withheld.borrow_mut();
        if progress.is_withholding.get() {
            ready!(withheld.poll_refusal(cx, self.wire));
            progress.is_withholding.set(false);
        }
        let limit = space.remaining();
        let mut take = |bytes: &[u8]| {
            space.put_slice(bytes);
            if progress.listening.get() {
                progress.heard.borrow_mut().extend_from_slice(bytes);
            }
        };
        if !withheld.release(limit, &mut take) {
            ready!(self.wire.poll_read(cx, limit, take))?;
        }
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Tap<'_> {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Tap { wire, headers, progress, case_writer } = self.get_mut();
        // A server that answers early and closes makes the write fail. Its answer, or the end of
        // the connection, then comes from the reading side.
        let Ok(count) = ready!(case_writer.poll_write(cx, wire, headers, bytes)) else {
            progress.stop_withholding(cx);
            return Poll::Pending;
        };
        if progress.unsent.get().is_none() {
            let whole = head::length(bytes).unwrap_or(0) as u64 + progress.body_length;
            progress.unsent.set(Some(whole));
            progress.is_withholding.set(whole > count as u64);
        }
        progress.unsent.update(|unsent| unsent.map(|it| it.saturating_sub(count as u64)));
        progress.pace.earn(count);
        if progress.is_sent() {
            progress.pace.restart();
            progress.stop_withholding(cx);
        }
        Poll::Ready(Ok(count))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
