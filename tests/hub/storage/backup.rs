//! `backup` of a running hub.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value;

use super::*;
use crate::harness::{eventually, request};

#[track_caller]
pub fn back_up(hub: &Hub, to: &Path) -> Value {
    serde_json::from_str(&consign(hub, &["backup", "--json", "--to", text(to)], 0)).unwrap()
}

#[track_caller]
fn restore_and_run(mut old: Hub, from: &Path) -> Hub {
    old.kill();
    let mut hub = successor(&old);
    consign(&hub, &["restore", "--no-hold", "--from", text(from)], 0);
    consign(&hub, &["verify"], 0);
    hub.run();
    hub
}

#[test]
fn one_taken_under_load_has_every_message_acknowledged_before_it_began() {
    const SENDERS: u64 = 4;
    const MESSAGES_MAX: u64 = 400;
    let (hub, to) = (Hub::start(&inbox("")), scratch());
    let (acknowledged, is_done) = (Mutex::new(Documents::new()), AtomicBool::new(false));
    let count = || acknowledged.lock().unwrap().len();
    let before = std::thread::scope(|scope| {
        for sender in 0..SENDERS {
            let seeds = (sender * MESSAGES_MAX..).take(MESSAGES_MAX as usize);
            scope.spawn(|| {
                for seed in seeds.take_while(|_| !is_done.load(Relaxed)) {
                    let sent = send_mixed(&hub, seed..seed + 1);
                    acknowledged.lock().unwrap().extend(sent);
                }
            });
        }
        eventually("load", || (count() >= 20).then_some(()));
        back_up(&hub, to.path());
        let before = acknowledged.lock().unwrap().clone();
        back_up(&hub, to.path());
        is_done.store(true, Relaxed);
        before
    });
    assert!(count() > before.len(), "the load ended before the backup began");

    let hub = restore_and_run(hub, to.path());
    assert_serves(&hub, &before);
    before.keys().for_each(|id| _ = hub.wait_for(id, "delivered"));
    let sent = acknowledged.lock().unwrap();
    assert!(hub.files("inbox").values().all(|file| sent.values().any(|it| it == file)));
}

