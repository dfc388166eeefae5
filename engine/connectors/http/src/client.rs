//! One shard's HTTP client, which takes its settings from the configuration.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use crate::settings::HttpPoster;
use consign_config::{ClientTls, Endpoint, Partner, Secret, TlsIdentity};
use consign_net::client::{self, Chunks, Client, Response};
use consign_net::{ConnectionShares, Headers, Method, tls};
use consign_reactor::pool;
use url::Url;

use consign_connector::{Attempt, AttemptError, ContentReader, Shard};
use consign_hub::StorageErrorKind;
use consign_model::{Content, Fault};
use futures_lite::{FutureExt, stream};

use crate::answer;
use crate::errors::request_failed;

const USER_AGENT: &str = concat!("Consign/", env!("CARGO_PKG_VERSION"));
/// Each reload can bring new settings. At this many, the old ones are dropped.
const TLS_SETTINGS_MAX: usize = 4096;

/// How to reach a server.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    pub url: &'a Url,
    tls: &'a ClientTls,
    /// Of the server's certificates, only a pinned one may then have expired.
    allows_expired: bool,
    proxy: Option<&'a Endpoint>,
    connect_timeout: Duration,
    timeout: Duration,
}

impl<'a> Destination<'a> {
    pub fn to_partner(partner: &'a Partner, url: &'a Url) -> Self {
        let Partner { tls, proxy, connect_timeout, timeout, .. } = partner;
        Self {
            url,
            tls,
            allows_expired: partner.allow_expired_certificates,
            proxy: proxy.as_ref(),
            connect_timeout: *connect_timeout,
            timeout: *timeout,
        }
    }

    pub fn of_poster(poster: &'a HttpPoster) -> Self {
        let HttpPoster { url, tls, proxy, connect_timeout, timeout, .. } = poster;
        Self {
            url,
            tls,
            allows_expired: false,
            proxy: proxy.as_ref(),
            connect_timeout: *connect_timeout,
            timeout: *timeout,
        }
    }

    /// Shortens both time-outs to `most`.
    pub fn within(self, most: Duration) -> Self {
        let (connect_timeout, timeout) = (self.connect_timeout.min(most), self.timeout.min(most));
        Self { connect_timeout, timeout, ..self }
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// Reads the system's authorities, so it is done off the reactor.
    pub(crate) async fn build_tls(&self) -> Result<tls::ClientTls, tls::TlsError> {
        let ClientTls { ca, identity } = self.tls.clone();
        let allows_expired = self.allows_expired;
        pool::run(move || {
            let trust = tls::Trust { certificates: &ca, allows_expired };
            tls::ClientTls::new(trust, identity.as_ref().map(identity_of))
        })
        .await
    }

    /// The value of `Proxy-Authorization`.
    pub(crate) fn proxy_login(&self) -> Option<Secret> {
        self.proxy?.auth.as_ref().map(|auth| auth.header_value())
    }

    pub(crate) fn request(
        &self,
        outgoing: OutgoingRequest<'a>,
        tls: Option<&'a tls::ClientTls>,
        proxy_login: Option<&'a Secret>,
    ) -> client::Request<'a> {
        let authorization = proxy_login.map(Secret::expose);
        let mut headers = outgoing.headers;
        headers.set_default("User-Agent", USER_AGENT);
        // Without it, a server may use any coding, also one that we cannot undo (RFC 9110 §12.5.3).
        headers.set_default("Accept-Encoding", "identity");
        client::Request {
            method: outgoing.method,
            url: self.url,
            headers,
            body_length: outgoing.length,
            body: outgoing.body,
            tls,
            proxy: self.proxy.map(|proxy| client::Proxy { url: &proxy.url, authorization }),
            connect_timeout: self.connect_timeout,
            timeout: self.timeout,
            response_size_max: outgoing.response_size_max,
        }
    }

    /// Scheme, host and port. A path or a query often holds a key, and every user reads histories.
    pub fn shown(&self) -> String {
        self.url.origin().ascii_serialization()
    }
}

pub struct OutgoingRequest<'a> {
    pub method: Method,
    pub headers: Headers,
    pub length: u64,
    pub body: &'a dyn Fn() -> Chunks,
    pub response_size_max: usize,
}

pub struct HttpClient {
    client: Client,
    /// By the signatures of their certificates.
    tls: RefCell<HashMap<Vec<u8>, tls::ClientTls>>,
}

impl HttpClient {
    pub fn of(shard: &Shard) -> Rc<Self> {
        shard.shared(|| {
            let client = Client::new(ConnectionShares::of_process(shard.hub().shards()));
            Self { client, tls: RefCell::default() }
        })
    }

    /// The answer's body comes inflated, and without any echo of the URL's path or query.
    pub async fn send(
        &self,
        attempt: &Attempt,
        destination: Destination<'_>,
        outgoing: OutgoingRequest<'_>,
    ) -> Result<Response, AttemptError> {
        let refused = |error| {
            AttemptError::permanent(Fault::new("tls_settings_refused", client::Error::from(error)))
        };
        let tls = match destination.is_secure() {
            true => Some(self.tls(&destination).await.map_err(refused)?),
            false => None,
        };
        let proxy_login = destination.proxy_login();
        let request = destination.request(outgoing, tls.as_ref(), proxy_login.as_ref());
        let send = async {
            let sent = self.client.send(&request).await;
            sent.map_err(|error| request_failed(&destination.shown(), &error))
        };
        let mut response = send.or(async { Err(attempt.cancelled().await) }).await?;
        answer::make_readable(&mut response, destination.url, request.response_size_max);
        Ok(response)
    }

    async fn tls(&self, destination: &Destination<'_>) -> Result<tls::ClientTls, tls::TlsError> {
        let key = key_of(destination);
        if let Some(built) = self.tls.borrow().get(&key) {
            return Ok(built.clone());
        }
        let built = destination.build_tls().await?;
        let mut cache = self.tls.borrow_mut();
        if cache.len() >= TLS_SETTINGS_MAX {
            cache.clear();
        }
        Ok(cache.entry(key).or_insert(built).clone())
    }
}

fn key_of(destination: &Destination<'_>) -> Vec<u8> {
    let settings = destination.tls;
    let ours = settings.identity.iter().flat_map(|it| it.chain.iter().chain([&it.certificate]));
    let mut key = settings.ca.len().to_le_bytes().to_vec();
    key.push(destination.allows_expired.into());
    for certificate in settings.ca.iter().chain(ours) {
        key.extend_from_slice(certificate.signature().as_slice());
    }
    key
}

pub fn identity_of(identity: &TlsIdentity) -> tls::Identity<'_> {
    let TlsIdentity { certificate, chain, private_key } = identity;
    tls::Identity { certificate, chain, private_key }
}

/// Content as the body of a request.
pub fn body_of(attempt: &Attempt, contents: &[Content]) -> Chunks {
    let next = async |mut reader: Box<dyn ContentReader>| {
        let chunk = reader.next().await.transpose()?.map_err(|error| match error.kind {
            StorageErrorKind::Damaged => io::Error::new(io::ErrorKind::InvalidData, error),
            _ => io::Error::other(error),
        });
        Some((chunk, reader))
    };
    Box::pin(stream::unfold(attempt.shard.read(contents.to_vec()), next))
}
