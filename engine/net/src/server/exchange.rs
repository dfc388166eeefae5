//! One request and its answer.

use bytes::Bytes;
use http::{Method, StatusCode};

use super::body::Body;
use super::connection_table::TableEntry;
use super::handler::{Handler, Peer, Request, Response};
use super::request_head::RequestHead;
use crate::framing::BodyReader;
use crate::head::RawHead;
use crate::wait::within;
use crate::wire::Wire;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    Request,
    Close,
    /// The client may still be sending.
    Linger,
}

pub(super) async fn run(
    wire: &mut Wire,
    head: Bytes,
    peer: &Peer,
    entry: &TableEntry,
    handler: &impl Handler,
) -> Next {
    entry.lag.restart();
    let RequestHead { method, uri, is_http_1_1, framing, expects_continue, keeps_alive } =
        match RequestHead::parse(&head) {
            Ok(parsed) => parsed,
            Err(refusal) => return refuse(wire, refusal, entry).await,
        };
    let wants_body = method != Method::HEAD;
    let mut reader = BodyReader::new(framing);
    let body = Body::new(wire, &mut reader, framing, expects_continue, entry);
    let mut response =
        handler.handle(Request { method, uri, head: RawHead(head), peer, body }).await;
    let next = match (reader.has_ended(), keeps_alive && !entry.is_retired()) {
        (false, _) => Next::Linger,
        (true, false) => Next::Close,
        (true, true) => Next::Request,
    };
    if next == Next::Request && !is_http_1_1 {
        response.headers.add("Connection", "keep-alive");
    }
    wire.free_buffer();
    send(wire, &encode(response, next, wants_body), next, entry).await
}

/// Answers a request that gets no further than its head.
pub(super) async fn refuse(wire: &mut Wire, refusal: Response, entry: &TableEntry) -> Next {
    send(wire, &encode(refusal, Next::Linger, true), Next::Linger, entry).await
}

async fn send(wire: &mut Wire, answer: &[u8], next: Next, entry: &TableEntry) -> Next {
    entry.lag.restart();
    let write = within(entry.table.limits.get().body_idle_time, wire.write_all(answer));
    match entry.lag.wait_for(write).await {
        Some(Some(Ok(()))) => next,
        _ => Next::Close,
    }
}

pub(super) fn encode(
    Response { status, mut headers, body }: Response,
    next: Next,
    wants_body: bool,
) -> Vec<u8> {
    if next != Next::Request {
        headers.add("Connection", "close");
    }
    headers.add("Content-Length", body.len().to_string());
    if !headers.has("Date") {
        headers.add("Date", httpdate::fmt_http_date(std::time::SystemTime::now()));
    }
    let reason = status.canonical_reason().unwrap_or_default();
    let status_line = ["HTTP/1.1 ", status.as_str(), " ", reason, "\r\n"].concat();
    headers.into_message(&status_line, if wants_body { &body } else { &[] }).unwrap_or_else(
        |error| {
            tracing::error!("cannot send an answer: {error}");
            encode(Response::empty(StatusCode::INTERNAL_SERVER_ERROR), next, wants_body)
        },
    )
}
