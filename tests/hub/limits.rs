//! What the receiver does about too much, too slow and too many.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use consign_as2::{Compression, Outbound};

use crate::fixtures::{
    Connection, NO_LAYERS, OWN_URL, newest, noise, outbox, peak_mebibytes, plain, round_trip,
    stage, with_header,
};
use crate::harness::{Hub, Partner, eventually, free_port};
use crate::statuses::{INBOX, assert_history};

/// A hub with a further receiver that has these settings.
fn limited(settings: &str) -> (Hub, u16) {
    let port = free_port();
    let source =
        format!("[sources.limited]\ntype = \"as2-receiver\"\nlisten = \"127.0.0.1:{port}\"\n");
    (Hub::start(&format!("{NO_LAYERS}{source}{settings}\n{INBOX}")), port)
}

fn blob_count(directory: &Path) -> usize {
    let count = |entry: fs::DirEntry| match entry.path().is_dir() {
        true => blob_count(&entry.path()),
        false => consign_model::Blob::owner(&entry.file_name().to_string_lossy()).is_some().into(),
    };
    fs::read_dir(directory).unwrap().flatten().map(count).sum()
}

#[test]
fn a_body_is_taken_up_to_max_size_however_it_is_framed_or_packed() {
    let (hub, port) = limited("max_size = 500000");
    let url = format!("http://127.0.0.1:{port}/as2");
    let too_large = Partner::pack(&plain("<1@acme>"), "a", &noise(500_001));
    assert_eq!(Partner::post(&url, &too_large).unwrap().status, 413);
    assert_history(&newest(&hub, "refused"), &["500000 bytes", "max_size"]);

    let mut connection = Connection::to(port);
    connection.send_head(&too_large, "Transfer-Encoding: chunked\r\n");
    assert_eq!(connection.send_chunked(&noise(8_000_000), 50_000).read().status, 413);

    let compressed = Outbound { compress: Compression::BeforeSigning, ..plain("<1@acme>") };
    let answer =
        Partner::post(&url, &Partner::pack(&compressed, "a", &vec![b'a'; 5_000_000])).unwrap();
    assert_eq!(Partner::read_receipt(&answer).disposition.detail, "decompression-failed");
    hub.wait_for_count("refused", 3);
    eventually("the spools to go", || (blob_count(&hub.path("")) == 0).then_some(()));

    let largest = Partner::pack(&plain("<1@acme>"), "a", &noise(500_000));
    assert!(
        Partner::read_receipt(&Partner::post(&url, &largest).unwrap()).disposition.is_positive()
    );
    assert_ne!(blob_count(&hub.path("")), 0);
}

#[test]
fn a_large_body_that_does_not_verify_is_not_kept() {
    let hub = Hub::start(INBOX);
    let mut outbound = Partner::outbound("forged");
    outbound.sign.as_mut().unwrap().identity = crate::harness::identity("stranger");
    Partner::post(&hub.as2_url(), &Partner::pack(&outbound, "a", &noise(2_000_000))).unwrap();
    assert_eq!(stage(&hub, &newest(&hub, "refused"), "received").status, 404);
    eventually("the spools to go", || (blob_count(&hub.path("")) == 0).then_some(()));
}

#[test]
fn a_body_that_stalls_or_breaks_off_is_refused_and_nothing_is_delivered() {
    let (hub, port) = limited("read_timeout = \"500ms\"");
    let packed = Partner::pack(&plain("<1@acme>"), "a", b"order");
    let mut stalled = Connection::to(port);
    assert_eq!(stalled.send_head(&packed, "Content-Length: 5\r\n").send("ord").read().status, 408);
    assert_history(&newest(&hub, "refused"), &["fell silent"]);

    Connection::to(port).send_head(&packed, "Content-Length: 5\r\n").send("ord");
    hub.wait_for_count("refused", 2);
    assert_history(&newest(&hub, "refused"), &["broke off"]);
    assert_eq!(hub.items("/messages").len(), 2);
}

#[test]
fn idle_connections_keep_no_partner_out() {
    let (hub, port) = limited("max_connections = 20");
    let _crowd: Vec<_> = (0..200).map(|_| Connection::to(port)).collect();
    let packed = Partner::pack(&plain("<1@acme>"), "a", b"order");
    assert_eq!(
        Partner::post(&format!("http://127.0.0.1:{port}/as2"), &packed).unwrap().status,
        200
    );
    hub.wait_for_count("delivered", 1);
}

#[test]
fn a_flood_of_strangers_is_only_counted_and_hides_no_partners_refusal() {
    const FLOOD: u64 = 600;
    let hub = Hub::start(INBOX);
    hub.keep_to_first_node();
    let unsigned = Partner::pack(&plain("<1@acme>"), "a", b"order");
    let stranger = with_header(&unsigned, "AS2-From", Some("NOBODY"));
    let stranger = with_header(&stranger, "Disposition-Notification-To", None);
    for _ in 0..FLOOD {
        assert_eq!(Partner::post(&hub.as2_url(), &stranger).unwrap().status, 403);
    }
    let recorded = hub.get("/summary")["statuses"]["refused"].as_u64().unwrap();
    assert!((200..500).contains(&recorded), "{recorded}");
    let bearer = format!("Bearer {}", crate::harness::TOKEN);
    let metrics =
        crate::harness::request("GET", &hub.url("/metrics"), &[("Authorization", &bearer)], b"");
    let counted = format!("refusals_not_recorded_total {}\n", FLOOD - recorded);
    assert!(metrics.text().contains(&counted), "no {counted}");

    Partner::post(&hub.as2_url(), &unsigned).unwrap();
    assert_eq!(newest(&hub, "refused")["from"], "acme");
}

#[test]
fn without_disk_space_the_sender_is_asked_to_come_back() {
    let hub = Hub::start(&format!("[settings]\nmin_free_space = \"900TiB\"\n{INBOX}"));
    let answer =
        Partner::post(&hub.as2_url(), &Partner::pack(&Partner::outbound("1"), "a", b"x")).unwrap();
    assert_eq!((answer.status, answer.headers.get("Retry-After")), (503, Some("10")));
    assert_eq!(hub.items("/messages").len(), 0);
}

#[test]
fn a_file_larger_than_the_memory_in_use_goes_out_and_comes_in() {
    const MEBIBYTES: usize = 160;
    let hub = Hub::start(&(round_trip(OWN_URL, "", "") + &outbox("")));
    let block = noise(1 << 20);
    let mut file = File::create(hub.path("large")).unwrap();
    (0..MEBIBYTES).for_each(|_| file.write_all(&block).unwrap());
    drop(file);
    let before = peak_mebibytes(&hub);
    fs::rename(hub.path("large"), hub.path("outbox/large")).unwrap();
    // Step by step, since on a busy machine all of it can outlast one wait.
    for step in [1, 2] {
        eventually("a message", || (hub.items("/messages").len() >= step).then_some(()));
    }
    eventually("the inbox", || hub.path("inbox").exists().then_some(()));
    hub.wait_for_count("delivered", 2);

    // What the hub had before is mostly its own code, which has nothing to do with the file.
    let grown = peak_mebibytes(&hub) - before;
    assert!(grown < MEBIBYTES / 2, "{grown} MiB");
    let (mut file, mut read) = (File::open(hub.path("inbox/large")).unwrap(), vec![0; block.len()]);
    assert!((0..MEBIBYTES).all(|_| file.read_exact(&mut read).is_ok() && read == block));
    assert_eq!(file.read(&mut read).unwrap(), 0);
}
