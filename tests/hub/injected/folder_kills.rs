//! Kills the hub at each system call of the poller's and the writer's protocols in turn.
//!
//! A first run discovers the calls. strace counts calls for each thread, and the hub's calls move
//! between threads, so strace cannot pick the n-th one. Instead it stops the hub after every call,
//! and the test lets it go on or kills it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::strace::Strace;
use crate::fixtures::{names, noise, outbox};
use crate::harness::{Hub, PATIENCE, TOKEN, eventually, try_request};
use crate::statuses::INBOX;

const RUNS_AT_ONCE: usize = 3;
/// Another thread's stop can cancel the one that was waited for. Such a run is repeated.
const TRIES_MAX: usize = 5;

struct Scenario {
    config: String,
    /// The directory whose calls make up the protocol.
    directory: &'static str,
    /// The files that must arrive, by name.
    files: BTreeMap<String, Vec<u8>>,
    /// Runs on a thread of its own, while the hub is stopped and continued.
    begin: fn(&Hub, &Scenario),
    /// Calls that the protocol cannot do without, to show that the discovery works.
    expected_calls: &'static [&'static str],
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Call {
    name: String,
    /// Below the directory, without the hexadecimal parts that differ from run to run.
    path: String,
}

impl Call {
    fn parse(line: &str, directory: &str) -> Option<Call> {
        let (name, arguments) = line.split_once("] ")?.1.split_once('(')?;
        let rest = arguments.split_once(directory)?.1;
        let (path, after) = rest.split_once(['>', '"'])?;
        let relative = after.strip_prefix(", \"").filter(|_| path.is_empty());
        let path = relative.and_then(|it| it.split('"').next()).unwrap_or(path);
        let path = path.replace(|c: char| c.is_ascii_hexdigit(), "");
        (!name.starts_with('<')).then(|| Call { name: name.into(), path })
    }

    /// The hub opens and lists the directory itself all the time, as often as timing has it.
    fn is_routine(&self) -> bool {
        self.path.is_empty() && !self.name.contains("sync")
    }
}

impl Scenario {
    fn start(&self) -> (Hub, String) {
        let mut hub = Hub::prepare(&self.config);
        fs::create_dir(hub.path(self.directory)).unwrap();
        hub.run();
        let directory = hub.path(self.directory).canonicalize().unwrap().display().to_string();
        (hub, directory)
    }

    fn wait_until_done(&self, hub: &Hub) {
        hub.wait_for_count("delivered", self.files.len());
        eventually("an empty outbox", || names(hub, "outbox").is_empty().then_some(()));
    }

    /// Each call, with how many like it came before.
    fn discover(&self) -> Vec<(Call, usize)> {
        let (mut hub, directory) = self.start();
        let strace = Strace::attach(&hub, &["trace=%file,%desc"]);
        hub.signal(Signal::STOP);
        strace.wait_for("stopped by SIGSTOP");
        (self.begin)(&hub, self);
        self.wait_until_done(&hub);
        hub.kill();
        let (mut counts, mut calls) = (BTreeMap::new(), Vec::new());
        for call in strace.lines.iter().filter_map(|line| Call::parse(&line, &directory)) {
            let count = counts.entry(call.clone()).or_insert(0);
            if *count == 0 || !call.is_routine() {
                calls.push((call, *count));
            }
            *count += 1;
        }
        calls
    }

    /// Returns the dead hub, and whether the trace shows that it died at that very call.
    fn kill_at(&self, traced: &str, (target, earlier): &(Call, usize)) -> (Hub, bool) {
        let (mut hub, directory) = self.start();
        let inject = format!("inject={traced}:signal=SIGSTOP");
        let strace = Strace::attach(&hub, &[&format!("trace={traced}"), &inject]);
        hub.signal(Signal::STOP);
        strace.wait_for("stopped by SIGSTOP");
        std::thread::scope(|scope| {
            scope.spawn(|| (self.begin)(&hub, self));
            let (started, mut seen, mut stopping) = (Instant::now(), 0, BTreeSet::new());
            while seen <= *earlier && started.elapsed() < PATIENCE {
                let Ok(line) = strace.lines.recv_timeout(Duration::from_millis(300)) else {
                    hub.signal(Signal::CONT);
                    continue;
                };
                let thread = line.split(']').next().unwrap().to_owned();
                if line.contains("--- SIGSTOP") {
                    stopping.insert(thread);
                } else if line.contains("stopped by SIGSTOP") && stopping.remove(&thread) {
                    hub.signal(Signal::CONT);
                } else if Call::parse(&line, &directory).as_ref() == Some(target) {
                    seen += 1;
                }
            }
            hub.signal(Signal::KILL);
            assert!(seen > *earlier, "the hub never made call {earlier} of {target:?}");
        });
        hub.kill();
        let rest: Vec<_> = strace.lines.iter().collect();
        let mut later = rest.iter().filter_map(|line| Call::parse(line, &directory));
        let is_exact = later.all(|call| call.is_routine());
        (hub, is_exact)
    }

