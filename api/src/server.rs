//! Accepts connections and serves HTTP/1.1 on them, with or without TLS.

use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use consign_config::ServerTls;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use openssl::error::ErrorStack;
use openssl::ssl::{Ssl, SslAcceptor, SslMethod, SslVerifyMode};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::verify::X509VerifyFlags;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;

use crate::app::App;

const CONNECTIONS_MAX: u32 = 1024;
/// For a handshake, for a request's head, and so also for an idle connection.
const HEAD_PATIENCE: Duration = Duration::from_secs(60);
const STOP_GRACE: Duration = Duration::from_secs(3);
/// Closing on unread bytes resets the connection, and the client would miss an early refusal.
const LINGER: Duration = Duration::from_secs(2);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Follows the configuration, so that a renewed certificate needs no restart.
pub(crate) struct Tls {
    settings: Option<ServerTls>,
    acceptor: Option<SslAcceptor>,
}

impl Tls {
    pub fn new(settings: Option<ServerTls>) -> Result<Tls, ErrorStack> {
        Ok(Tls { acceptor: settings.as_ref().map(acceptor).transpose()?, settings })
    }

    fn follow(&mut self, settings: &Option<ServerTls>) {
        if self.settings != *settings {
            self.settings.clone_from(settings);
            match Tls::new(settings.clone()) {
                Ok(new) => *self = new,
                Err(error) => tracing::error!(
                    "the API keeps its old TLS settings, as OpenSSL refuses the new: {error}"
                ),
            }
        }
    }
}

fn acceptor(ServerTls { identity, client_ca }: &ServerTls) -> Result<SslAcceptor, ErrorStack> {
    let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
    builder.set_certificate(&identity.certificate)?;
    builder.set_private_key(&identity.private_key)?;
    identity.chain.iter().try_for_each(|link| builder.add_extra_chain_cert(link.clone()))?;
    builder.set_session_id_context(b"consign-api")?;
    if !client_ca.is_empty() {
        let mut store = X509StoreBuilder::new()?;
        store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        for authority in client_ca {
            store.add_cert(authority.clone())?;
            builder.add_client_ca(authority)?;
        }
        builder.set_verify_cert_store(store.build())?;
        builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
    }
    Ok(builder.build())
}

pub(crate) async fn serve(app: Arc<App>, listener: TcpListener, mut tls: Tls) {
    let router = crate::router::build(&app);
    let slots = Arc::new(Semaphore::new(CONNECTIONS_MAX as usize));
    let accept = async {
        while let Ok(slot) = slots.clone().acquire_owned().await {
            let Ok((stream, peer)) = listener.accept().await else {
                sleep(ACCEPT_RETRY).await;
                continue;
            };
            tls.follow(&app.hub.config().api.tls);
            let connection = Connection { app: app.clone(), router: router.clone(), peer };
            let acceptor = tls.acceptor.clone();
            tokio::spawn(async move {
                connection.open(stream, acceptor).await;
                drop(slot);
            });
        }
    };
    futures_lite::future::or(app.stopped(), accept).await;
    drop(listener);
    drop(timeout(STOP_GRACE, slots.acquire_many(CONNECTIONS_MAX)).await);
}

struct Connection {
    app: Arc<App>,
    router: Router,
    peer: SocketAddr,
}

impl Connection {
    async fn open(self, stream: TcpStream, acceptor: Option<SslAcceptor>) {
        let _ = stream.set_nodelay(true);
        let Some(acceptor) = acceptor else { return self.serve(stream).await };
        let secured = Ssl::new(acceptor.context()).and_then(|ssl| SslStream::new(ssl, stream));
        let Ok(mut stream) = secured else { return };
        match timeout(HEAD_PATIENCE, Pin::new(&mut stream).accept()).await {
            Ok(Ok(())) => self.serve(stream).await,
            Ok(Err(error)) => tracing::debug!(peer = %self.peer, "a TLS handshake failed: {error}"),
            Err(_) => {}
        }
    }

    async fn serve(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        let (router, peer) = (TowerToHyperService::new(self.router), self.peer);
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            router.call(request)
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_PATIENCE);
        {
            let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
            tokio::select! {
                _ = &mut connection => {}
                () = self.app.stopped() => {
                    connection.as_mut().graceful_shutdown();
                    return drop(connection.await);
                }
            }
        }
        let _ = timeout(LINGER, async {
            let _ = stream.shutdown().await;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        })
        .await;
    }
}
