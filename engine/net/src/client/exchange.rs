//! One request and its answer.

use std::future::poll_fn;
use std::io;
use std::task::Poll;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures_lite::StreamExt;
use http::StatusCode;
use url::Position;

use super::early::EarlyAnswer;
use super::error::Fault;
use super::message::{Chunks, Ending, Request, Response, SEND_RATE_MIN};
use super::response_head::ResponseHead;
use crate::framing::{BodyReader, Framing};
use crate::head::{self, HEAD_SIZE_MAX, HeadError, RawHead};
use crate::pace::Pace;
use crate::wait::within;
use crate::wire::Wire;

/// Of the heads before the final one.
const INTERIM_BYTES_MAX: usize = HEAD_SIZE_MAX;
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

struct Exchange<'a> {
    wire: &'a mut Wire,
    request: &'a Request<'a>,
    early: EarlyAnswer,
    /// The whole request is written.
    is_sent: bool,
    head_bytes: usize,
}

/// Also tells whether the connection can carry another request.
pub(super) async fn run(
    wire: &mut Wire,
    request: &Request<'_>,
) -> Result<(Response, bool), Failure> {
    let mut exchange = Exchange::new(wire, request);
    exchange.converse().await.map_err(|fault| Failure {
        fault,
        may_have_arrived: exchange.is_sent || exchange.early.is_success,
        heard_nothing: exchange.head_bytes == 0 && exchange.wire.ahead.is_empty(),
    })
}

/// Leaves the answer's body unread, so the connection can carry nothing more.
pub(super) async fn status(wire: &mut Wire, request: &Request<'_>) -> Result<StatusCode, Fault> {
    Ok(Exchange::new(wire, request).ask().await?.1.status)
}

impl<'a> Exchange<'a> {
    fn new(wire: &'a mut Wire, request: &'a Request<'a>) -> Self {
        let early = EarlyAnswer::new(request.response_size_max);
        Self { wire, request, early, is_sent: false, head_bytes: 0 }
    }

    /// Sends the request, and reads up to the answer's body.
    async fn ask(&mut self) -> Result<(RawHead, ResponseHead), Fault> {
        let timeout = self.request.timeout;
        self.send().await?;
        let too_slow =
            if self.is_sent { Fault::Timeout(timeout) } else { Fault::SlowReader(timeout) };
        Pace::new(timeout, SEND_RATE_MIN).watch(self.read_final_head()).await.ok_or(too_slow)?
    }

    async fn converse(&mut self) -> Result<(Response, bool), Fault> {
        let (head, ResponseHead { status, framing, keeps_alive }) = self.ask().await?;
        let (body, ending) = self.read_body(framing).await;
        let early = !self.is_sent || self.early.is_success && Box::pin(is_reset(self.wire)).await;
        let is_reusable = keeps_alive
            && self.is_sent
            && !self.early.is_success
            && ending == Ending::Whole
            && self.wire.ahead.is_empty();
        self.wire.free_buffer();
        Ok((Response { status, head, body, ending, early, repeated: false }, is_reusable))
    }

    /// It also succeeds if the server has cut the request short, since its answer may say why.
    async fn send(&mut self) -> Result<(), Fault> {
        let (request, wire, early) = (self.request, &mut *self.wire, &mut self.early);
        let pace = Pace::new(request.timeout, SEND_RATE_MIN);
        let (mut chunks, mut unread) = ((request.body)(), request.body_length);
        let first = next_chunk(&mut chunks, &mut unread).await?;
        let (mut piece, mut has_begun) = (Bytes::from(encode(request, &first)?), false);
        while !piece.is_empty() {
            let write = poll_fn(|cx| match has_begun && early.poll_refusal(cx, wire).is_ready() {
                true => Poll::Ready(None),
                false => wire.poll_write(cx, &piece).map(Result::ok),
            });
            match pace.watch(write).await {
                Some(Some(count @ 1..)) => {
                    piece.advance(count);
                    pace.earn(count);
                    has_begun = true;
                }
                None if !early.is_success => return Err(Fault::SlowReader(request.timeout)),
                _ => return Ok(()),
            }
            if piece.is_empty() {
                piece = next_chunk(&mut chunks, &mut unread).await?;
            }
        }
        let flush = poll_fn(|cx| match wire.poll_flush(cx) {
            Poll::Ready(flushed) => Poll::Ready(flushed.is_ok()),
            Poll::Pending => early.poll_refusal(cx, wire).map(|()| false),
        });
        match pace.watch(flush).await {
            None if !early.is_success => return Err(Fault::SlowReader(request.timeout)),
            flushed => self.is_sent = flushed == Some(true),
        }
        Ok(())
    }

