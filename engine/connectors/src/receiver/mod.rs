//! The AS2 receiver: messages and asynchronous receipts, at one URL.

mod exchange;
mod incoming_receipt;
mod limited;
mod message;
mod record;
mod refusal;
mod strangers;
mod unpack;

use std::rc::Rc;
use std::time::{Duration, Instant};

use consign_config::As2Receiver;
use consign_log::SmolStr;
use consign_net::server::{Handler, Limits, Request, Response, Server};
use consign_net::tls::{ClientCertificates, ServerTls, TlsError};
use consign_net::{Method, StatusCode};
use consign_runtime::{RunningSource, Shard};
use futures_lite::future::BoxedLocal;

use self::strangers::Allowance;
use crate::web::identity_of;

pub async fn start(
    shard: Rc<Shard>,
    name: SmolStr,
    settings: As2Receiver,
) -> Result<Box<dyn RunningSource>, String> {
    let limits = Limits {
        connections_max: (settings.max_connections as usize).div_ceil(shard.hub().shards()),
        head_time: settings.read_timeout,
        body_idle_time: settings.read_timeout,
        ..Limits::default()
    };
    let tls = settings.tls.as_ref().map(Tls::new).transpose().map_err(|it| it.to_string())?;
    let (address, now) = (settings.listen, Instant::now());
    let (unknown_names, known_names) = (Allowance::new(now), Allowance::new(now));
    let receiver = Receiver { shard, name, settings, tls, unknown_names, known_names };
    Ok(Box::new(Listening(
        Server::start(address, limits, receiver).await.map_err(|it| it.to_string())?,
    )))
}

struct Listening(Server);

impl RunningSource for Listening {
    fn stop(self: Box<Self>, grace: Duration) -> BoxedLocal<()> {
        Box::pin(async move {
            if !self.0.stop(grace).await {
                tracing::warn!(
                    "AS2 requests were cut off after {grace:?}; their senders will retry"
                );
            }
        })
    }
}

struct Receiver {
    shard: Rc<Shard>,
    name: SmolStr,
    settings: As2Receiver,
    tls: Option<Tls>,
    /// Apart, so that a scanner's flood hides no partner's trouble.
    unknown_names: Allowance,
    known_names: Allowance,
}

/// Some clients stumble over a request for a certificate, so we ask only while a partner has one.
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

impl Handler for Receiver {
    async fn handle(&self, request: Request) -> Response {
        if !self.settings.serves(request.uri.path()) {
            let text = format!("AS2 is served at {}", self.settings.path);
            return Response::text(StatusCode::NOT_FOUND, text);
        }
        match request.method {
            Method::POST => exchange::serve(self, request).await,
            Method::GET | Method::HEAD => Response::text(StatusCode::OK, "Post AS2 messages here."),
            _ => Response::text(StatusCode::METHOD_NOT_ALLOWED, "AS2 messages are sent by POST")
                .with_header("Allow", "GET, HEAD, POST"),
        }
    }

    fn tls(&self) -> Option<ServerTls> {
        let (tls, config) = (self.tls.as_ref()?, self.shard.hub().config());
        let asks = config.partners.values().any(|partner| !partner.client_certificates.is_empty());
        Some(if asks { &tls.asking } else { &tls.usual }.clone())
    }
}
