//! The event and log streams.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::text;
use crate::harness::{Hub, PATIENCE, TOKEN};
use crate::statuses::INBOX;

/// A client that remembers its last event's ID, as a browser does.
pub(super) struct Stream {
    lines: std::io::Lines<BufReader<TcpStream>>,
    last_id: String,
}

impl Stream {
    pub(super) fn open(hub: &Hub, path: &str, last_id: &str) -> Stream {
        let mut socket = TcpStream::connect(("127.0.0.1", hub.api_port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        // An HTTP/1.0 answer is not chunked.
        let headers = format!("Authorization: Bearer {TOKEN}\r\nLast-Event-ID: {last_id}");
        socket
            .write_all(format!("GET /api/v1{path} HTTP/1.0\r\n{headers}\r\n\r\n").as_bytes())
            .unwrap();
        let mut stream = Stream { lines: BufReader::new(socket).lines(), last_id: last_id.into() };
        assert!(stream.lines.next().unwrap().unwrap().contains(" 200 "));
        stream.block();
        stream
    }

    /// The fields up to the next empty line.
    fn block(&mut self) -> BTreeMap<String, String> {
        let lines =
            std::iter::repeat_with(|| self.lines.next().expect("the stream has ended").unwrap());
        let fields = lines.take_while(|line| !line.is_empty());
        let fields: BTreeMap<String, String> = fields
            .filter_map(|line| {
                line.split_once(':').map(|(name, value)| (name.into(), value.trim().into()))
            })
            .collect();
        fields.get("id").into_iter().for_each(|id| self.last_id.clone_from(id));
        fields
    }

    /// The next event's name and data.
    pub(super) fn next(&mut self) -> (Option<String>, Value) {
        loop {
            let mut fields = self.block();
            if let Some(data) = fields.remove("data") {
                return (fields.remove("event"), serde_json::from_str(&data).unwrap());
            }
        }
    }
}

#[test]
fn a_client_that_keeps_reconnecting_under_load_and_across_a_crash_gets_every_line_once() {
    const SENDERS: usize = 3;
    const MESSAGES_EACH: usize = 25;
    let mut hub = Hub::start(INBOX);
    hub.send("", b"before the client came");
    hub.wait_for_count("delivered", 1);
    let mut first = Stream::open(&hub, "/events", "");
    first.block();
    let (mut last_id, mut random) = (first.last_id, fastrand::Rng::with_seed(3));
    let (mut got, mut ids) = (BTreeMap::<String, Vec<String>>::new(), Vec::new());
    let mut read = |hub: &Hub, mut count: usize| {
        while count > 0 {
            let mut stream = Stream::open(hub, "/events", &last_id);
            for _ in 0..random.usize(1..=count.min(15)) {
                let (name, event) = stream.next();
                assert_eq!(name, None, "{event}");
                got.entry(text(&event["message_id"])).or_default().push(text(&event["text"]));
                count -= 1;
            }
            last_id = stream.last_id;
        }
    };
    for _ in 0..2 {
        std::thread::scope(|scope| {
            let send = || (0..MESSAGES_EACH).map(|_| hub.send("", b"order")).collect::<Vec<_>>();
            let senders: Vec<_> = (0..SENDERS).map(|_| scope.spawn(send)).collect();
            read(&hub, 2 * SENDERS * MESSAGES_EACH);
            ids.extend(senders.into_iter().flat_map(|sender| sender.join().unwrap()));
        });
        hub.crash_and_restart();
    }
    hub.wait_for_count("delivered", ids.len() + 1);
    let lines = |id: &String| {
        hub.message(id)["history"]
            .as_array()
            .unwrap()
            .iter()
            .map(|line| text(&line["text"]))
            .collect()
    };
    let expected: BTreeMap<String, Vec<String>> =
        ids.iter().map(|id| (id.clone(), lines(id))).collect();
    read(&hub, expected.values().map(Vec::len).sum::<usize>() - 4 * SENDERS * MESSAGES_EACH);
    assert_eq!(got, expected);

    let marker = hub.send("", b"nothing comes before this");
    assert_eq!(Stream::open(&hub, "/events", &last_id).next().1["message_id"], marker);
}

#[test]
fn an_id_from_another_log_gets_a_reset_and_then_what_is_new() {
    let hub = Hub::start("");
    for foreign in ["nonsense", "00000000-1.0-1.0"] {
        let mut stream = Stream::open(&hub, "/events", foreign);
        assert_eq!(stream.next().0.as_deref(), Some("reset"));
        let id = hub.send("", b"order");
        let (_, event) = stream.next();
        assert_eq!(
            [&event["message_id"], &event["status"], &event["user"]],
            [&id, "not_routed", "admin"]
        );
    }
}

#[test]
fn the_log_stream_starts_at_its_level_and_does_not_hold_up_a_stop() {
    let mut hub = Hub::prepare(INBOX);
    hub.environment.push(("LOG_STREAM_LEVEL", "warn".into()));
    hub.run();
    let mut stream = Stream::open(&hub, "/logs?tail=0", "");
    hub.act("/services/inbox/stop");
    hub.write_config("remindrs = 1");
    hub.signal(rustix::process::Signal::HUP);
    let (_, line) = stream.next();
    assert!(line["level"] != "info" && line.to_string().contains("remindrs"), "{line}");
    assert!(hub.stop().success());
}
