use std::collections::HashMap;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

use consign_net::StatusCode;
use consign_net::server::{HEADERS_MAX, Handler, Limits, Request, Response, Server};

use crate::support::{PATIENCE, Running, SMALL_POST, on_reactor};

const FOLDED: &str = "zeta: 1\r\nCONTENT-type: a;\r\n\tb=c\r\nContent-Length: 3\r\n";
const CHUNKED: &str = "Transfer-Encoding: chunked\r\n";
const BARE: &str = "Content-Type: d;\n e\nContent-Length: 1\n";

fn pipeline() -> String {
    format!(
        "POST / HTTP/1.1\r\n{FOLDED}\r\none\r\n\
         POST / HTTP/1.1\r\n{CHUNKED}\r\n4;x=y\r\n\r\n\r\n\r\n3\r\ntwo\r\n0\r\nTrailer: t\r\n\r\n\
         GET / HTTP/1.1\r\n\r\n\
         POST / HTTP/1.1\n{BARE}\n3"
    )
}

#[test]
fn pipelined_requests_keep_their_raw_heads_wherever_they_are_split() {
    let server = Running::start(Limits::default());
    let mut peer = server.connect();
    let pipeline = pipeline();
    for cut in 0..pipeline.len() {
        peer.send(&pipeline[..cut]);
        std::thread::sleep(Duration::from_millis(1));
        peer.send(&pipeline[cut..]);
        let first = peer.read();
        assert_eq!(first.body, format!("{FOLDED}|one"), "cut at {cut}");

        assert_eq!(peer.read().body, format!("{CHUNKED}|\r\n\r\ntwo"), "cut at {cut}");
        assert_eq!(peer.read().body, "|", "cut at {cut}");
        assert_eq!(peer.read().body, format!("{BARE}|3"), "cut at {cut}");
    }
}

#[test]
fn a_large_body_and_a_large_answer_arrive_whole() {
    let server = Running::start(Limits::default());
    let body = "0123456789abcdefg".repeat(500_000);
    let lines = format!("Content-Length: {}\r\n", body.len());
    let mut peer = server.connect();
    peer.send(format!("POST / HTTP/1.1\r\n{lines}\r\n{body}{SMALL_POST}"));
    assert!(peer.read().body == format!("{lines}|{body}"));
    assert!(peer.read().body.ends_with("|hi"));
}

#[test]
fn continue_is_sent_only_when_the_body_is_wanted() {
    let server = Running::start(Limits::default());
    let rest = "HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n";
    let mut peer = server.connect();
    assert_eq!(peer.send(format!("POST / {rest}")).read().status(), "100");
    let answer = peer.send("hi").read();
    assert!(answer.body.ends_with("|hi"));
    assert!(answer.header("AS2-From").is_some(), "{}", answer.head);
    assert_eq!(peer.send(format!("POST /early {rest}")).read().status(), "413");
}

#[test]
fn an_early_answer_reaches_a_client_that_sends_everything_first() {
    let server = Running::start(Limits::default());
    let mut peer = server.connect();
    peer.send(format!("POST /early HTTP/1.1\r\nContent-Length: {}\r\n\r\n", 32 << 20));
    let answer = peer.send(vec![b'x'; 32 << 20]).read();
    assert_eq!((answer.status(), answer.header("Connection")), ("413", Some("close")));
}

#[test]
fn a_client_that_closes_its_sending_side_still_gets_its_answer() {
    let server = Running::start(Limits::default());
    let mut peer = server.connect();
    peer.send(SMALL_POST).0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!(peer.read().status(), "200");
}

#[test]
fn a_body_that_breaks_off_is_an_error_and_not_a_short_body() {
    let server = Running::start(Limits::default());
    for rest in ["Content-Length: 9\r\n\r\nhi", "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n"] {
        let mut peer = server.connect();
        peer.send(format!("POST / HTTP/1.1\r\n{rest}"));
        peer.0.get_ref().shutdown(Shutdown::Write).unwrap();
        assert!(peer.read().body.contains("broke off"), "{rest}");
    }
}

#[test]
fn connections_close_when_the_client_asks_or_the_head_is_malformed() {
    let server = Running::start(Limits::default());
    for (request, status) in [
        ("GET / HTTP/1.0\r\n\r\n", "200"),
        ("GET / HTTP/1.1\r\nConnection: TE, Close\r\n\r\n", "200"),
        ("GET / HTTP/1.1\r\nno colon\r\n\r\n", "400"),
        ("POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nhi", "400"),
        ("\x16\x03\x01 a TLS hello", "400"),
    ] {
        let mut peer = server.connect();
        assert_eq!(peer.send(request).read().status(), status, "{request:?}");
        assert!(peer.is_closed(), "{request:?}");
    }
}

#[test]
fn cores_get_equal_shares_of_the_connections() {
    let first = Running::start(Limits::default());
    let _second = Running::at(first.address, Limits::default(), None);
    let mut shares = HashMap::<String, u32>::new();
    let mut peers: Vec<_> = (0..10).map(|_| first.connect()).collect();
    for peer in &mut peers {
        let answer = peer.send(SMALL_POST).read();
        *shares.entry(answer.header("AS2-From").unwrap().to_owned()).or_default() += 1;
    }
    assert_eq!(shares.into_values().collect::<Vec<_>>(), [5, 5]);
}

