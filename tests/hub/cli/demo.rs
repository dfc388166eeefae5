//! `consign demo`.

use std::fs::{self, File};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{Running, finish};
use crate::harness::{eventually, free_port, request};

/// The demo makes its directory inside the one returned.
fn demo(port: u16) -> (Command, TempDir) {
    let temporary = TempDir::with_prefix_in("with space ", env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_consign"));
    command.args(["demo", "--port", &port.to_string()]).env("TMPDIR", temporary.path());
    (command, temporary)
}

fn value_after<'a>(text: &'a str, label: &str) -> &'a str {
    text.split_once(label).unwrap().1.split_whitespace().next().unwrap()
}

#[test]
fn once_shows_both_exchanges_and_leaves_nothing() {
    let (mut command, temporary) = demo(0);
    let text = finish(command.arg("--once"), b"").expect(0);
    for expected in [
        "X12 850",
        "X12 997",
        "EDIFACT ORDERS",
        "EDIFACT CONTRL",
        "encrypted (aes256-cbc",
        "the MIC matches",
    ] {
        assert!(text.contains(expected), "no {expected} in {text}");
    }
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
}

#[test]
fn it_fills_every_status_keeps_going_and_ends_cleanly_at_a_signal() {
    let port = free_port();
    let (command, temporary) = demo(port);
    let mut running = Running::start(command, &temporary.path().join("output"));
    let text = running.wait_for("Ctrl-C");
    assert_eq!(value_after(&text, "\nConsole"), format!("http://127.0.0.1:{port}/"));
    let authorization = format!("Bearer {}", value_after(&text, "CONSIGN_TOKEN="));
    let url = format!("http://127.0.0.1:{port}/api/v1/summary");
    let counts = || {
        request("GET", &url, &[("Authorization", &authorization)], b"").expect(200)["statuses"]
            .clone()
    };
    let first = counts();
    assert_eq!(
        first.as_object().unwrap().values().filter(|count| **count != 0).count(),
        9,
        "{first}"
    );
    eventually("more orders", || (counts()["delivered"] != first["delivered"]).then_some(()));

    kill_process(Pid::from_child(&running.child), Signal::TERM).unwrap();
    assert!(running.child.wait().unwrap().success());
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 1);
}

#[test]
fn its_hubs_end_when_it_is_killed() {
    let (command, temporary) = demo(0);
    let mut running = Running::start(command, &temporary.path().join("output"));
    running.wait_for("Two hubs are running");
    let mut entries = fs::read_dir(temporary.path()).unwrap().map(|entry| entry.unwrap().path());
    let directory = entries.find(|path| path.is_dir()).unwrap();
    let locks =
        ["hub", "suppliers"].map(|name| File::open(directory.join(name).join("lock")).unwrap());
    assert!(locks.iter().all(|lock| lock.try_lock().is_err()));
    drop(running);
    eventually("both hubs to end", || {
        locks.iter().all(|lock| lock.try_lock().is_ok()).then_some(())
    });
}

#[test]
fn a_port_that_was_asked_for_and_is_taken_is_an_error() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (mut command, _temporary) = demo(taken.local_addr().unwrap().port());
    finish(command.arg("--once"), b"").fails(1, "cannot listen on port");
}
