//! The HTTP server. Each core starts one on the same address, and they share its connections.

mod body;
mod connection;
mod exchange;
mod lag;
mod port;
mod roster;

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode, Uri};
use openssl::x509::X509;

pub use self::body::{Body, BodyError};
pub use self::lag::Lag;
pub use self::port::ListenError;
use self::port::Seat;
use self::roster::Roster;
pub use crate::head::{HEAD_SIZE_MAX, HEADERS_MAX};
use crate::tls::ServerTls;
use crate::wait::within;
use crate::{Headers, head};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// On this core. At the limit, an idle or a slow connection gives way to a new one.
    pub connections_max: usize,
    /// For all servers of this core together. Each gets an equal part.
    pub core_connections_max: usize,
    /// For the TLS handshake, and from the first byte of a head to its last.
    pub head_time: Duration,
    /// How long a client may stay silent within a body, or leave our answer unread.
    pub body_idle_time: Duration,
    /// In bytes a second. A body may fall `body_idle_time` behind this pace.
    pub body_rate_min: u32,
    /// How long a connection may wait for a request.
    pub keep_alive_time: Duration,
    /// How long we read on after an early answer. Closing at once would reset the connection, and
    /// a client that is still sending would never see the answer.
    pub linger_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections_max: 2048,
            core_connections_max: usize::MAX,
            head_time: Duration::from_secs(30),
            body_idle_time: Duration::from_secs(60),
            body_rate_min: 1024,
            keep_alive_time: Duration::from_secs(75),
            linger_time: Duration::from_secs(30),
        }
    }
}

pub trait Handler: 'static {
    /// Always runs to its end, whatever becomes of the connection.
    fn handle(&self, request: Request) -> impl Future<Output = Response>;

    /// Asked for each new connection.
    fn tls(&self) -> Option<ServerTls> {
        None
    }
}

pub struct Request {
    pub method: Method,
    pub uri: Uri,
    /// With folded lines joined.
    pub headers: HeaderMap,
    pub head: RawHead,
    pub peer: Rc<Peer>,
    pub body: Body,
}

/// The start line and headers, byte for byte as they came.
#[derive(Debug, Clone)]
pub struct RawHead(pub(crate) Bytes);

impl RawHead {
    /// Each with its line end. Neither the start line nor the empty line is among them.
    pub fn header_lines(&self) -> &[u8] {
        head::header_lines(&self.0)
    }
}

pub struct Peer {
    pub address: SocketAddr,
    /// The client has proved that it holds this certificate's key.
    pub certificate: Option<X509>,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: Headers,
    pub body: Bytes,
}

impl Response {
    pub fn empty(status: StatusCode) -> Self {
        Self { status, headers: Headers::default(), body: Bytes::new() }
    }

    /// One line of plain text.
    pub fn text(status: StatusCode, line: impl std::fmt::Display) -> Self {
        let headers = Headers::from_iter([
            ("Content-Type", "text/plain; charset=utf-8"),
            ("X-Content-Type-Options", "nosniff"),
        ]);
        Self { status, headers, body: format!("{line}\r\n").into() }
    }

    pub fn with_header(mut self, name: &'static str, value: impl Into<Vec<u8>>) -> Self {
        self.headers.add(name, value);
        self
    }
}

/// This core's share of a listening address. Dropping it stops taking connections, and lets requests
/// in flight finish in their own time.
pub struct Server {
    seat: Seat,
    roster: Rc<Roster>,
}

impl Server {
    /// Fails if another process listens on `address`.
    pub async fn start(
        address: SocketAddr,
        limits: Limits,
        handler: impl Handler,
    ) -> Result<Self, ListenError> {
        let (seat, arrivals) = Seat::take(address).await?;
        let roster = Rc::new(Roster::new(limits));
        let (shared, handler) = (Rc::clone(&roster), Rc::new(handler));
        let admit = async move {
            while let Ok(arrival) = arrivals.recv().await {
                connection::admit(arrival, &shared, &handler).await;
            }
        };
        glommio::spawn_local(admit).detach();
        Ok(Self { seat, roster })
    }

    pub fn address(&self) -> SocketAddr {
        self.seat.address()
    }

    /// Holds for new connections and new requests. Those in flight keep their limits.
    pub fn set_limits(&self, limits: Limits) {
        self.roster.limits.set(limits);
    }

    /// Closes every connection that is open now: an idle one at once, any other after its answer.
    pub fn retire_connections(&self) {
        self.roster.retire_all();
    }

    /// Closes idle connections and lets requests in flight finish. After `grace`, bodies that are
    /// still coming are cut off, and this returns false.
    pub async fn stop(self, grace: Duration) -> bool {
        let roster = Rc::clone(&self.roster);
        drop(self);
        let finished = within(grace, roster.drained()).await.is_some();
        roster.cut_off.set(true);
        finished
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.roster.stop();
    }
}
