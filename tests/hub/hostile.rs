//! Input that is made to exhaust the hub is refused or shed in little memory, while a good partner
//! is served.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};

use consign_as2::DispositionKind;
use flate2::write::ZlibEncoder;
use flate2::{Compress, Compression, FlushCompress};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::harness::{Hub, PATIENCE, history, request};
use crate::statuses::INBOX;

const COMPRESSED: &str = "application/pkcs7-mime; smime-type=compressed-data";
const IDLE_CONNECTIONS: usize = 5000;

/// CMS CompressedData around a zlib stream, with indefinite lengths.
fn compressed_data(zlib: &[u8]) -> Vec<u8> {
    let head =
        b"\x30\x80\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x01\x09\xa0\x80\x30\x80\x02\x01\x00\
        \x30\x0d\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x09\x10\x03\x08\
        \x30\x80\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01\xa0\x80\x04\x84";
    [&head[..], &(zlib.len() as u32).to_be_bytes(), zlib, &[0; 10]].concat()
}

/// 10 GiB of zeros. A full flush makes each mebibyte's bytes the same, so they are made once.
fn bomb() -> Vec<u8> {
    let mut deflater = Compress::new(Compression::best(), true);
    let mut deflate = |bytes: &[u8]| {
        let mut out = Vec::with_capacity(1 << 20);
        deflater.compress_vec(bytes, &mut out, FlushCompress::Full).unwrap();
        out
    };
    let head = deflate(b"Content-Type: application/edi-x12\r\n\r\n");
    compressed_data(&[head, deflate(&vec![0; 1 << 20]).repeat(10 << 10)].concat())
}

/// 10,000 compressed layers, one inside the other. Their zlib streams are stored, not deflated.
fn nested() -> Vec<u8> {
    let wrap = |inner: Vec<u8>, _| {
        let mut zlib = ZlibEncoder::new(Vec::new(), Compression::none());
        write!(zlib, "Content-Type: {COMPRESSED}\r\n\r\n").unwrap();
        zlib.write_all(&inner).unwrap();
        compressed_data(&zlib.finish().unwrap())
    };
    (0..10_000).fold(Vec::new(), wrap)
}

/// Returns the history of the refusal.
fn refusal_of(hub: &Hub, id: &str, content_type: &str, body: &[u8]) -> String {
    let headers = [
        ("AS2-From", "ACME"),
        ("AS2-To", "HUB"),
        ("Message-ID", id),
        ("Content-Type", content_type),
    ];
    let answer = request("POST", &hub.as2_url(), &headers, body);
    assert!((400..500).contains(&answer.status), "{} {}", answer.status, answer.text());
    let message = hub.items(&format!("/messages?as2_message_id={id}")).remove(0);
    assert_eq!(message["status"], "refused");
    history(&hub.message(message["id"].as_str().unwrap()))
}

fn send_endless_headers(hub: &Hub) {
    let mut stream = TcpStream::connect(("127.0.0.1", hub.as2_port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(b"POST /as2 HTTP/1.1\r\n").unwrap();
    let lines = format!("X-Filler: {}\r\n", "x".repeat(1000)).repeat(1000);
    let _ = (0..300).try_for_each(|_| stream.write_all(lines.as_bytes()));
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 431");
}

#[test]
fn a_bomb_deep_nesting_endless_headers_and_idle_connections_cost_little() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let connections =
        maximum.map_or(IDLE_CONNECTIONS, |most| IDLE_CONNECTIONS.min(most as usize / 2));
    let hub =
        Hub::start(&format!("require_signature = false\nrequire_encryption = false\n{INBOX}"));
    let is_over = AtomicBool::new(false);

    let served = std::thread::scope(|scope| {
        let partner = scope.spawn(|| {
            let numbers = (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
            let send = |number: &u32| {
                let receipt = hub.receive(&format!("good-{number}"), "order.edi", b"order");
                assert_eq!(receipt.disposition.kind, DispositionKind::Processed);
                std::thread::sleep(std::time::Duration::from_millis(20));
            };
            numbers.inspect(send).count()
        });
        let attacker = scope.spawn(|| {
            let connect = |_| TcpStream::connect(("127.0.0.1", hub.as2_port)).unwrap();
            let _idle: Vec<_> = (0..connections).map(connect).collect();
            let inflation = refusal_of(&hub, "bomb", COMPRESSED, &bomb());
            assert!(inflation.contains("inflate"), "{inflation}");
            let nesting = refusal_of(&hub, "nested", COMPRESSED, &nested());
            assert!(nesting.contains("compressed twice"), "{nesting}");
            send_endless_headers(&hub);
        });
        let attacked = attacker.join();
        is_over.store(true, Ordering::Relaxed);
        attacked.unwrap();
        partner.join().unwrap()
    });

    hub.wait_for_count("delivered", served);
    let peak = crate::fixtures::peak_mebibytes(&hub);
    println!("{connections} idle connections, {served} good messages, {peak} MiB at most");
    assert!(served > 0 && peak < 256, "{peak} MiB");
    assert_eq!(std::fs::read_dir(hub.path("blobs")).unwrap().count(), 0);
}
