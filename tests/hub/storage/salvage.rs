//! `verify --salvage` keeps what is readable, and shows the rest as errors.

use std::fs;

use super::*;
use crate::harness::history;
use crate::statuses::only_message;

#[track_caller]
fn salvage(hub: &mut Hub) -> String {
    let report = consign(hub, &["verify", "--salvage"], 0);
    consign(hub, &["verify"], 0);
    hub.run();
    report
}

#[test]
fn lost_content_shows_as_an_error_and_everything_else_goes_on() {
    let mut hub = Hub::start(&stopped_inbox());
    let (lost, whole) = (send_mixed(&hub, 1..3), send_mixed(&hub, 3..9));
    assert!(hub.stop().success());
    let mut damaged_files = Vec::new();
    for content in lost.values() {
        let (file, offset) = find(&hub.path(""), content);
        flip(&file, offset + 100);
        damaged_files.push((file.clone(), fs::read(file).unwrap()));
    }
    let report = salvage(&mut hub);
    assert_says(&report, &["Salvaged 8 messages, 2 of them with losses", "no record is lost"]);

    hub.act("/services/inbox/start");
    hub.wait_for_count("delivered", whole.len());
    for id in lost.keys() {
        assert_says(&report, &[&format!("message {id}: its content is lost")]);
        assert_says(
            &history(&hub.wait_for(id, "error")),
            &["routed to inbox", "its content is lost"],
        );
        assert!(hub.alerts_of(id).contains(&"message_failed".to_owned()));
        assert!(payload(&hub, id).is_none());
        hub.act(&format!("/messages/{id}/redeliver"));
        crate::harness::eventually("the redelivery to fail", || {
            (hub.message(id)["deliveries"][0]["state"] == "failed").then_some(())
        });
    }
    assert!(hub.files("inbox").values().eq(whole.values()));
    for (file, bytes) in damaged_files {
        let kept = hub.path("damaged-1").join(file.strip_prefix(hub.path("")).unwrap());
        assert!(fs::read(kept).unwrap() == bytes);
    }
}

#[test]
fn a_delivery_whose_latest_record_is_lost_waits_for_a_person() {
    let mut hub = single_shard(&inbox(""));
    hub.run();
    let id = hub.send("&file_name=order", b"order");
    hub.wait_for(&id, "delivered");
    let later = send_mixed(&hub, 0..3);
    hub.wait_for_count("delivered", 4);
    assert!(hub.stop().success());
    fs::remove_file(hub.path("inbox/order")).unwrap();
    let (segment, offset) = find(&hub.path(""), b"wrote ");
    flip(&segment, offset);

    assert_says(
        &salvage(&mut hub),
        &["1 record is lost", &format!("{id}: its latest record may be lost")],
    );
    let message = hub.wait_for(&id, "error");
    assert_says(
        message["deliveries"][0]["last_error"].as_str().unwrap(),
        &["may have been delivered already"],
    );
    hub.wait_for_count("delivered", later.len());
    assert!(!hub.files("inbox").contains_key("order"));
    hub.act(&format!("/messages/{id}/redeliver"));
    hub.wait_for(&id, "delivered");
    assert_eq!(hub.files("inbox")["order"], b"order");
}

#[test]
fn history_on_both_sides_of_a_lost_record_is_kept() {
    let mut hub = Hub::start(&inbox(""));
    let id = hub.send("", b"order");
    hub.wait_for(&id, "delivered");
    assert!(hub.stop().success());
    // The start of the attempt is the next batch, and so in the next block.
    let (segment, first) = find(&hub.path(""), b"received through the API");
    let block = first.next_multiple_of(consign_log::BLOCK_BYTES);
    flip(
        &segment,
        block + memchr::memmem::find(&fs::read(&segment).unwrap()[block..], b"inbox").unwrap(),
    );

    salvage(&mut hub);
    let lines = history(&hub.wait_for(&id, "delivered"));
    assert_says(&lines, &["routed to inbox", "delivered: wrote", "part of its history is lost"]);
    assert_eq!(payload(&hub, &id).unwrap(), b"order");
}

#[test]
fn documents_whose_record_is_lost_are_kept_as_files() {
    for len in [2000, BLOB_BYTES] {
        let (mut hub, content) = (Hub::start(&inbox("")), document(1, len));
        let id = hub.send("&reference=the-lost-reference", &content);
        hub.wait_for(&id, "delivered");
        assert!(hub.stop().success());
        let (segment, offset) = find(&hub.path(""), b"the-lost-reference");
        flip(&segment, offset);

        salvage(&mut hub);
        assert_says(
            &history(&hub.wait_for(&id, "error")),
            &["delivered: wrote", "its content is lost"],
        );
        assert!(
            files_under(&hub.path("damaged-1")).iter().any(|it| fs::read(it).unwrap() == content)
        );
    }
}

#[test]
fn the_resend_of_a_lost_document_is_no_repeat() {
    let (mut hub, content) = (Hub::start(&stopped_inbox()), document(1, 2000));
    hub.receive("lost", "order", &content);
    hub.receive("whole", "invoice", b"invoice");
    assert!(hub.stop().success());
    let (segment, offset) = find(&hub.path(""), &content);
    flip(&segment, offset);

    salvage(&mut hub);
    only_message(&hub, "error");
    assert_is_repeat(&hub, "whole", b"invoice");
    hub.receive("lost", "order", &content);
    hub.act("/services/inbox/start");
    hub.wait_for_count("delivered", 2);
    assert_eq!(hub.files("inbox")["order"], content);
}
