//! The HTTP client: one per core, with kept-alive connections. It follows no redirects.

mod connect;
mod early;
mod error;
mod exchange;
mod idle;

use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_lite::Stream;
use glommio::sync::Semaphore;
use http::{HeaderMap, Method, StatusCode};
use url::Url;

pub use self::error::{Error, Fault};
use self::idle::{Idle, Route};
pub use crate::server::RawHead;
use crate::tls::ClientTls;
use crate::wire::Wire;
use crate::{ConnectionShares, Headers};

/// In bytes a second: the least pace at which a server must read a request.
const SEND_RATE_MIN: u32 = 1024;

pub type Chunks = Pin<Box<dyn Stream<Item = io::Result<Bytes>>>>;

pub struct Request<'a> {
    pub method: Method,
    pub url: &'a Url,
    /// `Host` and `Content-Length` are added.
    pub headers: Headers,
    pub body_length: u64,
    /// Starts the body. It is called again if a kept-alive connection turns out dead.
    pub body: &'a dyn Fn() -> Chunks,
    /// Needed for `https`.
    pub tls: Option<&'a ClientTls>,
    pub proxy: Option<Proxy<'a>>,
    /// For name look-up, connection, tunnel and handshake together.
    pub connect_timeout: Duration,
    /// How far the server may fall behind the least pace while it reads the request. It then has
    /// this long for its answer's head, and this long again for the body.
    pub timeout: Duration,
    /// An answer's body is cut off after so many bytes.
    pub response_size_max: usize,
}

/// A proxy that speaks plain HTTP.
#[derive(Clone, Copy)]
pub struct Proxy<'a> {
    pub url: &'a Url,
    /// The value of `Proxy-Authorization`.
    pub authorization: Option<&'a str>,
}

#[derive(Debug)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub head: RawHead,
    pub body: Bytes,
    pub ending: Ending,
    /// The server answered, and did not take the whole request.
    pub early: bool,
    /// The request was first written to a connection that died, so the server may have it twice.
    pub repeated: bool,
}

/// How a response's body ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Whole,
    TooLarge,
    BrokenOff,
}

#[derive(Clone)]
pub struct Client {
    idle: Rc<Idle>,
    in_flight: Rc<Semaphore>,
}

impl Default for Client {
    /// For the only core of a process.
    fn default() -> Self {
        Self::new(ConnectionShares::of_process(1))
    }
}

impl Client {
    pub fn new(shares: ConnectionShares) -> Self {
        Self {
            idle: Rc::new(Idle::new(shares.kept_alive)),
            in_flight: Rc::new(Semaphore::new(shares.outgoing as u64)),
        }
    }

    /// Waits its turn while this core has all the connections that it may. Each of those has its
    /// time-outs, so the wait ends.
    pub async fn send(&self, request: &Request<'_>) -> Result<Response, Error> {
        let _turn = self.in_flight.acquire_permit(1).await;
        let route = Route::of(request);
        let fail = |fault, may_have_arrived| Error::new(request, fault, may_have_arrived);
        let mut repeated = false;
        if let Some(wire) = self.idle.take(&route) {
            match self.exchange(wire, request, &route).await {
                Ok(response) => return Ok(response),
                Err(failure) if failure.is_dead_connection() => repeated = failure.may_have_arrived,
                Err(failure) => return Err(fail(failure.fault, failure.may_have_arrived)),
            }
        }
        let wire = Box::pin(connect::open(request)).await.map_err(|it| fail(it, repeated))?;
        match self.exchange(wire, request, &route).await {
            Ok(response) => Ok(Response { repeated, ..response }),
            Err(failure) => Err(fail(failure.fault, repeated || failure.may_have_arrived)),
        }
    }

    async fn exchange(
        &self,
        mut wire: Wire,
        request: &Request<'_>,
        route: &Route,
    ) -> Result<Response, exchange::Failure> {
        let (response, reusable) = exchange::run(&mut wire, request).await?;
        if reusable {
            self.idle.keep(route, wire);
        }
        Ok(response)
    }
}

impl Request<'_> {
    fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }
}

/// Host and port, without any credentials or path.
fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80))
}
