//! Accepts connections and serves HTTP/1.1 on them, with or without TLS.

mod bodies;
mod connections;
mod socket;
mod tls;

use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use axum::http::header::CONTENT_TYPE;
use consign_net::ConnectionShares;
use consign_net::tls::ServerTls;
use consign_operations::Operations;
use futures_lite::future::or;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;

use self::bodies::{AnswerBody, PacedBody};
pub(crate) use self::connections::ConnectionState;
use self::connections::{Connections, Phase};
use self::socket::Socket;
pub(crate) use self::tls::Tls;

const CONNECTIONS_MAX: usize = 1024;
/// For the head of a further request, and so also for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(60);
/// Of a request's head, and of each connection's buffers.
const BUFFER_BYTES_MAX: usize = 128 << 10;
const STOP_GRACE: Duration = Duration::from_secs(3);
/// Closing on unread bytes resets the connection, and the client would miss an early refusal.
const LINGER: Duration = Duration::from_secs(2);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub(crate) async fn serve(
    ops: Arc<Operations>,
    router: Router,
    listener: TcpListener,
    mut tls: Tls,
) {
    let connections = Arc::new(Connections::default());
    let count_max = CONNECTIONS_MAX.min(ConnectionShares::of_process(ops.hub().shards()).api);
    let accept = async {
        for number in 0.. {
            let Ok((stream, peer)) = listener.accept().await else {
                sleep(ACCEPT_RETRY).await;
                continue;
            };
            let entry = connections.enter(number, count_max).await;
            tls.follow(&ops.hub().config().api.tls);
            let state = entry.state.clone();
            let connection = Connection { ops: ops.clone(), router: router.clone(), peer, state };
            let acceptor = tls.acceptor.clone();
            tokio::spawn(async move {
                or(connection.open(stream, acceptor), entry.state.ended()).await;
                drop(entry);
            });
        }
    };
    or(ops.stopped(), accept).await;
    drop(listener);
    drop(timeout(STOP_GRACE, connections.all_closed()).await);
}

struct Connection {
    ops: Arc<Operations>,
    router: Router,
    peer: SocketAddr,
    state: ConnectionState,
}

impl Connection {
    async fn open(self, stream: TcpStream, acceptor: Option<ServerTls>) {
        let _ = stream.set_nodelay(true);
        let socket = Socket { stream, state: self.state.clone() };
        let Some(acceptor) = acceptor else { return self.serve(socket).await };
        let Ok(session) = acceptor.session() else { return };
        let Ok(mut stream) = SslStream::new(session, socket) else { return };
        match Pin::new(&mut stream).accept().await {
            Ok(()) => self.serve(stream).await,
            Err(error) => tracing::debug!(peer = %self.peer, "a TLS handshake failed: {error}"),
        }
    }

    async fn serve(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        let router = TowerToHyperService::new(self.router);
        let peer = self.peer;
        let state = self.state.clone();
        let service = service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
            let state = state.clone();
            state.enter(Phase::Anonymous);
            let mut request = request.map(|body| PacedBody::new(body, state.clone()));
            request.extensions_mut().insert(ConnectInfo(peer));
            request.extensions_mut().insert(state.clone());
            let response = router.call(request);
            async move {
                response.await.map(|response| {
                    let kind = response.headers().get(CONTENT_TYPE);
                    if kind.is_some_and(|kind| kind == "text/event-stream") {
                        state.enter(Phase::Stream);
                    }
                    response.map(|body| AnswerBody { body, state })
                })
            }
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
        // A client may close its side after the request, and still wait for the answer.
        http.half_close(true).max_buf_size(BUFFER_BYTES_MAX);
        {
            let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
            tokio::select! {
                _ = &mut connection => {}
                () = self.ops.stopped() => {
                    connection.as_mut().graceful_shutdown();
                    return drop(connection.await);
                }
            }
        }
        self.state.enter(Phase::Idle);
        let _ = timeout(LINGER, async {
            let _ = stream.shutdown().await;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        })
        .await;
    }
}
