use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::time::Duration;

use consign_as2::Headers;
use serde_json::{Value, json};

use crate::consign;
use crate::peer::{Manner, Peer};

fn bench(peer: &Peer, options: &str) -> (Option<i32>, Value) {
    let keys = "--key client.key --cert client.crt --server-cert server.crt";
    let command = format!("bench {} --as2-from P --as2-to HUB {keys} --json {options}", peer.url);
    let output = consign(peer.directory.path(), &command);
    (output.code, serde_json::from_str(&output.stdout).unwrap_or(output.stderr.into()))
}

#[test]
fn what_it_reports_is_what_the_server_saw() {
    let peer = Peer::start(Manner::Correct);
    let pid = std::process::id();
    let options = format!(
        "--count 30 --connections 4 --partners 3 --pool 12 --size 2KiB --sample 20 --acknowledged ids --pid {pid}"
    );
    let (code, report) = bench(&peer, &options);
    assert_eq!(
        (code, &report["ok"], &report["sampled"]),
        (Some(0), &json!(30), &json!(20)),
        "{report}"
    );
    assert!(report["server_peak_rss_mib"].as_f64().unwrap() > 1.0);

    let seen = peer.seen();
    let senders: BTreeSet<_> = seen.iter().map(|it| it.from.as_str()).collect();
    assert_eq!(senders, ["P1", "P2", "P3"].into());
    assert_eq!(seen.iter().map(|it| &it.document).collect::<BTreeSet<_>>().len(), 12);
    assert!(seen.iter().all(|it| it.document.len() == 2048 && it.document.starts_with(b"ISA*")));
    let ids: BTreeSet<_> = seen.iter().map(|it| it.id.as_str()).collect();
    let written = std::fs::read_to_string(peer.directory.path().join("ids")).unwrap();
    assert_eq!((ids.len(), written.lines().collect::<BTreeSet<_>>()), (30, ids));
}

#[test]
fn a_server_that_closes_each_connection_is_no_failure() {
    let (code, report) =
        bench(&Peer::start(Manner::ClosesEachConnection), "--count 5 --profile plain");
    assert_eq!((code, &report["ok"]), (Some(0), &json!(5)), "{report}");
}

#[test]
fn https_needs_a_trusted_certificate() {
    let peer = Peer::start(Manner::OverTls);
    let (code, report) = bench(&peer, "--count 2 --ca server.crt");
    assert_eq!(code, Some(0), "{report}");
    let (code, error) = bench(&peer, "--count 2 --ca client.crt");
    assert_eq!(code, Some(1));
    assert!(error.as_str().unwrap().contains("not trusted"), "{error}");
}

#[test]
fn any_host_name_waives_the_name_but_not_the_authority() {
    let mut peer = Peer::start(Manner::OverTls);
    peer.url = peer.url.replace("127.0.0.1", "localhost");
    for (options, expected) in [
        ("--ca server.crt", 1),
        ("--ca server.crt --any-host-name", 0),
        ("--ca client.crt --any-host-name", 1),
    ] {
        let (code, report) = bench(&peer, &format!("--count 1 {options}"));
        assert_eq!(code, Some(expected), "{options}: {report}");
    }
}

#[test]
fn reconnect_makes_a_full_handshake_for_each_message() {
    for (options, handshakes) in [("--count 6", 1), ("--count 6 --reconnect", 6)] {
        let peer = Peer::start(Manner::OverTls);
        let (code, report) = bench(&peer, &format!("{options} --ca server.crt"));
        assert_eq!((code, &report["ok"]), (Some(0), &json!(6)), "{report}");
        assert_eq!(peer.full_handshakes(), handshakes, "{options}");
    }
}

#[test]
fn the_rest_profile_posts_bare_orders_and_counts_only_those_created() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/api/v1/messages", listener.local_addr().unwrap());
    let api = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        for status in ["201 Created", "200 OK", "201 Created"] {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                assert_ne!(stream.read_line(&mut head).unwrap(), 0);
            }
            let (start, fields) = head.split_once("\r\n").unwrap();
            assert_eq!(start, "POST /api/v1/messages?from=hub&to=acme HTTP/1.1");
            let headers = Headers::parse(fields.as_bytes());
            assert_eq!(headers.get("authorization"), Some("Bearer secret"));
            let mut body = [0; 4096];
            stream.read_exact(&mut body).unwrap();
            assert!(body.starts_with(b"ISA*") && body.ends_with(b"~"));
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
    });
    let options = "--profile rest --token secret --from hub --to acme --count 3 --json";
    let output = consign(Path::new("."), &format!("bench {url} {options}"));
    let report: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    api.join().unwrap();
    assert_eq!((output.code, &report["ok"]), (Some(1), &json!(2)), "{report}");
    assert_eq!(report["errors"], json!({"HTTP 200 OK": 1}));
}

#[test]
fn the_floor_needs_no_server() {
    let output = consign(Path::new("."), "bench --floor --json");
    let floor: Value = serde_json::from_str(&output.stdout).expect(&output.stderr);
    let [rsa, all_cores, handshake] =
        ["rsa_ms", "rsa_all_cores_ms", "handshake_ms"].map(|name| floor[name].as_f64().unwrap());
    assert!((0.05..100.0).contains(&rsa) && (0.05..100.0).contains(&all_cores), "{floor}");
    // A full handshake holds one of the two private operations.
    assert!(handshake > rsa / 4.0, "{floor}");
}

#[test]
fn it_takes_either_a_server_or_the_floor() {
    for arguments in ["bench", "bench --json", "bench --floor --count 1"] {
        assert_eq!(consign(Path::new("."), arguments).code, Some(2), "{arguments}");
    }
}

#[test]
fn each_kind_of_bad_answer_fails_the_run() {
    for (manner, field, cause, acknowledged) in [
        (Manner::Busy, "errors", "HTTP 503", 0),
        (Manner::Refuses, "errors", "authentication-failed", 0),
        (Manner::AnswersAnotherMessage, "errors", "another message", 0),
        (Manner::SignsWithAnotherKey, "sample_faults", "sign", 3),
        (Manner::RepeatsFirstMic, "sample_faults", "MIC", 3),
    ] {
        let (code, report) = bench(&Peer::start(manner), "--count 3");
        assert_eq!((code, &report["ok"]), (Some(1), &json!(acknowledged)), "{report}");
        assert!(report[field].to_string().contains(cause), "{report}");
    }
}

#[test]
fn at_a_fixed_rate_a_stall_counts_against_every_message_it_delayed() {
    let stalling = || Peer::start(Manner::StallsOnce(Duration::from_millis(500)));
    let (_, report) = bench(&stalling(), "--profile plain --rate 100 --count 20");
    assert_eq!(report["ok"], 20);
    assert!(report["p50_ms"].as_f64().unwrap() >= 300.0, "{report}");

    let (_, report) = bench(&stalling(), "--profile plain --rate 100 --seconds 0.25");
    assert_eq!((&report["ok"], &report["unsent"]), (&json!(1), &json!(24)), "{report}");
    assert!(report["p50_ms"].as_f64().unwrap() >= 250.0, "{report}");
}

#[test]
fn a_fixed_rate_is_not_exceeded() {
    let (_, report) = bench(
        &Peer::start(Manner::Correct),
        "--profile plain --rate 50 --count 11 --connections 4",
    );
    assert!(report["seconds"].as_f64().unwrap() >= 0.2, "{report}");
}
