//! `restore`: what it refuses, where it puts keys, and the work that may go twice.

use std::fs;

use super::backup::back_up;
use super::*;
use crate::harness::{Endpoint, Reply, history};
use crate::statuses::poster;

#[test]
fn it_lists_what_may_go_twice_and_holds_it_unless_told_not_to() {
    let (endpoint, from) = (Endpoint::start(|_| Reply::Silence), scratch());
    let mut old = Hub::start(&format!("{SMALL}{}", poster(&endpoint.url, "")));
    let id = old.send("", b"order");
    endpoint.wait_for(1);
    back_up(&old, from.path());
    old.kill();

    let mut held = successor(&old);
    let report = consign(&held, &["restore", "--hold", "--from", text(from.path())], 0);
    assert_says(
        &report,
        &["1 delivery may go twice", &format!("{id}-0"), "These targets are held: erp"],
    );
    assert_says(
        &fs::read_to_string(held.path("may-go-twice.txt")).unwrap(),
        &[&format!("{id}-0\terp")],
    );
    held.run();
    assert_eq!(
        held.items("/services").iter().find(|it| it["name"] == "erp").unwrap()["state"],
        "stopped"
    );
    assert_says(&history(&held.message(&id)), &["restored from the backup of"]);
    assert_eq!(
        (&held.message(&id)["deliveries"][0]["state"], endpoint.count()),
        (&"queued".into(), 1)
    );
    held.act("/services/erp/start");
    endpoint.wait_for(2);
    held.kill();

    let mut free = successor(&old);
    assert_says(
        &consign(&free, &["restore", "--no-hold", "--from", text(from.path())], 0),
        &["Nothing is held"],
    );
    free.run();
    endpoint.wait_for(3);
}

#[test]
fn a_file_that_was_staged_on_the_old_host_is_written_again() {
    let (mut old, from) = (Hub::start(&inbox("")), scratch());
    let id = old.send("&file_name=order", b"order");
    old.wait_for(&id, "delivered");
    back_up(&old, from.path());
    old.kill();
    // Makes it a backup of the moment between logging the temporary name and renaming the file.
    let (segment, offset) = find(from.path(), b"wrote ");
    let shard: usize =
        segment.parent().unwrap().file_name().unwrap().to_str().unwrap().parse().unwrap();
    let path = from.path().join("backup.json");
    let mut catalogue: serde_json::Value =
        serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    catalogue["segments"][shard]["1"] = (offset - offset % consign_log::BLOCK_BYTES).into();
    fs::write(path, catalogue.to_string()).unwrap();

    let mut hub = successor(&old);
    assert_says(
        &consign(&hub, &["restore", "--no-hold", "--from", text(from.path())], 0),
        &["1 delivery may go twice"],
    );
    hub.run();
    assert_says(&history(&hub.wait_for(&id, "delivered")), &["temporary name", "restored from"]);
    assert_eq!(hub.files("inbox")["order"], b"order");
}

#[test]
fn keys_from_elsewhere_end_up_where_the_restored_configuration_finds_them() {
    let (mut old, vault, from) = (Hub::prepare(&inbox("")), scratch(), scratch());
    fs::rename(old.path("hub.key"), vault.path().join("hub.key")).unwrap();
    let configuration = fs::read_to_string(old.path("consign.toml")).unwrap();
    let configuration = configuration
        .replace("\"hub.key\"", &format!("{:?}", vault.path().join("hub.key")))
        .replace("[\"acme.crt\"]", &format!("[{:?}] # from their mail", old.path("acme.crt")));
    fs::write(old.path("consign.toml"), configuration).unwrap();
    old.run();
    old.act("/services/inbox/stop");
    back_up(&old, from.path());
    old.kill();
    let (mut hub, kept_certificates) = (successor(&old), old.files("certificates"));
    drop((old, vault));

    assert_says(&consign(&hub, &["restore", "--from", text(from.path())], 0), &["hub.key is now"]);
    assert_says(
        &fs::read_to_string(hub.path("consign.toml")).unwrap(),
        &["[\"acme.crt\"] # from their mail"],
    );
    assert_eq!(hub.files("certificates"), kept_certificates);
    hub.run();
    hub.act("/holds/all/release");
    assert!(hub.receive("order", "order", b"order").disposition.is_positive());
    assert_eq!(
        hub.items("/services").iter().find(|it| it["name"] == "inbox").unwrap()["state"],
        "stopped"
    );
}

#[test]
fn it_refuses_a_directory_in_use_and_a_damaged_backup() {
    let (mut old, from) = (Hub::start(&inbox("")), scratch());
    let restore = ["restore", "--from", text(from.path())];
    assert_says(&consign(&old, &restore, 1), &["holds no complete backup"]);
    let documents = send_mixed(&old, 0..3);
    back_up(&old, from.path());
    assert_says(&consign(&old, &restore, 1), &["is not empty"]);
    old.kill();

    let mut hub = successor(&old);
    let places = documents.values().map(|content| find(from.path(), content));
    let last = files_ending(from.path(), "log").pop().unwrap();
    let tail = (last.clone(), fs::metadata(last).unwrap().len() as usize - 1);
    for (file, offset) in places.chain([tail, (from.path().join("files-1/hub.key"), 99)]) {
        flip(&file, offset);
        assert_says(&consign(&hub, &restore, 1), &[text(&file), "--salvage"]);
        assert!(files_under(&hub.path("")).is_empty());
        flip(&file, offset);
    }
    let (id, content) = documents.last_key_value().unwrap();
    flip(&find(from.path(), content).0, 0);
    consign(&hub, &[&restore[..], &["--salvage", "--no-hold"]].concat(), 0);
    hub.run();
    hub.wait_for(id, "error");
    hub.wait_for_count("delivered", 2);
}
