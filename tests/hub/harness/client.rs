//! One HTTP exchange on a new connection.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::PATIENCE;

#[derive(Clone)]
pub struct Answer {
    pub status: u16,
    pub headers: consign_as2::Headers,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    /// The JSON body, once the status is seen to be as expected.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        if self.body.is_empty() { Value::Null } else { self.json() }
    }
}

#[track_caller]
pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
    try_request(method, url, headers, body)
        .unwrap_or_else(|error| panic!("{method} {url}: {error}"))
}

pub fn try_request(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> io::Result<Answer> {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(host)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut head = format!("{method} /{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n");
    headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
    head += &format!("Content-Length: {}\r\n\r\n", body.len());
    // A server may answer, and close, before it has read everything.
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
    let mut bytes = Vec::new();
    let read = stream.read_to_end(&mut bytes);
    parse(&bytes).ok_or_else(|| read.err().unwrap_or(io::ErrorKind::UnexpectedEof.into()))
}

/// `None` if the answer is cut short.
fn parse(bytes: &[u8]) -> Option<Answer> {
    let mut fields = [httparse::EMPTY_HEADER; 64];
    let mut response = httparse::Response::new(&mut fields);
    let httparse::Status::Complete(head) = response.parse(bytes).ok()? else { return None };
    let (headers, mut rest) = (consign_as2::Headers::parse(&bytes[..head]), &bytes[head..]);
    let mut body = Vec::new();
    if headers.get("Transfer-Encoding").is_none() {
        let length = headers.get("Content-Length").map_or(rest.len(), |text| text.parse().unwrap());
        body = rest.get(..length)?.to_vec();
    } else {
        loop {
            let httparse::Status::Complete((start, size)) =
                httparse::parse_chunk_size(rest).ok()?
            else {
                return None;
            };
            if size == 0 {
                break;
            }
            body.extend_from_slice(rest.get(start..start + size as usize)?);
            rest = rest.get(start + size as usize + 2..)?;
        }
    }
    Some(Answer { status: response.code?, headers, body })
}
