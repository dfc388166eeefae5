//! An open event stream.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Instant;

use super::{Hub, PATIENCE};

pub struct Events(BufReader<TcpStream>);

impl Events {
    /// Returns once the hub follows the feed for it. `query` is empty or like `?message_id=…`.
    pub fn open(hub: &Hub, token: &str, query: &str) -> Events {
        Events::try_open(hub, token, query).expect("the stream is refused")
    }

    pub fn try_open(hub: &Hub, token: &str, query: &str) -> Option<Events> {
        let mut stream = TcpStream::connect(("127.0.0.1", hub.api_port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // In HTTP/1.0 the answer has no chunk sizes among its lines.
        let head = format!("GET /api/v1/events{query} HTTP/1.0\r\nAuthorization: Bearer {token}");
        write!(stream, "{head}\r\n\r\n").unwrap();
        let mut events = Events(BufReader::new(stream));
        events.read_until("\r\n").contains(" 200 ").then_some(events)
    }

    /// All up to the end of the next line that has this text.
    #[track_caller]
    pub fn read_until(&mut self, wanted: &str) -> String {
        let (mut text, started) = (String::new(), Instant::now());
        loop {
            let start = text.len();
            assert!(self.0.read_line(&mut text).unwrap() > 0, "it has ended before {wanted}");
            if text[start..].contains(wanted) {
                return text;
            }
            assert!(started.elapsed() < PATIENCE, "it has no {wanted}");
        }
    }

    #[track_caller]
    pub fn wait_for_end(mut self) {
        // Keep-alive comments would feed an open stream for ever.
        let started = Instant::now();
        while self.0.read_line(&mut String::new()).unwrap() > 0 {
            assert!(started.elapsed() < PATIENCE, "the stream is still open");
        }
    }
}
