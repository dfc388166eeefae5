//! A log that has lost its end does not pass for one that ended there.

use std::fs;

use consign_log::BLOCK_BYTES;

use super::*;
use crate::harness::eventually;

/// Ten messages wait in the first segment. The second says that they were delivered, and has ten more.
fn hub_with_two_segments() -> (Hub, Documents) {
    let mut hub = single_shard(&stopped_inbox());
    hub.run();
    let early = send_mixed(&hub, 0..10);
    assert!(hub.stop().success());
    hub.run();
    hub.act("/services/inbox/start");
    send_mixed(&hub, 10..20);
    hub.wait_for_count("delivered", 20);
    (hub, early)
}

fn cut(segment: &Path, len: usize) {
    fs::File::options().write(true).open(segment).unwrap().set_len(len as u64).unwrap();
}

/// A start that is refused must not cover the loss up, so both are asked twice.
#[track_caller]
fn assert_is_noticed(hub: &Hub, place: &Path) {
    for _ in 0..2 {
        assert_says(&consign(hub, &["verify"], 1), &[text(place), "--salvage"]);
        assert_says(&refused_start(hub), &[text(place), "--salvage"]);
    }
}

/// What `serve` says as it gives up. One that starts instead is ended.
#[track_caller]
fn refused_start(hub: &Hub) -> String {
    let mut command = hub.command(&["serve"]);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let has_started = eventually("the start to end", || match child.try_wait().unwrap() {
        Some(_) => Some(false),
        None => try_request("GET", &hub.url("/readyz"), &[], b"").ok().map(|_| true),
    });
    let _ = child.kill();
    let output = child.wait_with_output().unwrap();
    assert!(!has_started, "the hub has started on a log that has lost its end");
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn a_deleted_newest_segment_is_noticed_and_a_salvage_delivers_nothing_twice() {
    let (mut hub, early) = hub_with_two_segments();
    assert!(hub.stop().success());
    let newest = segments(&hub).pop().unwrap();
    fs::rename(&newest, hub.path("aside")).unwrap();
    assert_is_noticed(&hub, &newest);
    assert_says(&consign(&hub, &["reshard", "--shards", "2"], 1), &["lost its end"]);
    fs::rename(hub.path("aside"), &newest).unwrap();
    assert_says(&consign(&hub, &["verify"], 0), &["Whole: 20 messages"]);

    fs::remove_file(&newest).unwrap();
    consign(&hub, &["verify", "--salvage"], 0);
    consign(&hub, &["verify"], 0);
    hub.run();
    for id in early.keys() {
        let error = hub.wait_for(id, "error")["deliveries"][0]["last_error"].take();
        assert_says(error.as_str().unwrap(), &["may have been delivered already"]);
    }
    assert_eq!(hub.files("inbox").len(), 20);
}

#[test]
fn a_newest_segment_that_is_cut_short_is_noticed() {
    let (mut hub, _) = hub_with_two_segments();
    assert!(hub.stop().success());
    let newest = segments(&hub).pop().unwrap();
    for len in [3 * BLOCK_BYTES + 100, BLOCK_BYTES, 0] {
        cut(&newest, len);
        assert_is_noticed(&hub, &newest);
    }
}

#[test]
fn it_is_noticed_after_a_crash() {
    let (mut hub, _) = hub_with_two_segments();
    // The hub notes its logs' ends in the rounds in which it polls.
    crate::alerts::outwait_polling(&hub);
    hub.kill();
    consign(&hub, &["verify"], 0);
    let newest = segments(&hub).pop().unwrap();
    cut(&newest, 2 * BLOCK_BYTES);
    assert_is_noticed(&hub, &newest);
}

#[test]
fn a_shards_whole_log_is_missed() {
    let mut hub = Hub::start(&inbox(""));
    send_mixed(&hub, 0..10);
    assert!(hub.stop().success());
    let shard = hub.path("log-1/001");
    files_under(&shard).iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_is_noticed(&hub, &shard);
    fs::remove_dir(&shard).unwrap();
    assert_is_noticed(&hub, &shard);
    consign(&hub, &["verify", "--salvage"], 0);
    hub.run();
}

#[test]
fn a_rewritten_log_is_guarded_before_its_first_start() {
    let (mut hub, _) = hub_with_two_segments();
    assert!(hub.stop().success());
    consign(&hub, &["reshard", "--shards", "2"], 0);
    assert_eq!(files_ending(&hub.path(""), "ends"), [hub.path("log-2.ends")]);
    let newest = segments(&hub).pop().unwrap();
    cut(&newest, 100);
    assert_is_noticed(&hub, &newest);
}

#[test]
fn no_crash_and_no_torn_or_stale_note_of_the_ends_raises_a_false_alarm() {
    let mut hub = Hub::prepare(&inbox(""));
    // A first start that was killed once one shard had its segment.
    hub.run();
    hub.kill();
    let ends = hub.path("log-1.ends");
    let _ = fs::remove_file(&ends);
    files_under(&hub.path("log-1/001")).iter().for_each(|file| fs::remove_file(file).unwrap());
    consign(&hub, &["verify"], 0);

    hub.run();
    let stale = eventually("the note", || fs::read(&ends).ok());
    let torn = String::from_utf8(stale.clone()).unwrap().replacen("00", "99", 1).into_bytes();
    let mut documents = Documents::new();
    for (round, note) in (0..).zip([None, Some(stale), Some(torn), Some(Vec::new()), None]) {
        documents.extend(send_mixed(&hub, round * 4..round * 4 + 4));
        hub.kill();
        if let Some(note) = note {
            fs::write(&ends, note).unwrap();
        }
        consign(&hub, &["verify"], 0);
        hub.run();
    }
    assert_serves(&hub, &documents);
}