    async fn read_final_head(&mut self) -> Result<(RawHead, ResponseHead), Fault> {
        while self.head_bytes <= INTERIM_BYTES_MAX {
            let head =
                head::read(self.wire, head::ANSWER_START).await.map_err(|error| match error {
                    HeadError::TooLarge | HeadError::WrongStart => {
                        Fault::NotHttp(error.to_string())
                    }
                    HeadError::Closed | HeadError::Io(_) => match self.wire.certificate_refusal() {
                        Some(alert) => Fault::ClientCertificate(alert.to_owned()),
                        None => Fault::Closed(error.to_string()),
                    },
                })?;
            self.head_bytes += head.len();
            let parsed = ResponseHead::parse(&head)?;
            if !parsed.status.is_informational() {
                return Ok((RawHead(head), parsed));
            }
        }
        Err(Fault::Closed("too many interim answers".to_owned()))
    }

    async fn read_body(&mut self, framing: Framing) -> (Bytes, Ending) {
        let (mut reader, mut bytes) = (BodyReader::new(framing), Vec::new());
        let (size_max, timeout) = (self.request.response_size_max, self.request.timeout);
        let read = async {
            // Past the cut in an early answer, bytes are missing.
            while !self.early.is_cut || self.wire.ahead.len() > HEAD_SIZE_MAX {
                match reader.next(self.wire).await {
                    Ok(Some(piece)) => bytes.extend_from_slice(&piece),
                    Ok(None) => return Ending::Whole,
                    Err(_) => return Ending::BrokenOff,
                }
                if bytes.len() > size_max {
                    break;
                }
            }
            Ending::TooLarge
        };
        let ending = within(timeout, read).await.unwrap_or(Ending::BrokenOff);
        bytes.truncate(size_max);
        (bytes.into(), ending)
    }
}

/// Empty once nothing is `unread`.
async fn next_chunk(chunks: &mut Chunks, unread: &mut u64) -> Result<Bytes, Fault> {
    while *unread > 0 {
        let chunk = chunks.next().await.transpose().map_err(Fault::Content)?;
        let wrong_length =
            || Fault::Content(io::Error::other("it does not have the announced length"));
        let chunk = chunk.filter(|chunk| chunk.len() as u64 <= *unread).ok_or_else(wrong_length)?;
        *unread -= chunk.len() as u64;
        if !chunk.is_empty() {
            return Ok(chunk);
        }
    }
    Ok(Bytes::new())
}

fn encode(request: &Request<'_>, body_start: &[u8]) -> Result<Vec<u8>, Fault> {
    let (url, method) = (request.url, &request.method);
    let host = &url[Position::BeforeHost..Position::AfterPort];
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let mut headers = request.headers.clone();
    headers.set_default("Host", host);
    headers.set("Content-Length", request.body_length.to_string());
    let request_line = match request.proxy.filter(|_| !request.is_secure()) {
        Some(proxy) => {
            proxy.authorization.into_iter().for_each(|it| headers.set("Proxy-Authorization", it));
            format!("{method} http://{host}{path} HTTP/1.1\r\n")
        }
        None => format!("{method} {path} HTTP/1.1\r\n"),
    };
    headers
        .into_message(&request_line, body_start)
        .map_err(|error| Fault::Request(error.to_string()))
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
