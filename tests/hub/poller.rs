//! The file poller.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, SystemTime};

use crate::fixtures::{names, newest, noise, outbox};
use crate::harness::{Endpoint, Hub, Reply, eventually};
use crate::statuses::{INBOX, assert_history, poster};

/// All that is in the outbox, apart from the taken files that are kept aside.
#[track_caller]
pub fn wait_for_names(hub: &Hub, expected: &[&str]) {
    eventually(&format!("{expected:?} in the outbox"), || {
        let mut names = names(hub, "outbox");
        names.retain(|name| name != ".consign-kept");
        (names == expected).then_some(())
    });
}

#[test]
fn finished_files_are_taken_and_all_else_is_left() {
    let hub = Hub::start(&(outbox("group = \"north\"\ncontent_type = \"text/csv\"") + INBOX));
    let left = [".hidden", "a.Part", "a.TMP", "directory", "link"];
    left[..3].iter().for_each(|name| fs::write(hub.path("outbox").join(name), "x").unwrap());
    fs::create_dir(hub.path("outbox/directory")).unwrap();
    std::os::unix::fs::symlink(hub.path("acme.crt"), hub.path("outbox/link")).unwrap();
    let taken = [("chunk", 256 << 10), ("large", 600_000), ("ü 1.csv", 10)];
    taken
        .iter()
        .for_each(|(name, size)| fs::write(hub.path("outbox").join(name), noise(*size)).unwrap());

    hub.wait_for_count("delivered", taken.len());
    wait_for_names(&hub, &left);
    assert!(hub.files("inbox") == taken.map(|(name, size)| (name.to_owned(), noise(size))).into());
    let message = newest(&hub, "delivered");
    for (field, value) in [
        ("source", "outbox"),
        ("direction", "outbound"),
        ("group", "north"),
        ("content_type", "text/csv"),
    ] {
        assert_eq!(message[field], value);
    }
    assert_history(&message, &["took the file", "outbox/ü 1.csv"]);
}

#[test]
fn a_pattern_selects_and_a_name_can_come_again() {
    let hub = Hub::start(&(outbox("file_name = \"*.edi\"") + INBOX));
    fs::write(hub.path("outbox/a.txt"), "other").unwrap();
    for count in 1..=2 {
        fs::write(hub.path("outbox/A.EDI"), "same").unwrap();
        hub.wait_for_count("delivered", count);
    }
    wait_for_names(&hub, &["a.txt"]);
}

#[test]
fn a_file_is_taken_only_once_it_has_stopped_growing() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let mut file = File::create(hub.path("outbox/slow")).unwrap();
    for _ in 0..15 {
        file.write_all(b"x").unwrap();
        std::thread::sleep(Duration::from_millis(150));
    }
    drop(file);
    hub.wait_for_count("delivered", 1);
    assert_eq!(hub.files("inbox")["slow"].len(), 15);
}

#[test]
fn files_are_accepted_oldest_first() {
    let server = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::prepare(&(outbox("") + &poster(&server.url, "queue = \"sequential\"")));
    fs::create_dir(hub.path("outbox")).unwrap();
    let start = SystemTime::now() - Duration::from_secs(1000);
    for number in 0..150 {
        let mut file = File::create(hub.path(format!("outbox/{}", number * 37 % 150))).unwrap();
        write!(file, "{number}").unwrap();
        file.set_modified(start + Duration::from_secs(number)).unwrap();
    }
    hub.run();
    let order: Vec<u64> =
        server.wait_for(150).iter().map(|it| it.text().parse().unwrap()).collect();
    assert!(order.iter().copied().eq(0..150), "{order:?}");
}

#[test]
fn a_claimed_file_is_one_message_however_often_a_crash_brings_it_back() {
    let mut hub = Hub::prepare(&(outbox("") + INBOX));
    let claim = hub.path(format!("outbox/.consign-outbox-{}", "7".repeat(32)));
    for _ in 0..2 {
        fs::create_dir_all(&claim).unwrap();
        fs::write(claim.join("a"), "order").unwrap();
        hub.run();
        wait_for_names(&hub, &[]);
        hub.wait_for_count("delivered", 1);
        assert_eq!(hub.items("/messages").len(), 1);
        hub.kill();
    }
    assert_eq!(names(&hub, "inbox"), ["a"]);
}

#[test]
fn at_the_high_threshold_files_stay_where_they_are() {
    let hub =
        Hub::start(&(outbox("") + &INBOX.replace("[[routes]]", "high_threshold = 2\n[[routes]]")));
    hub.act("/services/inbox/stop");
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|name| fs::write(hub.path("outbox").join(name), name).unwrap());
    eventually("the push-back", || {
        hub.get("/services").to_string().contains("high_threshold").then_some(())
    });
    wait_for_names(&hub, &["c", "d"]);
    assert_eq!(hub.items("/messages").len(), 2);

    hub.act("/services/inbox/start");
    hub.wait_for_count("delivered", 4);
    assert_eq!(names(&hub, "inbox"), ["a", "b", "c", "d"]);
}

#[test]
fn partial_uploads_desktop_litter_and_empty_files_are_not_sent() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let left = [
        "Thumbs.db",
        "desktop.ini",
        "empty",
        "order.edi.crdownload",
        "order.edi.filepart",
        "~$a.xlsx",
    ];
    for name in left {
        fs::write(hub.path("outbox").join(name), if name == "empty" { "" } else { "x" }).unwrap();
    }
    fs::write(hub.path("outbox/written-last"), "order").unwrap();
    eventually("the order", || hub.files("inbox").remove("written-last"));
    assert_eq!(hub.items("/messages").len(), 1);
    wait_for_names(&hub, &left);

    fs::write(hub.path("outbox/empty"), "its producer has begun").unwrap();
    assert_eq!(
        eventually("the file", || hub.files("inbox").remove("empty")),
        b"its producer has begun"
    );
}

#[test]
fn a_file_is_not_taken_before_its_min_age() {
    let hub = Hub::start(&(outbox("min_age = \"3s\"") + INBOX));
    let written = std::time::Instant::now();
    fs::write(hub.path("outbox/a"), "order").unwrap();
    hub.wait_for_count("delivered", 1);
    assert!(written.elapsed() >= Duration::from_secs(3));
}

#[test]
fn a_new_file_is_taken_although_older_ones_keep_arriving() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let mut count = 0;
    let mut move_in_an_old_file = || {
        count += 1;
        let mut file = File::create(hub.path("old")).unwrap();
        file.write_all(b"old").unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(24)).unwrap();
        drop(file);
        fs::rename(hub.path("old"), hub.path(format!("outbox/old-{count}"))).unwrap();
    };
    move_in_an_old_file();
    fs::write(hub.path("outbox/new"), "new").unwrap();
    eventually("the new file", || {
        move_in_an_old_file();
        std::thread::sleep(Duration::from_millis(100));
        hub.path("inbox/new").exists().then_some(())
    });
}

#[test]
fn names_in_a_western_code_page_stay_readable_and_distinct() {
    let hub = Hub::start(&(outbox("file_name = \"M?*ller.x12\"") + INBOX));
    for name in [b"M\xfcller.x12", b"M\xf6ller.x12"] {
        fs::write(hub.path("outbox").join(OsStr::from_bytes(name)), name).unwrap();
    }
    hub.wait_for_count("delivered", 2);
    assert_eq!(names(&hub, "inbox"), ["Möller.x12", "Müller.x12"]);
    assert_eq!(hub.files("inbox")["Müller.x12"], b"M\xfcller.x12");
}
