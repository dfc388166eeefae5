//! Servers that answer early, slowly, or while the hub is stopped.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::Signal;

use crate::fixtures::noise;
use crate::harness::{Endpoint, Hub, Reply, eventually, free_port};
use crate::statuses::{assert_history, poster};

const THREE_TRIES: &str = "retry = { interval = \"20ms\", attempts = 3 }";
const ONE_SHORT_TRY: &str = "timeout = \"1s\"\nretry = { attempts = 1 }";

/// Gives `serve` each connection once a request's head is read, and returns the URL.
fn server(serve: impl Fn(BufReader<TcpStream>) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind(("127.0.0.1", free_port())).unwrap();
    let (url, serve) = (format!("http://{}/", listener.local_addr().unwrap()), Arc::new(serve));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (mut peer, serve) = (BufReader::new(stream), serve.clone());
            std::thread::spawn(move || {
                (&mut peer).lines().map_while(Result::ok).find(String::is_empty);
                serve(peer);
            });
        }
    });
    url
}

#[test]
fn a_server_that_answers_first_and_reads_afterwards_gets_one_copy() {
    const SIZE: usize = 8_000_000;
    for head in [
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n",
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
    ] {
        let copies = Arc::new(AtomicUsize::new(0));
        let counted = copies.clone();
        let url = server(move |mut peer| {
            peer.get_mut().write_all(head.as_bytes()).unwrap();
            sleep(Duration::from_millis(200));
            if peer.read_exact(&mut vec![0; SIZE]).is_ok() {
                counted.fetch_add(1, Ordering::SeqCst);
            }
            if head.contains("Length: 2") {
                let _ = peer.get_mut().write_all(b"ok");
            }
        });
        let hub = Hub::start(&poster(&url, THREE_TRIES));
        let message = hub.wait_for(&hub.send("", &noise(SIZE)), "delivered");
        assert_eq!(message["deliveries"][0]["attempts"], 1);
        crate::harness::eventually("the copy", || {
            (copies.load(Ordering::SeqCst) == 1).then_some(())
        });
    }
}

#[test]
fn a_server_that_answers_and_closes_on_unread_bytes_has_not_got_the_message() {
    let url = server(|mut peer| {
        peer.get_mut().write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").unwrap();
        let _ = peer.read_exact(&mut vec![0; 15_500_000]);
        sleep(Duration::from_millis(200));
    });
    let hub = Hub::start(&poster(&url, "retry = { attempts = 1 }"));
    let message = hub.wait_for(&hub.send("", &noise(16_000_000)), "error");
    assert_history(&message, &["did not read the whole request"]);
}

#[test]
fn an_answer_that_drips_runs_into_the_time_out() {
    for (start, drop) in [("HTTP/1.1 200 OK\r\nX-Slow: ", "x"), ("", "HTTP/1.1 102 Wait\r\n\r\n")] {
        let url = server(move |mut peer| {
            let _ = peer.get_mut().write_all(start.as_bytes());
            for _ in 0..400 {
                sleep(Duration::from_millis(200));
                if peer.get_mut().write_all(drop.as_bytes()).is_err() {
                    return;
                }
            }
        });
        let hub = Hub::start(&poster(&url, ONE_SHORT_TRY));
        assert_history(&hub.wait_for(&hub.send("", b"order"), "error"), &["no answer within 1s"]);
    }
}

#[test]
fn an_answer_that_came_while_the_hub_was_stopped_wins_over_the_time_out() {
    const POSTS: usize = 8;
    let gate = Arc::new(RwLock::new(()));
    let (closed, passing) = (gate.write().unwrap(), gate.clone());
    let server = Endpoint::start(move |_| {
        drop(passing.read());
        Reply::Status(200)
    });
    let hub = Hub::start(&poster(&server.url, &format!("timeout = \"4s\"\n{THREE_TRIES}")));
    hub.act("/services/erp/stop");
    for _ in 0..POSTS {
        hub.send("", b"order");
    }
    hub.act("/services/erp/start");
    server.wait_for(POSTS);
    hub.signal(Signal::STOP);
    sleep(Duration::from_millis(200));
    drop(closed);
    sleep(Duration::from_secs(5));
    hub.signal(Signal::CONT);
    // A node may answer 503 until it has renewed its lease.
    eventually("the deliveries", || {
        let summary = hub.api("GET", "/summary", b"");
        (summary.status == 200 && summary.json()["statuses"]["delivered"] == POSTS).then_some(())
    });
    assert_eq!(server.count(), POSTS);
}