    /// The consumer takes what there is before the restart, so a second copy would not even clash.
    fn check_recovery(&self, mut hub: Hub, point: &(Call, usize)) {
        let mut arrived: Vec<_> = hub.files("inbox").into_iter().collect();
        for (name, _) in &arrived {
            fs::remove_file(hub.path("inbox").join(name)).unwrap();
        }
        hub.run();
        self.wait_until_done(&hub);
        let later = hub.files("inbox");
        assert_eq!(names(&hub, "inbox").len(), later.len(), "litter after {point:?}");
        arrived.extend(later);
        arrived.sort();
        let names: Vec<_> = arrived.iter().map(|(name, _)| name.clone()).collect();
        assert!(arrived.into_iter().eq(self.files.clone()), "{names:?} after {point:?}");
        assert_eq!(hub.items("/messages").len(), self.files.len(), "after {point:?}");
        assert_eq!(hub.items("/alerts?state=all").len(), 0, "after {point:?}");
    }

    fn kill_at_each_call(&self) {
        let points = self.discover();
        let traced: BTreeSet<_> = points.iter().map(|(call, _)| call.name.as_str()).collect();
        for expected in self.expected_calls {
            assert!(
                traced.iter().any(|name| name.starts_with(expected)),
                "no {expected}: {points:?}"
            );
        }
        let traced = Vec::from_iter(traced).join(",");
        let remaining = Mutex::new(points.iter());
        let next = || remaining.lock().unwrap().next();
        let work = || {
            while let Some(point) = next() {
                let is_exact = (0..TRIES_MAX).any(|_| {
                    let (hub, is_exact) = self.kill_at(&traced, point);
                    self.check_recovery(hub, point);
                    is_exact
                });
                assert!(is_exact, "the hub always got past {point:?}");
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..RUNS_AT_ONCE {
                scope.spawn(work);
            }
        });
        println!("killed at {} calls, of these kinds: {traced}", points.len());
    }
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_call_of_the_poller_loses_and_doubles_nothing() {
    let scenario = Scenario {
        config: outbox("min_age = \"0s\"\nkeep_for = \"1ms\"").replace("50ms", "250ms") + INBOX,
        directory: "outbox",
        files: [("x".into(), b"one order".into()), ("y".into(), b"another".into())].into(),
        // The hub is stopped, so that it finds both files at once.
        begin: |hub, scenario| {
            for (name, content) in &scenario.files {
                fs::write(hub.path("outbox").join(name), content).unwrap();
            }
            hub.signal(Signal::CONT);
        },
        expected_calls: &["mkdir", "rename", "fsync", "read", "write", "unlink"],
    };
    scenario.kill_at_each_call();
}

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_call_of_the_writer_loses_and_doubles_nothing() {
    // A small document is written in a batch, and a large one is streamed.
    for size in [100, 100_000] {
        let scenario = Scenario {
            config: INBOX.into(),
            directory: "inbox",
            files: [("x".into(), noise(size))].into(),
            begin: |hub, scenario| {
                hub.signal(Signal::CONT);
                let (url, token) = (
                    hub.url("/api/v1/messages?from=hub&to=acme&file_name=x"),
                    format!("Bearer {TOKEN}"),
                );
                // The writer starts once the message is stored, so the kill may cut off the answer.
                let _ =
                    try_request("POST", &url, &[("Authorization", &token)], &scenario.files["x"]);
            },
            expected_calls: &["openat", "write", "fdatasync", "fsync", "renameat2"],
        };
        scenario.kill_at_each_call();
    }
}
