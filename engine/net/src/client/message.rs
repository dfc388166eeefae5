//! A request and its response.

use std::io;
use std::pin::Pin;
use std::time::Duration;

use bytes::Bytes;
use futures_lite::Stream;
use http::{Method, StatusCode};
use url::Url;

use crate::Headers;
use crate::head::RawHead;
use crate::tls::ClientTls;

/// In bytes a second: the least pace at which a server must read a request.
pub(super) const SEND_RATE_MIN: u32 = 1024;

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

impl Request<'_> {
    pub(super) fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }
}

/// Host and port, without any credentials or path.
pub(super) fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80))
}
