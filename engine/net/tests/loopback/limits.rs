use std::io::Write;
use std::thread;
use std::time::Duration;

use consign_net::server::{HEAD_SIZE_MAX, HEADERS_MAX, Limits};

use crate::support::{Running, SMALL_POST};

const SHORT: Duration = Duration::from_millis(300);

#[test]
fn heads_are_taken_up_to_their_limits_and_refused_beyond() {
    let server = Running::start(Limits::default());
    let sized = |size: usize| format!("GET / HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(size - 23));
    let counted = |count: usize| format!("GET / HTTP/1.1\r\n{}\r\n", "A: a\r\n".repeat(count));
    for (request, status) in [
        (sized(HEAD_SIZE_MAX), "200"),
        (sized(HEAD_SIZE_MAX + 1), "431"),
        (sized(8 << 20), "431"),
        ("\r\n".repeat(HEAD_SIZE_MAX), "431"),
        (counted(HEADERS_MAX), "200"),
        (counted(HEADERS_MAX + 1), "431"),
    ] {
        assert_eq!(server.connect().send(&request).read().status(), status, "{}", request.len());
    }
}

#[test]
fn slow_heads_silent_bodies_and_idle_connections_are_ended() {
    let server = Running::start(Limits {
        head_time: SHORT,
        body_idle_time: SHORT,
        keep_alive_time: 3 * SHORT,
        ..Limits::default()
    });
    let (mut head, mut body, mut idle) = (server.connect(), server.connect(), server.connect());
    head.send("POST / HTTP/1.1\r\nA: ");
    body.send("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nh");
    assert_eq!(head.read().status(), "408");
    assert!(body.read().body.contains("fell silent"));
    assert!(idle.is_closed());
}

#[test]
fn a_body_that_drips_is_ended_though_it_is_never_silent() {
    let server = Running::start(Limits { body_idle_time: SHORT, ..Limits::default() });
    let mut peer = server.connect();
    peer.send("POST / HTTP/1.1\r\nContent-Length: 100\r\n\r\n");
    let mut stream = peer.0.get_ref().try_clone().unwrap();
    thread::spawn(move || {
        for _ in 0..100 {
            let _ = stream.write_all(b"x");
            thread::sleep(SHORT / 6);
        }
    });
    assert!(peer.read().body.contains("less than 1024 bytes a second"));
}

#[test]
fn at_the_limit_the_longest_idle_connection_gives_way() {
    let server = Running::start(Limits { connections_max: 3, ..Limits::default() });
    let mut peers: Vec<_> = (0..3).map(|_| server.connect()).collect();
    for index in [1, 0, 2] {
        peers[index].send(SMALL_POST).read();
    }
    assert_eq!(server.connect().send(SMALL_POST).read().status(), "200");
    assert!(peers[1].is_closed());
    assert_eq!(peers[0].send(SMALL_POST).read().status(), "200");
}

#[test]
fn a_request_that_keeps_pace_never_gives_way() {
    let server = Running::start(Limits { connections_max: 1, ..Limits::default() });
    let mut busy = server.connect();
    busy.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 160000\r\n\r\n").read();
    busy.send([b'x'; 4000]);
    let mut newcomer = server.connect();
    for _ in 1..40 {
        thread::sleep(Duration::from_millis(100));
        busy.send([b'x'; 4000]);
    }
    assert_eq!(busy.read().status(), "200");
    let refusal = newcomer.read();
    assert_eq!((refusal.status(), refusal.header("Retry-After")), ("503", Some("5")));
}

#[test]
fn a_stalled_request_gives_way() {
    let server = Running::start(Limits { connections_max: 1, ..Limits::default() });
    let mut stalled = server.connect();
    stalled.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n").read();
    assert_eq!(server.connect().send(SMALL_POST).read().status(), "200");
    assert!(stalled.read().body.contains("give way"));
}

#[test]
fn a_crowd_of_idle_connections_keeps_nobody_out() {
    let server = Running::start(Limits { connections_max: 50, ..Limits::default() });
    let mut crowd: Vec<_> = (0..300).map(|_| server.connect()).collect();
    assert_eq!(server.connect().send(SMALL_POST).read().status(), "200");
    assert!(crowd[..250].iter_mut().all(|peer| peer.is_closed()));
}