#[test]
fn a_second_one_fetches_only_what_is_new_and_repeats_are_still_known() {
    let (mut hub, to) = (Hub::start(&inbox("")), scratch());
    let mut documents = send_mixed(&hub, 0..12);
    hub.receive("order", "order", b"order");
    hub.wait_for_count("delivered", 13);
    let first = back_up(&hub, to.path());
    assert_eq!(first["bytes_fetched"], first["bytes"]);

    hub.crash_and_restart();
    documents.extend(send_mixed(&hub, 12..15));
    let second = back_up(&hub, to.path());
    let [before, total, fetched] = [&first["bytes"], &second["bytes"], &second["bytes_fetched"]]
        .map(|it| it.as_u64().unwrap());
    assert_eq!(fetched, total - before);
    assert!((BLOB_BYTES as u64..2 * BLOB_BYTES as u64).contains(&fetched), "{fetched}");
    for file in files_under(to.path()) {
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
    hub.wait_for_log("includes the secrets and private keys");

    let hub = restore_and_run(hub, to.path());
    assert_serves(&hub, &documents);
    assert_is_repeat(&hub, "order", b"order");
}

#[test]
fn one_that_fails_halfway_leaves_the_earlier_one_restorable() {
    let (hub, to) = (Hub::start(&inbox("")), scratch());
    let documents = send_mixed(&hub, 0..6);
    back_up(&hub, to.path());
    let later = send_mixed(&hub, 6..12);
    hub.wait_for_count("delivered", 12);
    // Segments and the first new blob are fetched before the last blob is found damaged.
    let (blob, _) = find(&hub.path(""), later.values().last().unwrap());
    flip(&blob, 7);
    assert_says(
        &consign(&hub, &["backup", "--to", text(to.path())], 1),
        &["checksum", "consign verify"],
    );

    let hub = restore_and_run(hub, to.path());
    assert_serves(&hub, &documents);
    assert_eq!(hub.items("/messages").len(), documents.len());
}

#[test]
fn damage_to_the_logs_of_an_earlier_one_and_a_new_shard_count_are_fetched_afresh() {
    let (mut hub, to) = (Hub::start(&inbox("")), scratch());
    let documents = send_mixed(&hub, 0..6);
    back_up(&hub, to.path());
    let (segment, offset) = find(to.path(), documents.values().next().unwrap());
    flip(&segment, offset);
    back_up(&hub, to.path());
    consign(&hub, &["restore", "--from", text(to.path()), "--data", text(scratch().path())], 0);

    assert!(hub.stop().success());
    consign(&hub, &["reshard", "--shards", "3"], 0);
    hub.run();
    assert!(back_up(&hub, to.path())["bytes_fetched"].as_u64().unwrap() < BLOB_BYTES as u64);
    assert!(!to.path().join("logs-1").exists() && !to.path().join("logs-2").exists());
    assert_serves(&restore_and_run(hub, to.path()), &documents);
}

#[test]
fn retention_waits_for_one_and_the_next_prunes_what_it_dropped() {
    let (hub, to) = (Hub::start(&inbox("")), scratch());
    let mut documents = send_mixed(&hub, 0..6);
    // A shard that has had no message keeps its first segment.
    let shard = |id: &String| id.parse::<consign_model::MessageId>().unwrap().shard(2);
    while (0..2).any(|number| documents.iter().all(|(id, _)| shard(id) != number)) {
        let seed = documents.len() as u64;
        documents.extend(send_mixed(&hub, seed..seed + 1));
    }
    hub.wait_for_count("delivered", documents.len());
    back_up(&hub, to.path());
    let first_segments = files_ending(to.path(), "log");

    let open = hub.api("POST", "/backups", b"").expect(201)["id"].as_str().unwrap().to_owned();
    hub.reconfigure(&inbox("retention = \"1s\""));
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_serves(&hub, &documents);
    for name in ["..%2Fhub.key", "0-99", "9-1", "manifest.json"] {
        assert_eq!(hub.api("GET", &format!("/backups/{open}/files/{name}"), b"").status, 404);
    }
    hub.act(&format!("/backups/{open}/end"));
    assert_eq!(hub.api("GET", &format!("/backups/{open}/files/0-1"), b"").status, 410);
    eventually("retention", || {
        let has_first = segments(&hub).iter().any(|it| it.ends_with("0000000001.log"));
        (files_under(&hub.path("blobs")).is_empty() && !has_first).then_some(())
    });

    back_up(&hub, to.path());
    assert!(files_under(&to.path().join("blobs")).is_empty());
    assert!(!first_segments.iter().any(|segment| segment.exists()));
    assert!(restore_and_run(hub, to.path()).items("/messages").is_empty());
}

#[test]
fn it_needs_a_token_and_a_directory_of_its_own() {
    let (hub, other, to) = (Hub::start(&inbox("")), Hub::start(&inbox("")), scratch());
    assert_eq!(request("POST", &hub.url("/api/v1/backups"), &[], b"").status, 401);
    assert_eq!(hub.get("/openapi.json")["paths"]["/api/v1/backups"]["post"]["x-role"], "admin");
    assert_says(&consign(&hub, &["backup", "--to", "."], 1), &["neither empty nor a backup"]);
    back_up(&hub, to.path());
    assert_says(&consign(&other, &["backup", "--to", text(to.path())], 1), &["another hub"]);
}

#[test]
fn it_is_audited_since_it_holds_the_keys() {
    let (hub, to) = (Hub::start(&inbox("")), scratch());
    back_up(&hub, to.path());
    let entries = hub.items("/audit");
    let entries: Vec<_> = entries.iter().map(|it| [&it["user"], &it["action"]]).collect();
    assert_eq!(entries, [["admin", "backup_begun"]]);
}
