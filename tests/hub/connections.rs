//! Connections to the receiver and the API: which give way, and which live on.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::fixtures::{Connection, NO_LAYERS, noise, plain};
use crate::harness::{Hub, PATIENCE, Partner, TOKEN, eventually, free_port, request};
use crate::statuses::INBOX;

/// More than the API takes, and than a limit of 1,024 descriptors allows.
const CROWD: usize = 1100;

fn connect(port: u16, first_bytes: &str) -> TcpStream {
    let address = ([127, 0, 0, 1], port).into();
    let mut stream = TcpStream::connect_timeout(&address, PATIENCE).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(first_bytes.as_bytes()).unwrap();
    stream
}

fn crowd(port: u16, first_bytes: &str) -> Vec<TcpStream> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    (0..CROWD).map(|_| connect(port, first_bytes)).collect()
}

fn as_admin(method_and_path: &str, body_length: usize) -> String {
    format!(
        "{method_and_path} HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer {TOKEN}\r\n\
         Content-Length: {body_length}\r\n\r\n"
    )
}

fn status_line(stream: &TcpStream) -> String {
    BufReader::new(stream).lines().next().unwrap_or(Ok("closed".into())).unwrap()
}

const SUBMIT: &str = "POST /api/v1/messages?from=hub&to=acme";

#[test]
fn crowds_leave_the_log_its_descriptors_and_traffic_goes_on() {
    let mut hub = Hub::prepare(INBOX);
    hub.wrapper = ["sh", "-c", "ulimit -n 1024 && exec \"$@\"", "sh"].map(String::from).into();
    hub.run();
    let stalled = "POST /as2 HTTP/1.1\r\nAS2-From: ACME\r\nAS2-To: HUB\r\nMessage-ID: <1>\r\n\
                   Content-Length: 9\r\n\r\n";
    for (round, first_bytes) in ["", stalled].into_iter().enumerate() {
        let _at_the_receiver = crowd(hub.as2_port, first_bytes);
        std::thread::sleep(Duration::from_millis(500));
        let open = std::fs::read_dir(format!("/proc/{}/fd", hub.pid())).unwrap().count();
        assert!(open < 768, "{open} descriptors are open");
        let _at_the_api = crowd(hub.api_port, "");
        let receipt = hub.receive(&round.to_string(), "order.edi", &noise(300_000));
        assert!(receipt.disposition.is_positive());
        hub.send("", &noise(300_000));
        hub.wait_for_count("delivered", 2 * (round + 1));
    }
    assert!(hub.stop().success());
}

#[test]
fn strangers_give_way_at_the_api_while_streams_uploads_and_downloads_live_on() {
    let hub = Hub::start(INBOX);
    let large = hub.send("", &noise(20_000_000));
    let download =
        connect(hub.api_port, &as_admin(&format!("GET /api/v1/messages/{large}/payload"), 0));
    let events = connect(hub.api_port, &as_admin("GET /api/v1/events", 0));
    let mut upload = connect(hub.api_port, &as_admin(SUBMIT, 3));
    let mut download = BufReader::new(download);
    (&mut download).lines().map_while(Result::ok).find(String::is_empty).unwrap();

    let slow_login = "POST /api/v1/session HTTP/1.1\r\nContent-Type: application/json\r\n\
                      Content-Length: 99\r\n\r\n{";
    for first_bytes in ["", "GET /healthz HTTP/1.1\r\nX-Slow: ", slow_login] {
        let mut crowd = crowd(hub.api_port, first_bytes);
        let health = connect(hub.api_port, "GET /healthz HTTP/1.1\r\n\r\n");
        // Waiting for the crowd's connections to time out does not count as being served.
        health.set_read_timeout(Some(PATIENCE / 3)).unwrap();
        assert_eq!(status_line(&health), "HTTP/1.1 200 OK");
        assert!(!matches!(crowd[0].read(&mut [0]), Ok(1)));
        upload.write_all(b"x").unwrap();
    }

    assert_eq!(status_line(&upload), "HTTP/1.1 201 Created");
    download.read_exact(&mut vec![0; 20_000_000]).unwrap();
    let id = hub.send("", b"order");
    assert!(BufReader::new(events).lines().map_while(Result::ok).any(|line| line.contains(&id)));
}

#[test]
fn a_connection_to_the_api_that_sends_no_request_is_closed() {
    let hub = Hub::start("");
    let mut silent = connect(hub.api_port, "GET /hea");
    silent.set_read_timeout(Some(PATIENCE / 2)).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_client_that_half_closes_after_its_request_is_answered() {
    let hub = Hub::start(INBOX);
    for _ in 0..5 {
        let stream = connect(hub.api_port, &(as_admin(SUBMIT, 5) + "order"));
        stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(status_line(&stream), "HTTP/1.1 201 Created");
    }
    let cut_short = connect(hub.api_port, &(as_admin(SUBMIT, 5) + "ord"));
    cut_short.shutdown(Shutdown::Write).unwrap();
    assert_eq!(status_line(&cut_short), "HTTP/1.1 400 Bad Request");
    assert_eq!(hub.items("/messages").len(), 5);
}

#[test]
fn a_stream_whose_client_has_left_makes_room_for_another() {
    let hub = Hub::start("");
    for _ in 0..200 {
        let stream = connect(hub.api_port, &as_admin("GET /api/v1/events", 0));
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
        assert_eq!(lines.next().unwrap(), "HTTP/1.1 200 OK");
    }
}

#[test]
fn a_receiver_is_changed_renamed_and_moved_while_an_upload_goes_on() {
    let (first, second) = (free_port(), free_port());
    let config = |name: &str, port: u16, settings: &str| {
        format!(
            "{NO_LAYERS}[sources.{name}]\ntype = \"as2-receiver\"\nlisten = \"127.0.0.1:{port}\"\n\
             read_timeout = \"1m\"\n{settings}\n{INBOX}"
        )
    };
    let hub = Hub::start(&config("door", first, ""));
    let url = |port| format!("http://127.0.0.1:{port}/as2");
    let large = Partner::pack(&plain("<1@acme>"), "slow", &noise(5000));
    let mut upload = Connection::to(first);
    upload.send_head(&large, "Content-Length: 5000\r\n").send(&large.body[..2000]);
    hub.wait_for_count("received", 1);

    std::thread::scope(|scope| {
        let changes = scope.spawn(|| {
            hub.reconfigure(&config("door", first, "max_size = 4000\nmax_connections = 99"));
            hub.reconfigure(&config("gate", first, "max_size = 3000"));
        });
        while !changes.is_finished() {
            assert_eq!(request("GET", &url(first), &[], b"").status, 200);
        }
    });
    assert_eq!(Partner::post(&url(first), &large).unwrap().status, 413);
    assert_eq!(hub.items("/messages?status=refused")[0]["source"], "gate");

    hub.reconfigure(&config("gate", second, ""));
    assert_eq!(request("GET", &url(second), &[], b"").status, 200);
    eventually("the old port to close", || TcpStream::connect(("127.0.0.1", first)).err());
    assert_eq!(upload.send(&large.body[2000..]).read().status, 200);
    hub.wait_for_count("delivered", 1);
}
