//! The AS2 receiver: messages and asynchronous receipts, at one URL.

mod client;
mod exchange;
mod incoming_receipt;
mod limited;
mod memory;
mod message;
mod parts;
mod record;
mod refusal;
mod restart;
pub(crate) mod settings;
mod strangers;
mod streaks;
mod unpack;

use std::cell::RefCell;
use std::net::IpAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::receiver::settings::As2Receiver;
use consign_connector::{Shard, SourceConnector};
use consign_model::SmolStr;
use consign_net::server::{Handler, Limits, Request, Response, Server};
use consign_net::tls::{ClientCertificates, ServerTls, TlsError};
use consign_net::{ConnectionShares, Method, StatusCode};

use self::memory::MemoryBudget;
use self::strangers::Allowance;
use consign_connector_http::identity_of;

pub struct As2ReceiverSource {
    server: Server,
    current: Current,
}

impl SourceConnector for As2ReceiverSource {
    const TYPE: &'static str = "as2-receiver";
    type Settings = As2Receiver;

    async fn start(
        shard: Rc<Shard>,
        name: SmolStr,
        settings: &As2Receiver,
    ) -> Result<Self, String> {
        let settings = settings.clone();
        let memory = shard.shared(MemoryBudget::default);
        let tls = settings.tls.as_ref().map(Tls::new).transpose().map_err(|it| it.to_string())?;
        let allowance = || Rc::new(Allowance::new(Instant::now()));
        let (unknown_names, known_names) = (allowance(), allowance());
        let receiver = Receiver { shard, memory, name, settings, tls, unknown_names, known_names };
        let (listen, limits) = (receiver.settings.listen, receiver.limits());
        let address = receiver.shard.hub().cluster().map_or(listen, |it| it.listen_address(listen));
        let current = Current(Rc::new(RefCell::new(Rc::new(receiver))));
        let server = Server::start(address, limits, current.clone()).await;
        Ok(Self { server: server.map_err(|it| it.to_string())?, current })
    }

    fn reconfigure(&self, name: &SmolStr, settings: &As2Receiver) -> bool {
        let old = self.current.get();
        if settings.listen != old.settings.listen {
            return false;
        }
        // Settings that OpenSSL refuses are reported by the start that follows.
        let Ok(tls) = settings.tls.as_ref().map(Tls::new).transpose() else { return false };
        let receiver =
            Receiver { name: name.clone(), settings: settings.clone(), tls, ..(*old).clone() };
        self.server.set_limits(receiver.limits());
        // A connection keeps the TLS that it began with, which may admit whom the new one would not.
        if settings.tls != old.settings.tls {
            self.server.retire_connections();
        }
        self.current.0.replace(Rc::new(receiver));
        true
    }

    async fn stop(self, grace: Duration) {
        if self.current.get().has_moved() {
            return drop(self.server);
        }
        if !self.server.stop(grace).await {
            tracing::warn!("AS2 requests were cut off after {grace:?}; their senders will retry");
        }
    }
}

/// The receiver as it is configured now. A request keeps the one that it began with.
#[derive(Clone)]
struct Current(Rc<RefCell<Rc<Receiver>>>);

impl Current {
    fn get(&self) -> Rc<Receiver> {
        Rc::clone(&self.0.borrow())
    }
}

#[derive(Clone)]
struct Receiver {
    shard: Rc<Shard>,
    memory: Rc<MemoryBudget>,
    name: SmolStr,
    settings: As2Receiver,
    tls: Option<Tls>,
    /// Apart, so that a scanner's flood hides no partner's trouble.
    unknown_names: Rc<Allowance>,
    known_names: Rc<Allowance>,
}

impl Receiver {
    fn limits(&self) -> Limits {
        let shards = self.shard.hub().shards();
        let connections_max = (self.settings.max_connections as usize).div_ceil(shards);
        let core_connections_max = ConnectionShares::of_process(shards).receivers;
        if core_connections_max < connections_max && self.shard.number() == 0 {
            tracing::warn!(
                source = %self.name,
                "the limit on open files allows {} connections to all receivers together, fewer than \
                 `max_connections`; raise it with `ulimit -n` or LimitNOFILE=",
                core_connections_max * shards
            );
        }
        Limits {
            connections_max,
            core_connections_max,
            head_time: self.settings.read_timeout,
            body_idle_time: self.settings.read_timeout,
            ..Limits::default()
        }
    }

    /// Whether it goes on at another address. Uploads to the old one then finish in their own time.
    fn has_moved(&self) -> bool {
        let config = self.shard.hub().config();
        let new =
            config.sources.get(&self.name).and_then(|source| source.settings.get::<As2Receiver>());
        new.is_some_and(|new| new.listen != self.settings.listen)
    }
}

/// Some clients stumble over a request for a certificate, so we ask only while a partner has one.
#[derive(Clone)]
struct Tls {
    usual: ServerTls,
    asking: ServerTls,
}

impl Tls {
    fn new(settings: &consign_config::ServerTls) -> Result<Self, TlsError> {
        let with = |clients| ServerTls::new(identity_of(&settings.identity), clients);
        if settings.client_ca.is_empty() {
            let (usual, asking) = (ClientCertificates::Ignored, ClientCertificates::Optional);
            return Ok(Self { usual: with(usual)?, asking: with(asking)? });
        }
        let usual = with(ClientCertificates::IssuedBy(&settings.client_ca))?;
        Ok(Self { asking: usual.clone(), usual })
    }
}

impl Handler for Current {
    async fn handle(&self, request: Request<'_>) -> Response {
        let receiver = self.get();
        let is_served = receiver.settings.serves(request.uri.path());
        if request.method == Method::HEAD {
            // A sender that tries AS2 Restart takes the length for the count of bytes that we hold.
            return Response::empty(if is_served { StatusCode::OK } else { StatusCode::NOT_FOUND });
        }
        if !is_served {
            let text = format!("AS2 is served at {}", receiver.settings.path);
            return Response::text(StatusCode::NOT_FOUND, text);
        }
        match request.method {
            Method::POST => exchange::serve(&receiver, request).await,
            Method::GET => Response::text(StatusCode::OK, "Post AS2 messages here."),
            _ => Response::text(StatusCode::METHOD_NOT_ALLOWED, "AS2 messages are sent by POST")
                .with_header("Allow", "GET, HEAD, POST"),
        }
    }

    fn expects_proxy_header(&self, from: IpAddr) -> bool {
        let receiver = self.get();
        receiver.settings.proxy_protocol
            && receiver.shard.hub().config().api.trusted_proxies.contains(from)
    }

    fn tls(&self) -> Option<ServerTls> {
        let receiver = self.get();
        let (tls, config) = (receiver.tls.as_ref()?, receiver.shard.hub().config());
        let asks = config.partners.values().any(|partner| !partner.client_certificates.is_empty());
        Some(if asks { &tls.asking } else { &tls.usual }.clone())
    }
}
