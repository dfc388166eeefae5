//! One connection's life: handshake, request after request, and a close that loses no answer.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;

use super::connection_table::{ConnectionTable, TableEntry};
use super::exchange::{self, Next};
use super::handler::{Handler, Peer, Response};
use super::limits::Limits;
use super::port::Arrival;
use crate::head::{self, HeadError};
use crate::proxy_protocol::{NoProxyHeader, ProxyHeaderReader};
use crate::wait::within;
use crate::wire::Wire;
use consign_reactor::TcpStream;
use consign_reactor::cpu::Work;

/// A client that has sent nothing for so long after an early answer is done sending.
const LINGER_SILENCE: Duration = Duration::from_secs(2);
/// Lets the reactor run between reads of a body that nobody wants.
const LINGER_PAUSE: Duration = Duration::from_micros(20);

pub(super) async fn admit<H: Handler>(
    arrival: Arrival,
    table: &Rc<ConnectionTable>,
    handler: &Rc<H>,
) {
    let Arrival { mut stream, address, load, at } = arrival;
    let Some(entry) = table.enter(at).await else {
        if handler.tls().is_none() {
            // A new socket's buffer is empty, so this cannot block.
            let refusal =
                Response::text(StatusCode::SERVICE_UNAVAILABLE, "too many open connections")
                    .with_header("Retry-After", "5");
            let _ = stream.write_all(&exchange::encode(refusal, Next::Close, true));
        }
        return;
    };
    let wire = match TcpStream::from_std(stream) {
        Ok(stream) => Wire::plain(stream),
        Err(error) => return tracing::warn!("cannot take the connection from {address}: {error}"),
    };
    let handler = Rc::clone(handler);
    let task = async move {
        serve(wire, address, entry, &*handler).await;
        drop(load);
    };
    consign_reactor::spawn(task);
}

async fn serve(mut wire: Wire, address: SocketAddr, mut entry: TableEntry, handler: &impl Handler) {
    let limits = entry.table.limits.get();
    let mut proxied_client = None;
    if handler.expects_proxy_header(address.ip()) {
        let header = async { within(limits.head_time, read_proxy_header(&mut wire)).await? };
        match entry.unless_shed(header).await {
            Some(Ok(client)) => proxied_client = client,
            Some(Err(error)) => {
                return tracing::warn!("a connection from {address} is closed: {error}");
            }
            None => return,
        }
    }
    if let Some(tls) = handler.tls() {
        let Ok(session) = tls.session() else { return };
        let handshake = Box::pin(wire.secure(session, Work::New));
        match entry.unless_shed(within(limits.head_time, handshake)).await {
            Some(Ok(secured)) => wire = secured,
            Some(Err(error)) => return tracing::debug!("no TLS with {address}: {error}"),
            None => return,
        }
    }
    let peer = Peer { address, proxied_client, certificate: wire.peer_certificate() };
    loop {
        let limits = entry.table.limits.get();
        let Some(head) = entry.unless_shed(next_head(&mut wire, &limits)).await else { return };
        if !entry.mark_busy() {
            return;
        }
        let next = match head {
            // Boxed, so that an idle connection's task does not hold room for a handler's future.
            Ok(head) => Box::pin(exchange::run(&mut wire, head, &peer, &entry, handler)).await,
            Err(refusal) => Box::pin(exchange::refuse(&mut wire, refusal, &entry)).await,
        };
        match next {
            Next::Request if !entry.is_retired() => entry.mark_idle(),
            Next::Request | Next::Close => return wire.finish_writing().await,
            Next::Linger => {
                entry.mark_idle();
                entry.unless_shed(within(limits.linger_time, linger(&mut wire))).await;
                return;
            }
        }
    }
}

/// `None` if the proxy has left, as it does after a health check.
async fn read_proxy_header(wire: &mut Wire) -> Option<Result<Option<IpAddr>, NoProxyHeader>> {
    let mut reader = ProxyHeaderReader::default();
    loop {
        let byte = *wire.read(1).await.ok()?.first()?;
        if let Some(result) = reader.push(byte).map(ControlFlow::break_value).transpose() {
            return Some(result);
        }
    }
}

/// `None` if the client has left or stays idle. An error is the answer to give.
async fn next_head(wire: &mut Wire, limits: &Limits) -> Option<Result<Bytes, Response>> {
    if wire.ahead.trim_ascii().is_empty() {
        wire.ahead.clear();
        within(limits.keep_alive_time, wire.fill()).await?.ok().filter(|count| *count > 0)?;
    }
    if wire.ahead.starts_with(b"\x16\x03") {
        return Some(Err(Response::text(
            StatusCode::BAD_REQUEST,
            "this port speaks HTTP, not HTTPS",
        )));
    }
    match within(limits.head_time, head::read(wire, b"")).await {
        Some(Ok(head)) => Some(Ok(head)),
        Some(Err(error @ HeadError::TooLarge)) => {
            Some(Err(Response::text(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, error)))
        }
        Some(Err(HeadError::Closed | HeadError::WrongStart | HeadError::Io(_))) => None,
        None if wire.ahead.is_empty() => None,
        None => {
            Some(Err(Response::text(StatusCode::REQUEST_TIMEOUT, "the headers came too slowly")))
        }
    }
}

async fn linger(wire: &mut Wire) {
    wire.finish_writing().await;
    wire.ahead = Default::default();
    while let Some(Ok(1..)) = within(LINGER_SILENCE, wire.discard()).await {
        consign_reactor::sleep(LINGER_PAUSE).await;
    }
}
