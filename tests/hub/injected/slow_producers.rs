//! Producers that are another user, or take long to begin.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::fixtures::outbox;
use crate::harness::{Hub, eventually};
use crate::held_files::{held, pass_a_later_file};
use crate::statuses::INBOX;

const NOBODY: u32 = 65534;

#[test]
#[ignore = "needs root, to be two users"]
fn a_file_that_another_user_has_open_is_not_taken() {
    // The first is what the systemd unit grants. The second leaves only /proc to look at.
    for capabilities in ["-all,+lease,+dac_override", "-lease"] {
        let mut hub = Hub::prepare(&(outbox("") + INBOX));
        hub.wrapper = ["setpriv", "--bounding-set", capabilities].map(String::from).into();
        hub.run();
        let file = fs::File::create(hub.path("outbox/slow")).unwrap();
        std::os::unix::fs::fchown(&file, Some(NOBODY), Some(NOBODY)).unwrap();
        let mut cat = Command::new("cat");
        let mut producer = cat.uid(NOBODY).stdin(Stdio::piped()).stdout(file).spawn().unwrap();
        drop(cat);
        let mut input = producer.stdin.take().unwrap();
        input.write_all(b"HEAD").unwrap();
        eventually("the head", || {
            fs::read(hub.path("outbox/slow")).ok().filter(|it| it == b"HEAD")
        });
        pass_a_later_file(&hub, "z");
        assert_eq!(hub.items("/messages").len(), 1, "half a file was taken with {capabilities}");
        held(&hub, "open");

        input.write_all(b"TAIL").unwrap();
        drop(input);
        producer.wait().unwrap();
        assert_eq!(eventually("the file", || hub.files("inbox").remove("slow")), b"HEADTAIL");
    }
}

#[test]
#[ignore = "needs a minute"]
fn an_empty_file_is_sent_after_a_minute() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let written = Instant::now();
    fs::write(hub.path("outbox/empty"), "").unwrap();
    std::thread::sleep(Duration::from_secs(50));
    assert_eq!(eventually("the file", || hub.files("inbox").remove("empty")), b"");
    assert!(written.elapsed() >= Duration::from_mins(1));
}
