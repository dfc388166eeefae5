//! Retention, checkpoints, stray blobs and a disk that is short of space.

use std::fs;

use super::*;
use crate::harness::{Endpoint, Partner, Reply, eventually, history};

fn wait_until_gone(hub: &Hub, id: &str) {
    eventually("retention", || {
        (hub.api("GET", &format!("/messages/{id}"), b"").status == 404).then_some(())
    });
}

#[test]
fn retention_takes_finished_messages_and_leaves_work_errors_and_repeat_keys() {
    let refusing = Endpoint::start(|_| Reply::Status(400));
    let mut hub = Hub::start(&format!(
        "{SMALL}retention = \"1s\"\n[targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
         [targets.later]\ntype = \"file-writer\"\ndirectory = \"later\"\nenabled = false\n\
         [targets.erp]\ntype = \"http-poster\"\nurl = \"{}\"\n\
         [[routes]]\ndirection = \"inbound\"\ntargets = [\"inbox\"]\n\
         [[routes]]\nfile_name = \"[0-2]\"\ntargets = [\"inbox\"]\n\
         [[routes]]\nfile_name = \"[3-5]\"\ntargets = [\"later\"]\n\
         [[routes]]\nfile_name = \"[6-8]\"\ntargets = [\"erp\"]\n",
        refusing.url
    ));
    let order = Partner::pack(&Partner::outbound("order"), "order", &document(99, BLOB_BYTES));
    let receipt = Partner::post(&hub.as2_url(), &order).unwrap().body;
    let [waiting, failed, unrouted, finished] =
        [3, 6, 9, 0].map(|first| send_mixed(&hub, first..first + 3));
    finished.keys().for_each(|id| wait_until_gone(&hub, id));
    hub.wait_for_count("delivered", 0);

    for _ in 0..2 {
        assert!(Partner::post(&hub.as2_url(), &order).unwrap().body == receipt);
        // Once a later message has gone too, the survivors have been copied forward again.
        send_mixed(&hub, 0..1).keys().for_each(|id| wait_until_gone(&hub, id));
        hub.crash_and_restart();
    }
    assert_eq!(hub.files("inbox").keys().filter(|name| name.starts_with("order")).count(), 1);
    for (documents, status) in
        [(&waiting, "in_progress"), (&failed, "error"), (&unrouted, "not_routed")]
    {
        assert_serves(&hub, documents);
        hub.wait_for_count(status, documents.len());
    }
    failed.keys().for_each(|id| assert_says(&history(&hub.message(id)), &["routed to erp", "400"]));
    eventually("only the survivors' blobs", || (hub.files("blobs").len() == 3).then_some(()));

    hub.act("/services/later/start");
    failed.keys().for_each(|id| _ = hub.act(&format!("/deliveries/{id}-0/discard")));
    waiting.keys().chain(failed.keys()).for_each(|id| wait_until_gone(&hub, id));
    assert!(hub.files("later").values().eq(waiting.values()));
    hub.kill();
    consign(&hub, &["verify"], 0);
}

#[test]
fn disk_use_levels_off() {
    let hub = Hub::start(&inbox("retention = \"1s\""));
    let stored = || {
        let files =
            files_under(&hub.path("log-1")).into_iter().chain(files_under(&hub.path("blobs")));
        files.filter_map(|file| fs::metadata(file).ok()).map(|file| file.len()).sum::<u64>()
    };
    // Each round stores over 5 MiB. What stays is the segment that each shard has open.
    for round in 0..3 {
        let sizes = [60_000; 80].into_iter().chain([BLOB_BYTES; 3]);
        sizes.zip(round * 100..).for_each(|(len, seed)| _ = hub.send("", &document(seed, len)));
        eventually("the space to come back", || (stored() < (2 << 20) + (256 << 10)).then_some(()));
    }
    assert_eq!(hub.files("inbox").len(), 3 * 83);
}

#[test]
fn blobs_that_no_record_names_are_swept_at_the_start() {
    let mut hub = Hub::start(&inbox(""));
    let documents = send_mixed(&hub, 2..3);
    hub.kill();
    let owners = [documents.keys().next().unwrap().as_str(), "00060000000000000123456789abcdef"];
    owners.iter().for_each(|id| {
        fs::write(hub.path(format!("blobs/{id}-00000000000000aa")), "half").unwrap()
    });
    consign(&hub, &["verify"], 0);
    hub.run();
    eventually("the sweep", || (hub.files("blobs").len() == 1).then_some(()));
    assert_serves(&hub, &documents);
}

#[test]
fn a_restart_does_not_read_the_log_before_the_checkpoint() {
    let mut hub = single_shard(SMALL);
    hub.run();
    let first = send_mixed(&hub, 0..2);
    let filler = document(9, 64 << 10);
    // A checkpoint is due after 64 MiB of log.
    std::thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| (0..130).for_each(|_| _ = hub.send("", &filler))));
    });
    eventually("a checkpoint", || files_ending(&hub.path("log-1"), "checkpoint").pop());
    let last = send_mixed(&hub, 3..6);
    hub.wait_for_count("not_routed", 2 + 8 * 130 + 3);
    hub.kill();
    assert!(!consign(&hub, &["verify"], 0).contains("checkpoint"));

    // A replay that came by here would stop the start.
    flip(&segments(&hub)[1], 0);
    hub.run();
    assert_serves(&hub, &first);
    assert_serves(&hub, &last);
    hub.kill();
    files_ending(&hub.path("log-1"), "checkpoint")
        .iter()
        .for_each(|it| fs::remove_file(it).unwrap());
    assert_says(&consign(&hub, &["serve"], 1), &["damaged"]);
}

#[test]
fn short_of_space_intake_is_refused_while_deliveries_go_on_and_then_resumes() {
    let mut hub = Hub::start(&stopped_inbox());
    let documents = send_mixed(&hub, 0..3);
    let is_alerted =
        |hub: &Hub| hub.items("/alerts").iter().any(|alert| alert["kind"] == "disk_low");
    let post = |hub: &Hub| hub.api("POST", "/messages?from=hub&to=acme", b"late");
    let order = Partner::pack(&Partner::outbound("order"), "order", b"order");

    hub.reconfigure(&stopped_inbox().replace("8MiB", "1000000GiB"));
    hub.crash_and_restart();
    for answer in [post(&hub), Partner::post(&hub.as2_url(), &order).unwrap()] {
        assert_eq!(answer.status, 503, "{}", answer.text());
        assert!(answer.headers.get("Retry-After").unwrap().parse::<u32>().is_ok());
    }
    eventually("the alert", || is_alerted(&hub).then_some(()));
    hub.act("/services/inbox/start");
    hub.wait_for_count("delivered", documents.len());

    hub.reconfigure(&stopped_inbox());
    assert_eq!(post(&hub).status, 201);
    assert!(
        Partner::read_receipt(&Partner::post(&hub.as2_url(), &order).unwrap())
            .disposition
            .is_positive()
    );
    hub.wait_for_count("delivered", documents.len() + 2);
    eventually("the alert to close", || (!is_alerted(&hub)).then_some(()));
}
