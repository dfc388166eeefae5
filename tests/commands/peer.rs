//! A small AS2 server on loopback that can be told to misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use consign_as2::{Answer, Headers, Policy, Reason, Request, build_receipt, unpack};
use consign_cms::{Certificate, Identity, KeyKind};
use consign_config::keys;
use jiff::Timestamp;
use openssl::hash::MessageDigest;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::X509;
use openssl::x509::extension::SubjectAlternativeName;
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Correct,
    OverTls,
    ClosesEachConnection,
    StallsOnce(Duration),
    Busy,
    Refuses,
    SignsWithAnotherKey,
    RepeatsFirstMic,
    AnswersAnotherMessage,
}

pub struct Seen {
    pub from: String,
    pub id: String,
    pub document: Vec<u8>,
    answer: Answer,
}

pub struct Peer {
    pub url: String,
    /// Holds `client.crt`, `client.key` and `server.crt`.
    pub directory: TempDir,
    state: Arc<State>,
}

struct State {
    manner: Manner,
    server: Identity,
    client: Identity,
    seen: Mutex<Vec<Seen>>,
    full_handshakes: AtomicUsize,
}

impl Peer {
    pub fn start(manner: Manner) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let [server, client] =
            [("server", KeyKind::Rsa2048), ("client", KeyKind::Ec)].map(|(name, kind)| {
                let identity = for_loopback(&keys::generate(name, 10, kind).unwrap());
                let file = |extension| directory.path().join(name).with_extension(extension);
                keys::save(&identity, &file("crt"), &file("key")).unwrap();
                identity
            });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin =
            if manner == Manner::OverTls { "https://127.0.0.1" } else { "http://127.0.0.1" };
        let url = format!("{origin}:{}/as2", listener.local_addr().unwrap().port());
        let state = Arc::new(State {
            manner,
            server,
            client,
            seen: Mutex::default(),
            full_handshakes: AtomicUsize::new(0),
        });
        let shared = state.clone();
        // One for all connections, so that a client could resume a session.
        let acceptor = acceptor(&state.server);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let state = shared.clone();
                let acceptor = acceptor.clone();
                std::thread::spawn(move || state.accept(socket, &acceptor));
            }
        });
        Self { url, directory, state }
    }

    pub fn seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.state.seen.lock().unwrap())
    }

    pub fn full_handshakes(&self) -> usize {
        self.state.full_handshakes.load(Ordering::Relaxed)
    }
}

fn acceptor(server: &Identity) -> SslAcceptor {
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
    acceptor.set_certificate(server.certificate().x509()).unwrap();
    acceptor.set_private_key(server.private_key()).unwrap();
    acceptor.build()
}

/// The same key in a certificate that TLS clients accept for 127.0.0.1.
fn for_loopback(identity: &Identity) -> Identity {
    let (old, key) = (identity.certificate().x509(), identity.private_key());
    let mut x509 = X509::builder().unwrap();
    x509.set_version(2).unwrap();
    x509.set_serial_number(old.serial_number()).unwrap();
    x509.set_subject_name(old.subject_name()).unwrap();
    x509.set_issuer_name(old.subject_name()).unwrap();
    x509.set_not_before(old.not_before()).unwrap();
    x509.set_not_after(old.not_after()).unwrap();
    x509.set_pubkey(key).unwrap();
    let names =
        SubjectAlternativeName::new().ip("127.0.0.1").build(&x509.x509v3_context(None, None));
    x509.append_extension(names.unwrap()).unwrap();
    x509.sign(key, MessageDigest::sha256()).unwrap();
    Identity::new(Certificate::from_x509(x509.build()).unwrap(), key.to_owned()).unwrap()
}

impl State {
    fn accept(&self, socket: TcpStream, acceptor: &SslAcceptor) -> Option<()> {
        if self.manner != Manner::OverTls {
            return self.serve(socket);
        }
        let stream = acceptor.accept(socket).ok()?;
        if !stream.ssl().session_reused() {
            self.full_handshakes.fetch_add(1, Ordering::Relaxed);
        }
        self.serve(stream)
    }

    fn serve(&self, stream: impl Read + Write) -> Option<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                stream.read_line(&mut head).ok().filter(|length| *length > 0)?;
            }
            let headers = Headers::parse(head.as_bytes());
            let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
            stream.read_exact(&mut body).ok()?;
            stream
                .get_mut()
                .write_all(&self.respond(Request::new(headers).unwrap(), &body))
                .ok()?;
            if self.manner == Manner::ClosesEachConnection {
                return None;
            }
        }
    }

    fn respond(&self, mut request: Request, body: &[u8]) -> Vec<u8> {
        let now = Timestamp::now();
        let mut policy = Policy::new(now);
        policy.identities.push(self.server.clone());
        policy.certificates.push(self.client.certificate().clone());
        let (unpacked, mut parts) = unpack(&request, body, policy).unwrap();
        let mut answer = unpacked.answer();
        let mut seen = self.seen.lock().unwrap();
        let (from, id) = (request.from.clone(), request.message_id.clone().unwrap());
        seen.push(Seen { from, id, document: parts.remove(0).content, answer: answer.clone() });

        let (mut signer, mut extra) = (&self.server, "");
        match self.manner {
            Manner::Busy => return b"HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n".to_vec(),
            Manner::ClosesEachConnection => extra = "Connection: close\r\n",
            Manner::StallsOnce(time) if seen.len() == 1 => std::thread::sleep(time),
            Manner::Refuses => answer = Answer::error(Reason::AuthenticationFailed, "No."),
            Manner::SignsWithAnotherKey => signer = &self.client,
            Manner::RepeatsFirstMic => answer = seen[0].answer.clone(),
            Manner::AnswersAnotherMessage => {
                request.headers = Headers::parse(b"Message-ID: <other@peer>")
            }
            _ => {}
        }
        let signer = Some((signer, Default::default()));
        let receipt = build_receipt(&request, &answer, signer, "<receipt@peer>", now).unwrap();
        let start = format!("HTTP/1.1 200 OK\r\n{extra}Content-Length: {}\r\n", receipt.body.len());
        [start.as_bytes(), &receipt.headers.to_bytes(), b"\r\n", &receipt.body].concat()
    }
}
