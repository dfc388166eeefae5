//! An HTTP server on loopback that records what it gets and answers as a test tells it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use consign_as2::{Headers, Packed};

use super::{eventually, free_port};

#[derive(Clone)]
pub struct Seen {
    pub headers: Headers,
    pub body: Vec<u8>,
}

impl Seen {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

pub enum Reply {
    Status(u16),
    Full(u16, Packed),
    /// Keeps the connection open and says nothing.
    Silence,
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Endpoint {
    pub fn start(reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Endpoint {
        Endpoint::start_on(free_port(), reply)
    }

    /// It listens until the test process ends.
    pub fn start_on(port: u16, reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Endpoint {
        let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
        let endpoint = Endpoint { url: format!("http://127.0.0.1:{port}/"), seen: Arc::default() };
        let (served, reply) = (endpoint.clone(), Arc::new(reply));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (served, reply) = (served.clone(), reply.clone());
                std::thread::spawn(move || served.serve(stream, &*reply));
            }
        });
        endpoint
    }

    /// The requests so far, in the order in which they were complete.
    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    #[track_caller]
    pub fn wait_for(&self, requests: usize) -> Vec<Seen> {
        eventually(&format!("{requests} requests"), || {
            (self.count() >= requests).then(|| self.seen())
        })
    }

    fn serve(&self, stream: TcpStream, reply: &dyn Fn(&Seen) -> Reply) -> Option<()> {
        let mut reader = BufReader::new(stream);
        loop {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                reader.read_until(b'\n', &mut head).ok().filter(|&read| read > 0)?;
            }
            let headers = Headers::parse(&head);
            let mut body = vec![0; headers.get("Content-Length")?.parse().ok()?];
            reader.read_exact(&mut body).ok()?;
            let seen = Seen { headers, body };
            self.seen.lock().unwrap().push(seen.clone());
            let (status, Packed { headers, body }) = match reply(&seen) {
                Reply::Status(status) => {
                    (status, Packed { headers: Headers::new(), body: Vec::new() })
                }
                Reply::Full(status, packed) => (status, packed),
                Reply::Silence => continue,
            };
            let line = format!("HTTP/1.1 {status} Test\r\nContent-Length: {}\r\n", body.len());
            let answer = [line.as_bytes(), &headers.to_bytes(), b"\r\n", &body].concat();
            reader.get_mut().write_all(&answer).ok()?;
        }
    }
}
