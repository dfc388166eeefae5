use std::collections::BTreeSet;
use std::time::Duration;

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
