//! An HTTPS server on loopback that can ask for a client certificate at any point of a connection.

use std::ffi::c_int;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use consign_as2::{Headers, Packed};
use openssl::ssl::{
    Ssl, SslAcceptor, SslMethod, SslOptions, SslRef, SslStream, SslVerifyMode, SslVersion,
};
use openssl::x509::X509;

use super::{Reply, Seen, TlsCertificate, eventually, free_port};

#[derive(Clone, Copy, PartialEq)]
pub enum AsksForCertificate {
    Never,
    InHandshake,
    /// Once it has the head of this request of a connection, counted from 0.
    AtRequest(usize),
}

#[derive(Clone)]
pub struct TlsRequest {
    pub method: String,
    pub seen: Seen,
    /// Its place on its connection, from 0.
    pub number: usize,
    pub client: Option<X509>,
}

#[derive(Clone)]
pub struct TlsServer {
    pub url: String,
    /// A test may replace it. The server's own comes first.
    pub chain: Arc<Mutex<Vec<TlsCertificate>>>,
    version: SslVersion,
    asks: AsksForCertificate,
    requests: Arc<Mutex<Vec<TlsRequest>>>,
}

impl TlsServer {
    pub fn start(
        chain: &[&TlsCertificate],
        reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::asking(chain, SslVersion::TLS1_3, AsksForCertificate::Never, reply)
    }

    /// It takes any client certificate, and listens until the test process ends.
    pub fn asking(
        chain: &[&TlsCertificate],
        version: SslVersion,
        asks: AsksForCertificate,
        reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(("127.0.0.1", free_port())).unwrap();
        let url = format!("https://{}/", listener.local_addr().unwrap());
        let chain = Arc::new(Mutex::new(chain.iter().copied().cloned().collect()));
        let server = Self { url, chain, version, asks, requests: Arc::default() };
        let (served, reply) = (server.clone(), Arc::new(reply));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (served, reply) = (served.clone(), reply.clone());
                thread::spawn(move || served.serve(stream, &*reply));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<TlsRequest> {
        self.requests.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<TlsRequest> {
        eventually("HTTPS requests", || Some(self.requests()).filter(|all| all.len() >= count))
    }

    fn session(&self) -> Ssl {
        let chain = self.chain.lock().unwrap();
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
        builder.set_max_proto_version(Some(self.version)).unwrap();
        builder.set_options(SslOptions::NO_SESSION_RESUMPTION_ON_RENEGOTIATION);
        builder.set_certificate(&chain[0].x509).unwrap();
        builder.set_private_key(&chain[0].key).unwrap();
        for link in &chain[1..] {
            builder.add_extra_chain_cert(link.x509.clone()).unwrap();
        }
        let mut session = Ssl::new(builder.build().context()).unwrap();
        if self.asks == AsksForCertificate::InHandshake {
            let mode = SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT;
            session.set_verify_callback(mode, |_, _| true);
        }
        session
    }

    fn serve(&self, stream: TcpStream, reply: &dyn Fn(&Seen) -> Reply) -> Option<()> {
        let mut reader = BufReader::new(self.session().accept(stream).ok()?);
        for number in 0.. {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                reader.read_line(&mut head).ok().filter(|&read| read > 0)?;
            }
            let headers = Headers::parse(head.as_bytes());
            let mut body = vec![0; headers.get("Content-Length")?.parse().ok()?];
            let asks_now = self.asks == AsksForCertificate::AtRequest(number);
            if asks_now {
                // A large request fills the socket meanwhile, so the client is asked in mid-write.
                thread::sleep(Duration::from_millis(200));
                ask_for_certificate(reader.get_mut())?;
            }
            reader.read_exact(&mut body).ok()?;
            if asks_now {
                await_certificate(reader.get_mut())?;
            }
            let seen = Seen { headers, body };
            let method = head.split(' ').next()?.to_owned();
            let client = reader.get_ref().ssl().peer_certificate();
            let request = TlsRequest { method, seen: seen.clone(), number, client };
            self.requests.lock().unwrap().push(request);
            let (status, Packed { headers, body }) = match reply(&seen) {
                Reply::Status(status) => (status, Packed { headers: Headers::new(), body: vec![] }),
                Reply::Full(status, packed) => (status, packed),
                Reply::Silence => continue,
            };
            let line = format!("HTTP/1.1 {status} Test\r\nContent-Length: {}\r\n", body.len());
            let answer = [line.as_bytes(), &headers.to_bytes(), b"\r\n", &body].concat();
            reader.get_mut().write_all(&answer).ok()?;
        }
        None
    }
}

/// By post-handshake authentication in TLS 1.3, and by renegotiation in TLS 1.2.
#[expect(unsafe_code, reason = "the openssl crate has no wrappers for these calls")]
fn ask_for_certificate(stream: &mut SslStream<TcpStream>) -> Option<()> {
    type Judge = extern "C" fn(c_int, *const ()) -> c_int;
    unsafe extern "C" {
        fn SSL_set_verify(session: *const (), mode: c_int, judge: Judge);
        fn SSL_verify_client_post_handshake(session: *const ()) -> c_int;
        fn SSL_renegotiate(session: *const ()) -> c_int;
    }
    extern "C" fn accept_any(_: c_int, _: *const ()) -> c_int {
        1
    }
    let is_1_3 = stream.ssl().version2() == Some(SslVersion::TLS1_3);
    let mode = SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT;
    let session = std::ptr::from_ref::<SslRef>(stream.ssl()).cast();
    // SAFETY: a reference to an `SslRef` is OpenSSL's pointer, and only this thread uses the session.
    let asked = unsafe {
        SSL_set_verify(session, mode.bits(), accept_any);
        if is_1_3 { SSL_verify_client_post_handshake(session) } else { SSL_renegotiate(session) }
    };
    stream.do_handshake().ok().filter(|()| asked == 1)
}

/// OpenSSL takes the client's answer only while it reads, and no data follows the request.
fn await_certificate(stream: &mut SslStream<TcpStream>) -> Option<()> {
    stream.get_ref().set_read_timeout(Some(Duration::from_millis(20))).ok()?;
    while stream.ssl().peer_certificate().is_none() || !stream.ssl().is_init_finished() {
        stream.read(&mut [0]).err().filter(|error| error.kind() == ErrorKind::WouldBlock)?;
    }
    stream.get_ref().set_read_timeout(None).ok()
}
