//! One request, before it is signed.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use openssl::hash::{Hasher, MessageDigest};
use openssl::sha::{Sha256, sha256};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Notify;

use super::Action;

/// What a signature wants encoded.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PATH: &AsciiSet = &QUERY.remove(b'/');
/// Each piece of a body that the connection takes counts as progress.
const PIECE_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub(super) struct Request<'a> {
    pub action: Action,
    pub key: Option<&'a str>,
    pub sha256: [u8; 32],
    method: Method,
    query: Vec<String>,
    headers: Vec<(&'static str, String)>,
    pieces: Vec<Bytes>,
}

impl<'a> Request<'a> {
    pub fn new(action: Action, method: Method, key: Option<&'a str>) -> Self {
        let (query, headers, pieces) = Default::default();
        Self { action, key, sha256: sha256(&[]), method, query, headers, pieces }
    }

    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.query.push(format!("{name}={}", utf8_percent_encode(value, QUERY)));
        self
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// The store checks both digests. A bucket with Object Lock insists on MD5.
    pub async fn content(mut self, chunks: Vec<Bytes>) -> Self {
        let (mut sha256, mut md5) = (Sha256::new(), Hasher::new(MessageDigest::md5()).ok());
        for mut chunk in chunks {
            while !chunk.is_empty() {
                let piece = chunk.split_to(chunk.len().min(PIECE_BYTES));
                sha256.update(&piece);
                md5.take_if(|md5| md5.update(&piece).is_err());
                self.pieces.push(piece);
                // Other sources and targets share the thread.
                tokio::task::yield_now().await;
            }
        }
        self.sha256 = sha256.finish();
        match md5.and_then(|mut md5| md5.finish().ok()) {
            Some(digest) => self.header("content-md5", openssl::base64::encode_block(&digest)),
            None => self,
        }
    }

    pub fn content_length(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    pub fn has_body(&self) -> bool {
        !self.pieces.is_empty()
    }

    pub fn head(&self, bucket_url: &str) -> http::request::Builder {
        let mut url = bucket_url.to_owned();
        if let Some(key) = self.key {
            url = format!("{url}/{}", utf8_percent_encode(key, PATH));
        }
        if !self.query.is_empty() {
            url = format!("{url}?{}", self.query.join("&"));
        }
        let mut head = http::Request::builder().method(&self.method).uri(url);
        if [Method::PUT, Method::POST].contains(&self.method) {
            head = head.header("content-length", self.content_length());
        }
        self.headers.iter().fold(head, |head, (name, value)| head.header(*name, value))
    }

    pub fn body(&self, progress: Arc<Notify>) -> reqwest::Body {
        let pieces = self.pieces.clone().into_iter().inspect(move |_| progress.notify_one());
        reqwest::Body::wrap_stream(futures_util::stream::iter(pieces.map(Ok::<_, Infallible>)))
    }
}
