//! The poller's guards against files that are not whole, and a person's release of such a file.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::Value;

use crate::fixtures::{names, newest, outbox};
use crate::folder_faults::{open_alerts, wait_for_alert, wait_for_no_alert};
use crate::harness::{Hub, eventually, history};
use crate::poller::wait_for_names;
use crate::statuses::{INBOX, assert_history};

const ORDER: &str = "ISA*00*          *00*          *ZZ*HUB            *ZZ*ACME           \
    *260101*1200*U*00401*000000042*0*P*>~GS*PO*HUB*ACME*20260101*1200*42*X*004010~ST*850*0001~\
    BEG*00*SA*PO-1**20260101~SE*3*0001~GE*1*42~IEA*1*000000042~";

/// Files are taken oldest first, so once this one has arrived, all earlier ones have had their turn.
#[track_caller]
pub fn pass_a_later_file(hub: &Hub, name: &str) {
    fs::write(hub.path("outbox").join(name), "a later file").unwrap();
    eventually(name, || hub.files("inbox").remove(name));
    fs::remove_file(hub.path("inbox").join(name)).unwrap();
}

#[track_caller]
pub fn held(hub: &Hub, reason: &str) -> Value {
    eventually(reason, || hub.items("/held-files").into_iter().find(|it| it["reason"] == reason))
}

fn release(hub: &Hub, file: &Value) -> u16 {
    hub.api("POST", &format!("/held-files/{}/release", file["id"].as_str().unwrap()), b"").status
}

fn append(path: impl Into<PathBuf>, text: &str) {
    File::options().append(true).open(path.into()).unwrap().write_all(text.as_bytes()).unwrap();
}

/// Where a taken file is kept aside. A producer on another machine would go on writing to it there.
#[track_caller]
fn kept(hub: &Hub, name: &str) -> PathBuf {
    eventually("the file to be kept aside", || {
        let batches = fs::read_dir(hub.path("outbox/.consign-kept")).ok()?.flatten();
        batches.map(|batch| batch.path().join(name)).find(|path| path.exists())
    })
}

#[test]
fn a_file_that_is_open_for_writing_is_taken_only_once_it_is_closed() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let mut file = File::create(hub.path("outbox/slow")).unwrap();
    file.write_all(b"HEAD").unwrap();
    pass_a_later_file(&hub, "z");
    assert_eq!(hub.items("/messages").len(), 1, "half a file was taken");
    assert_eq!(held(&hub, "open")["size"], 4);

    file.write_all(b"TAIL").unwrap();
    drop(file);
    assert_eq!(eventually("the file", || hub.files("inbox").remove("slow")), b"HEADTAIL");
    eventually("the hold to end", || hub.items("/held-files").is_empty().then_some(()));
}

#[test]
fn edi_without_its_closing_segment_waits_for_the_rest() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let (head, tail) = ORDER.split_at(ORDER.find("GE*").unwrap());
    fs::write(hub.path("outbox/order.x12"), head).unwrap();
    pass_a_later_file(&hub, "z");
    assert_eq!(hub.items("/messages").len(), 1, "half a file was taken");
    let shown = held(&hub, "incomplete");

    append(hub.path("outbox/order.x12"), tail);
    assert_eq!(
        eventually("the order", || hub.files("inbox").remove("order.x12")),
        ORDER.as_bytes()
    );
    eventually("the hold to end", || (release(&hub, &shown) == 404).then_some(()));
}

#[test]
fn edi_that_stays_cut_short_raises_an_alert_until_a_person_releases_it() {
    let mut hub = Hub::start(&(outbox("") + INBOX));
    let cut = "UNB+UNOC:3+HUB+ACME+260101:1200+7'UNH+1+ORDERS:D:96A:UN'BGM+220+";
    fs::write(hub.path("outbox/order.edi"), cut).unwrap();
    pass_a_later_file(&hub, "z");
    assert_eq!(hub.items("/messages").len(), 1, "half a file was taken");
    let alert = wait_for_alert(&hub, "file_held", "order.edi lacks its closing UNZ");

    hub.crash_and_restart();
    let file = held(&hub, "incomplete");
    assert_eq!(open_alerts(&hub, "file_held"), [alert]);
    let run = |arguments: &[&str]| {
        String::from_utf8(hub.command(arguments).output().unwrap().stdout).unwrap()
    };
    let id = file["id"].as_str().unwrap();
    assert!(run(&["held-files"]).contains(id));
    assert!(run(&["held-files", "release", id]).contains("incomplete"));
    assert!(matches!(release(&hub, &file), 202 | 404), "a second click does no harm");

    hub.wait_for_count("delivered", 2);
    assert_eq!(hub.files("inbox")["order.edi"], cut.as_bytes());
    assert_history(&newest(&hub, "delivered"), &["took the file", "released it"]);
    assert!(hub.get("/audit").to_string().contains("file_released"));
    wait_for_no_alert(&hub, "file_held");
    wait_for_names(&hub, &[]);
    assert_eq!(hub.items("/messages").len(), 2);
}