struct Silent;

impl Handler for Silent {
    async fn handle(&self, _: Request<'_>) -> Response {
        Response::empty(StatusCode::OK)
    }
}

#[test]
fn a_taken_port_is_refused_unless_it_is_freed_at_once() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = holder.local_addr().unwrap();
    on_reactor(async {
        let error = Server::start(address, Limits::default(), Silent).await.err().unwrap();
        assert!(error.to_string().contains("stop the program that has this port"), "{error}");
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(200));
            drop(holder);
        });
        let _server = Server::start(address, Limits::default(), Silent).await.unwrap();
        let other =
            socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
        other.set_reuse_address(true).unwrap();
        rustix::net::sockopt::set_socket_reuseport(&other, true).unwrap();
        assert!(other.bind(&address.into()).is_err(), "nobody can share our port");
    });
}

#[test]
fn a_stop_finishes_requests_in_flight_and_closes_the_rest() {
    let server = Running::start(Limits::default());
    let (address, mut idle, mut busy) = (server.address, server.connect(), server.connect());
    idle.send(SMALL_POST).read();
    busy.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n").read();
    let stopping = server.stop(PATIENCE);
    assert!(idle.is_closed());
    let answer = busy.send("hi").read();
    assert_eq!((answer.status(), answer.header("Connection")), ("200", Some("close")));
    assert!(stopping.join().unwrap());
    assert!(TcpStream::connect(address).is_err());
}

#[test]
fn a_stop_does_not_wait_beyond_its_grace() {
    let server = Running::start(Limits::default());
    let mut busy = server.connect();
    busy.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n").read();
    assert!(!server.stop(Duration::from_millis(50)).join().unwrap());
}

#[test]
fn a_head_that_leaves_the_end_of_its_body_in_doubt_is_refused() {
    let server = Running::start(Limits::default());
    for (version, lines) in [
        ("1.1", "Content-Length: +2"),
        ("1.1", "Content-Length: -2"),
        ("1.1", "Content-Length: 0x2"),
        ("1.1", "Content-Length:"),
        ("1.1", "Content-Length: 2, 3"),
        ("1.1", "Content-Length: 99999999999999999999"),
        ("1.1", "Content-Length : 2"),
        ("1.1", "Transfer-Encoding: gzip"),
        ("1.1", "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity"),
        ("1.1", "Transfer-Encoding: xchunked\r\nContent-Length: 2"),
        ("1.0", "Transfer-Encoding: chunked"),
        ("2.0", "Content-Length: 2"),
    ] {
        let mut peer = server.connect();
        peer.send(format!("POST / HTTP/{version}\r\n{lines}\r\n\r\nhi{SMALL_POST}"));
        assert_eq!(peer.read().status(), "400", "{lines}");
        assert!(peer.is_closed(), "{lines}");
    }
    let many = format!("GET / HTTP/1.1\r\n{}\r\n", "A: b\r\n".repeat(HEADERS_MAX + 1));
    assert_eq!(server.connect().send(many).read().status(), "431");
}

#[test]
fn chunks_win_over_a_length_and_nothing_after_them_is_served() {
    let server = Running::start(Limits::default());
    let mut peer = server.connect();
    peer.send(format!(
        "POST / HTTP/1.1\r\nContent-Length: 1\r\n{CHUNKED}\r\n2\r\nhi\r\n0\r\n\r\n{SMALL_POST}"
    ));
    assert!(peer.read().body.ends_with("|hi"));
    assert!(peer.is_closed());
}

#[test]
fn badly_framed_chunks_are_an_error_and_end_the_connection() {
    let server = Running::start(Limits::default());
    for chunks in [
        "2\nhi\r\n0\r\n\r\n".to_owned(),
        "2;a\nb\r\nhi\r\n0\r\n\r\n".into(),
        "2\r\nhi\n0\r\n\r\n".into(),
        "2\r\nhigh\r\n0\r\n\r\n".into(),
        "\r\n\r\n".into(),
        "+2\r\nhi\r\n0\r\n\r\n".into(),
        "10000000000000002\r\nhi\r\n0\r\n\r\n".into(),
        "0\r\nA: b\n\n".into(),
        format!("1;{}\r\nx\r\n", "e".repeat(1000)).repeat(20),
        format!("0\r\n{}", "A: b\r\n".repeat(3000)),
    ] {
        let mut peer = server.connect();
        peer.send(format!("POST / HTTP/1.1\r\n{CHUNKED}\r\n{chunks}{SMALL_POST}"));
        assert!(peer.read().body.contains("badly framed"), "{chunks:.40?}");
        assert!(peer.is_closed(), "{chunks:.40?}");
    }
}

#[test]
fn an_old_client_is_told_that_its_connection_stays_open_and_head_gets_no_body() {
    let server = Running::start(Limits::default());
    let mut peer = server.connect();
    let answer = peer.send("GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n").read();
    assert_eq!(answer.header("Connection"), Some("keep-alive"));
    assert!(answer.header("Date").is_some_and(|date| date.ends_with(" GMT")), "{}", answer.head);
    peer.send("HEAD / HTTP/1.1\r\n\r\n").read_head();
    assert!(peer.send(SMALL_POST).read().head.starts_with("HTTP/1.1 200"));
}
