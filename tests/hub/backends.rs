//! The choice between io_uring and epoll, and what a container limits.

use std::fs;

use consign_reactor::Backend;

use crate::harness::{Hub, TOKEN, eventually, request};
use crate::serve::refusal;
use crate::statuses::INBOX;

/// What a container's default profile does: io_uring_setup fails with EPERM. It holds for this thread,
/// and for the processes that it starts.
#[expect(unsafe_code, reason = "prctl has no safe wrapper for a seccomp filter")]
fn refuse_io_uring() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, 1, libc::SYS_io_uring_setup as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the kernel copies the program, which outlives the call.
    assert_eq!(
        unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) },
        0
    );
}

pub fn hub_with_io(io: &str) -> Hub {
    let mut hub = Hub::prepare(INBOX);
    hub.environment.push(("CONSIGN_IO", io.into()));
    hub
}

/// The log, the API and the metrics name the backend, and a message gets through.
#[track_caller]
pub fn assert_works_on(hub: &Hub, backend: &str, reason: &str) {
    eventually(&format!("the log to name {backend} and say {reason:?}"), || {
        let log = hub.log();
        let line = log.lines().rfind(|line| line.contains("I/O uses"))?;
        (line.contains(&format!("I/O uses {backend}")) && line.contains(reason)).then_some(())
    });
    assert_eq!(hub.get("/about")["io"], backend);
    let bearer = format!("Bearer {TOKEN}");
    let metrics = request("GET", &hub.url("/metrics"), &[("Authorization", &bearer)], b"").text();
    assert!(metrics.contains(&format!("io=\"{backend}\"}} 1")), "{metrics}");
    hub.wait_for(&hub.send("", &[7; 300_000]), "delivered");
}

#[test]
fn where_io_uring_is_refused_the_hub_runs_on_epoll() {
    refuse_io_uring();
    let mut hub = hub_with_io("auto");
    hub.run();
    assert_works_on(&hub, "epoll", "this machine refuses it");
}

#[test]
fn asking_for_io_uring_where_it_is_refused_gets_one_sentence() {
    refuse_io_uring();
    let (code, error) = refusal(Hub::prepare(INBOX).command(&["serve", "--io", "io-uring"]));
    assert!(
        code == Some(1) && error.contains("refuses it") && error.contains("--io auto"),
        "{error}"
    );
    assert_eq!(error.lines().count(), 1, "{error}");
}

#[test]
fn with_little_locked_memory_the_hub_runs_on_epoll() {
    let mut hub = hub_with_io("auto");
    hub.wrapper = ["sh", "-c", "ulimit -l 64 && exec \"$@\"", "sh"].map(String::from).into();
    hub.run();
    assert_works_on(&hub, "epoll", "not io_uring");
}

#[test]
fn what_one_backend_wrote_before_a_crash_the_other_delivers() {
    let backends = Backend::available();
    let mut hub = Hub::prepare(INBOX);
    let mut sent = Vec::new();
    for (round, backend) in backends.iter().cycle().take(4).enumerate() {
        hub.environment = vec![("CONSIGN_IO", backend.name().into())];
        hub.run();
        hub.act("/services/inbox/start");
        hub.wait_for_count("delivered", sent.len());
        assert_eq!(hub.files("inbox"), sent.iter().cloned().collect());
        assert_eq!(hub.get("/about")["io"], backend.name());
        hub.act("/services/inbox/stop");
        for size in [10, 5_000, 70_000, 3_000_001] {
            let (name, content) = (format!("{round}-{size}"), crate::fixtures::noise(size));
            hub.send(&format!("&file_name={name}"), &content);
            sent.push((name, content));
        }
        hub.kill();
    }
    assert!(hub.command(&["verify"]).output().unwrap().status.success());
}

#[test]
fn shards_that_outnumber_the_allowed_cores_are_not_pinned() {
    let allowed = |status: String| {
        status.lines().find(|it| it.starts_with("Cpus_allowed:")).unwrap().to_owned()
    };
    let cores = rustix::thread::sched_getaffinity(None).unwrap().count();
    let mut hub = Hub::start(INBOX);
    hub.stop();
    let shards = (cores + 1).max(3).to_string();
    assert!(hub.command(&["reshard", "--shards", &shards]).output().unwrap().status.success());
    hub.run();
    let own = allowed(fs::read_to_string("/proc/thread-self/status").unwrap());
    let threads = fs::read_dir(format!("/proc/{}/task", hub.pid())).unwrap();
    let statuses =
        threads.filter_map(|it| fs::read_to_string(it.unwrap().path().join("status")).ok());
    let of_shards: Vec<_> = statuses.filter(|it| it.contains("shard-0")).map(allowed).collect();
    assert!(!of_shards.is_empty() && of_shards.iter().all(|it| *it == own), "{of_shards:?}");
}
