//! What the scenarios of sources and targets share.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};

use consign_as2::{Headers, Outbound, Packed};
use serde_json::Value;

use crate::harness::{Answer, Endpoint, Hub, PATIENCE, Reply, Seen, TOKEN, is_cluster, request};
use crate::statuses::only_message;

/// For `[partners.acme]`.
pub const NO_LAYERS: &str = "require_signature = false\nrequire_encryption = false\n";
pub const QUICK_RETRY: &str = "retry = { interval = \"20ms\", backoff = 1.0, attempts = 200 }";

/// Everything outbound goes to `acme` at `url`.
pub fn sender(url: &str, profile: &str) -> String {
    format!(
        "url = \"{url}\"\n{profile}\n[targets.partners]\ntype = \"as2-sender\"\n{QUICK_RETRY}\n\
         [[routes]]\ndirection = \"outbound\"\ntargets = [\"partners\"]\n"
    )
}

/// The hub is its own partner: what it sends to `acme` at `url` arrives in `inbox`. `as_receiver`
/// goes into the profile that judges what arrives.
pub fn round_trip(url: &str, as_sender: &str, as_receiver: &str) -> String {
    format!(
        r#"{}
[stations.far]
as2_id = "ACME"
keys = [{{ certificate = "acme.crt", private_key = "acme.key" }}]
[targets.inbox]
type = "file-writer"
directory = "inbox"
[[routes]]
direction = "inbound"
targets = ["inbox"]
[partners.near]
as2_id = "HUB"
certificates = ["hub.crt"]
{as_receiver}
"#,
        sender(url, as_sender)
    )
}

pub const OWN_URL: &str = "http://127.0.0.1:AS2_PORT/as2";

pub fn outbox(settings: &str) -> String {
    format!(
        "[sources.outbox]\ntype = \"file-poller\"\ndirectory = \"outbox\"\nfrom = \"hub\"\n\
         to = \"acme\"\ninterval = \"50ms\"\n{settings}\n"
    )
}

/// A message with no layers that asks for an unsigned receipt.
pub fn plain(message_id: &str) -> Outbound {
    let mut outbound = Outbound::new("ACME", "HUB", message_id, jiff::Timestamp::now());
    outbound.receipt = Some(consign_as2::ReceiptWanted { signed: false, url: None });
    outbound
}

/// `None` removes the header.
pub fn with_header(packed: &Packed, name: &'static str, value: Option<&str>) -> Packed {
    let mut headers = Headers::new();
    for (other, value) in packed.headers.iter().filter(|it| !it.0.eq_ignore_ascii_case(name)) {
        headers.push(other, value);
    }
    value.into_iter().for_each(|value| headers.push(name, value));
    Packed { headers, body: packed.body.clone() }
}

pub fn text_reply(status: u16, header_lines: &str, body: &str) -> Reply {
    Reply::Full(
        status,
        Packed { headers: Headers::parse(header_lines.as_bytes()), body: body.into() },
    )
}

/// Gives `reply` the number of each request, from 0.
pub fn counting(reply: impl Fn(usize, &Seen) -> Reply + Send + Sync + 'static) -> Endpoint {
    let count = AtomicUsize::new(0);
    Endpoint::start(move |seen| reply(count.fetch_add(1, Ordering::SeqCst), seen))
}

/// An unsigned receipt from ACME with these fields, written without the hub's own code.
pub fn bare_receipt(fields: &str) -> Packed {
    let headers = "AS2-From: ACME\r\nAS2-To: HUB\r\nContent-Type: multipart/report; boundary=b\r\n";
    let body = format!(
        "--b\r\nContent-Type: text/plain\r\n\r\nThank you.\r\n\
         --b\r\nContent-Type: message/disposition-notification\r\n\r\n{fields}\r\n\r\n--b--\r\n"
    );
    Packed { headers: Headers::parse(headers.as_bytes()), body: body.into() }
}

pub const PROCESSED: &str = "Disposition: automatic-action/MDN-sent-automatically; processed";

/// Bytes that neither compress nor survive a change of line ends.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(length as u64).fill(&mut bytes);
    bytes
}

/// The newest message with that status, once there is one.
#[track_caller]
pub fn newest(hub: &Hub, status: &str) -> Value {
    only_message(hub, status);
    hub.message(hub.items(&format!("/messages?status={status}"))[0]["id"].as_str().unwrap())
}

pub fn stage(hub: &Hub, message: &Value, stage: &str) -> Answer {
    hub.api(
        "GET",
        &format!("/messages/{}/payload?stage={stage}", message["id"].as_str().unwrap()),
        b"",
    )
}

#[track_caller]
pub fn assert_evidence_holds(hub: &Hub, message: &Value) {
    let path = format!("/messages/{}/evidence", message["id"].as_str().unwrap());
    std::fs::write(hub.path("evidence.zip"), hub.api("GET", &path, b"").body).unwrap();
    let verified = hub.command(&["evidence", "verify", "evidence.zip"]).output().unwrap();
    let said = String::from_utf8_lossy(&verified.stdout);
    assert!(verified.status.success() && said.contains("is the content's."), "{verified:?}");
}

/// All names in a directory, hidden ones too, except the marker by which nodes know a shared folder.
pub fn names(hub: &Hub, directory: &str) -> Vec<String> {
    let entries = std::fs::read_dir(hub.path(directory)).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.map(|it| it.file_name().to_string_lossy().into_owned()).collect();
    names.retain(|name| !(is_cluster() && name.starts_with(".consign.shared.")));
    names.sort();
    names
}

/// The most memory that the hub has had resident.
pub fn peak_mebibytes(hub: &Hub) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", hub.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() >> 10
}

/// The value of a metric without labels. `name` is what follows `consign_`.
pub fn metric(hub: &Hub, name: &str) -> u64 {
    let bearer = format!("Bearer {TOKEN}");
    let text = request("GET", &hub.url("/metrics"), &[("Authorization", &bearer)], b"").text();
    let start = format!("consign_{name} ");
    text.lines().find_map(|line| line.strip_prefix(&start)).unwrap().parse().unwrap()
}

/// A connection to the receiver, for requests that are written by hand.
pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn to(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.try_send(bytes).unwrap();
        self
    }

    pub fn try_send(&mut self, bytes: impl AsRef<[u8]>) -> std::io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())
    }

    /// The head of a request for `packed`, with `more` header lines.
    pub fn send_head(&mut self, packed: &Packed, more: &str) -> &mut Self {
        self.send(
            [b"POST /as2 HTTP/1.1\r\n", &packed.headers.to_bytes()[..], more.as_bytes(), b"\r\n"]
                .concat(),
        )
    }

    pub fn send_chunked(&mut self, body: &[u8], size: usize) -> &mut Self {
        for chunk in body.chunks(size) {
            self.send([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        self.send("0\r\n\r\n")
    }

    pub fn read(&mut self) -> Answer {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).unwrap(), 0, "closed after {head:?}");
        }
        let headers = Headers::parse(head.as_bytes());
        let mut body = vec![0; headers.get("Content-Length").map_or(0, |it| it.parse().unwrap())];
        self.0.read_exact(&mut body).unwrap();
        Answer { status: head[9..12].parse().unwrap(), headers, body }
    }
}
