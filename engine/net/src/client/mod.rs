//! The HTTP client: one per core, with kept-alive connections. It follows no redirects.

mod connect;
mod error;
mod exchange;
mod idle;

use std::io;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use futures_lite::Stream;
use http::{HeaderMap, Method, StatusCode};
use url::Url;

pub use self::error::{Error, Fault};
use self::idle::{Idle, Route};
use crate::Headers;
pub use crate::server::RawHead;
use crate::tls::ClientTls;
use crate::wire::Wire;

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
    /// How long the server may neither read nor write. Once its answer has begun, all of it must
    /// come within this time.
    pub idle_timeout: Duration,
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
    /// The server answered before the whole request had been written.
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

#[derive(Default, Clone)]
pub struct Client {
    idle: Rc<Idle>,
}

impl Client {
    pub async fn send(&self, request: &Request<'_>) -> Result<Response, Error> {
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
