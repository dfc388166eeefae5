#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use consign_net::client::{self, Chunks, Client};
use consign_net::server::{Handler, Limits, Request, Response, Server};
use consign_net::tls::ServerTls;
use consign_net::{Headers, Method, StatusCode};
use consign_reactor::Backend;
use futures_lite::stream;

pub const PATIENCE: Duration = Duration::from_secs(20);

pub fn on_reactor<T>(work: impl Future<Output = T>) -> T {
    consign_reactor::run(Backend::available()[0], work).unwrap()
}

/// Answers with the raw header lines, a bar, and the body. `/early` refuses without reading.
struct Echo(Option<ServerTls>);

impl Handler for Echo {
    async fn handle(&self, mut request: Request<'_>) -> Response {
        if request.uri.path() == "/early" {
            return Response::text(StatusCode::PAYLOAD_TOO_LARGE, "too large");
        }
        let mut echo = [request.head.header_lines(), b"|"].concat();
        loop {
            match request.body.next().await {
                Ok(Some(piece)) => echo.extend_from_slice(&piece),
                Ok(None) => break,
                Err(error) => return Response::text(StatusCode::REQUEST_TIMEOUT, error),
            }
        }

        Response { body: echo.into(), ..Response::empty(StatusCode::OK) }
            .with_header("AS2-From", format!("{:?}", thread::current().id()))
            .with_header("X-Certificate", request.peer.certificate.is_some().to_string())
    }

    fn tls(&self) -> Option<ServerTls> {
        self.0.clone()
    }
}

pub struct Running {
    pub address: SocketAddr,
    stop: async_channel::Sender<Duration>,
    thread: JoinHandle<bool>,
}

impl Running {
    pub fn start(limits: Limits) -> Self {
        Self::at(([127, 0, 0, 1], 0).into(), limits, None)
    }

    pub fn at(address: SocketAddr, limits: Limits, tls: Option<ServerTls>) -> Self {
        let (stop, stopped) = async_channel::bounded(1);
        let (started, bound) = std::sync::mpsc::channel();
        let thread = thread::spawn(move || {
            on_reactor(async move {
                let server = Server::start(address, limits, Echo(tls)).await.unwrap();
                started.send(server.address()).unwrap();
                server.stop(stopped.recv().await.unwrap_or_default()).await
            })
        });
        Self { address: bound.recv().unwrap(), stop, thread }
    }

    pub fn connect(&self) -> Peer {
        Peer::new(TcpStream::connect(self.address).unwrap())
    }

    pub fn stop(self, grace: Duration) -> JoinHandle<bool> {
        self.stop.send_blocking(grace).unwrap();
        self.thread
    }
}

/// Either end of a connection, with blocking reads.
pub struct Peer<S = TcpStream>(pub BufReader<S>);

pub struct Message {
    pub head: String,
    pub body: String,
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn status(&self) -> &str {
        &self.head[9..12]
    }
}

impl Peer {
    pub fn new(stream: TcpStream) -> Self {
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }
}

impl<S: Read + Write> Peer<S> {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn read_head(&mut self) -> Message {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).unwrap(), 0, "closed after {head:?}");
        }
        Message { head, body: String::new() }
    }

    pub fn read(&mut self) -> Message {
        let message = self.read_head();
        let mut body =
            vec![0; message.header("Content-Length").map_or(0, |it| it.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        Message { body: String::from_utf8(body).unwrap(), ..message }
    }

    pub fn is_closed(&mut self) -> bool {
        match self.0.read(&mut [0]) {
            Ok(count) => count == 0,
            Err(error) => error.kind() == std::io::ErrorKind::ConnectionReset,
        }
    }
}

pub const SMALL_POST: &str = "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi";
pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// Runs `script` as a server. It is given a function that accepts the next connection.
pub fn scripted<T: Send + 'static>(
    script: impl FnOnce(&dyn Fn() -> Peer) -> T + Send + 'static,
) -> (SocketAddr, JoinHandle<T>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (address, thread::spawn(move || script(&|| Peer::new(listener.accept().unwrap().0))))
}

/// A request whose parts a test may change before sending it.
pub struct Post {
    pub url: url::Url,
    pub headers: Headers,
    pub body: Bytes,
    pub tls: Option<consign_net::tls::ClientTls>,
    pub proxy: Option<url::Url>,
    pub timeout: Duration,
}

impl Post {
    pub fn to(url: impl AsRef<str>) -> Self {
        Self {
            url: url.as_ref().parse().unwrap(),
            headers: Headers::default(),
            body: Bytes::from_static(b"hello"),
            tls: None,
            proxy: None,
            timeout: PATIENCE,
        }
    }

    pub async fn send(&self, client: &Client) -> Result<client::Response, client::Error> {
        let body = || -> Chunks {
            let pieces: Vec<_> =
                self.body.chunks(50_000).map(|it| self.body.slice_ref(it)).collect();
            Box::pin(stream::iter(pieces.into_iter().map(Ok)))
        };
        let authorization = Some("Basic c2VjcmV0");
        let request = client::Request {
            method: Method::POST,
            url: &self.url,
            headers: self.headers.clone(),
            body_length: self.body.len() as u64,
            body: &body,
            tls: self.tls.as_ref(),
            proxy: self.proxy.as_ref().map(|url| client::Proxy { url, authorization }),
            connect_timeout: PATIENCE,
            timeout: self.timeout,
            response_size_max: 4 << 20,
        };
        client.send(&request).await
    }

    pub fn once(&self) -> Result<client::Response, client::Error> {
        on_reactor(self.send(&Client::default()))
    }
}