#[test]
fn whole_edi_is_never_held_however_it_was_saved() {
    let hub = Hub::start(&(outbox("") + INBOX));
    let wrapped: Vec<_> = ORDER.as_bytes().chunks(80).collect();
    let forms = [
        ORDER.replace('~', "~\r\n").into_bytes(),
        ORDER.replace('~', "\n").trim_end().into(),
        format!("\u{feff}{ORDER}  \r\n\x1a").into_bytes(),
        wrapped.join(&b"\r\n"[..]),
        format!("\u{feff}{ORDER}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (number, form) in forms.iter().enumerate() {
        fs::write(hub.path(format!("outbox/{number}")), form).unwrap();
    }
    hub.wait_for_count("delivered", forms.len());
    assert!(hub.files("inbox").into_values().eq(forms));
}

#[test]
fn a_file_that_changes_after_it_was_taken_is_kept_and_an_alert_names_its_message() {
    let mut hub = Hub::start(&(outbox("") + INBOX));
    fs::write(hub.path("outbox/a"), "HEAD").unwrap();
    let first = newest(&hub, "delivered")["id"].as_str().unwrap().to_owned();
    let path = kept(&hub, "a");
    hub.kill();
    append(&path, "TAIL");
    // Its time is up at once, and yet it must stay.
    hub.write_config(&(outbox("keep_for = \"1ms\"") + INBOX));
    hub.run();
    let alert = wait_for_alert(&hub, "file_held", &first);
    assert_history(&hub.message(&first), &["delivered", "written to after it had been taken"]);

    assert!(hub.stop().success());
    hub.run();
    pass_a_later_file(&hub, "z");
    let file = held(&hub, "changed");
    assert_eq!(
        (&file["message_id"], open_alerts(&hub, "file_held")),
        (&first.clone().into(), vec![alert])
    );
    assert_eq!(history(&hub.message(&first)).matches("written to after").count(), 1);
    assert_eq!((hub.items("/messages").len(), fs::read(&path).unwrap()), (2, b"HEADTAIL".into()));

    assert_eq!(release(&hub, &file), 202);
    hub.wait_for_count("delivered", 3);
    let mut contents: Vec<_> = hub.files("inbox").into_values().collect();
    contents.sort();
    assert_eq!(contents, [&b"HEAD"[..], b"HEADTAIL"]);
    wait_for_no_alert(&hub, "file_held");
    eventually("an empty outbox", || names(&hub, "outbox").is_empty().then_some(()));
}

#[test]
fn a_kept_file_that_only_gets_a_new_time_is_removed_in_due_course_and_never_sent_again() {
    let mut hub = Hub::start(&(outbox("") + INBOX));
    fs::write(hub.path("outbox/a"), "order").unwrap();
    File::open(kept(&hub, "a")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    hub.kill();
    // Under another name, the source still clears away what it had kept.
    hub.write_config(
        &(outbox("keep_for = \"2s\"").replace("sources.outbox", "sources.out") + INBOX),
    );
    hub.run();
    eventually("an empty outbox", || names(&hub, "outbox").is_empty().then_some(()));
    assert_eq!((hub.items("/messages").len(), hub.items("/alerts?state=all").len()), (1, 0));
}

#[test]
fn a_file_that_grew_in_its_claim_during_a_crash_is_not_sent_twice() {
    let mut hub = Hub::prepare(&(outbox("") + INBOX));
    let claim = hub.path(format!("outbox/.consign-outbox-{}.claim", "7".repeat(32)));
    for content in ["HEAD", "HEADTAIL"] {
        hub.kill();
        fs::create_dir_all(&claim).unwrap();
        fs::write(claim.join("a"), content).unwrap();
        hub.run();
        wait_for_names(&hub, &[]);
    }
    assert_eq!(held(&hub, "changed")["message_id"], newest(&hub, "delivered")["id"]);
    assert_eq!(hub.items("/messages").len(), 1);
}

#[test]
fn what_a_renamed_source_was_taking_is_shown_and_can_be_released() {
    let mut hub = Hub::prepare(&(outbox("") + INBOX));
    let claim = hub.path(format!("outbox/.consign-former-{}.claim", "7".repeat(32)));
    fs::create_dir_all(&claim).unwrap();
    fs::write(claim.join("a"), "order").unwrap();
    hub.run();
    pass_a_later_file(&hub, "z");
    assert_eq!(release(&hub, &held(&hub, "orphaned")), 202);
    assert_eq!(eventually("the order", || hub.files("inbox").remove("a")), b"order");
    wait_for_names(&hub, &[]);
}
