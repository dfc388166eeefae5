//! What requests may hold in memory: each one, and all of a shard together.

use std::sync::Barrier;

use consign_as2::{Compression, Outbound, Packed, Part};

use crate::fixtures::{Connection, NO_LAYERS, newest, noise, peak_mebibytes, plain, with_header};
use crate::harness::{Endpoint, Hub, Partner, Reply, eventually, identity};
use crate::statuses::{INBOX, assert_history, poster};

/// Compressed, signed by the key of that name, and encrypted.
fn pack(signer: &str, parts: &[Part]) -> Packed {
    let mut outbound = Outbound { compress: Compression::BeforeSigning, ..Partner::outbound("1") };
    outbound.sign.as_mut().unwrap().identity = identity(signer);
    consign_as2::pack(&outbound, parts).unwrap().0
}

fn parts(count: usize, size: usize) -> Vec<Part> {
    let part = |n| Part::new("text/plain", &format!("{n}.txt"), vec![b'a' + (n % 26) as u8; size]);
    (0..count).map(part).collect()
}

#[test]
fn a_strangers_small_requests_with_a_thousand_parts_cost_little_memory() {
    const REQUESTS: usize = 8;
    let (hub, forged) = (Hub::start(INBOX), pack("stranger", &parts(1000, 64 << 10)));
    assert!(forged.body.len() < 200 << 10);
    let (before, together) = (peak_mebibytes(&hub), Barrier::new(REQUESTS));
    std::thread::scope(|scope| {
        for _ in 0..REQUESTS {
            scope.spawn(|| {
                together.wait();
                let answer = Partner::post(&hub.as2_url(), &forged).unwrap();
                assert_eq!(Partner::read_receipt(&answer).disposition.detail, "decryption-failed");
            });
        }
        assert!(hub.receive("good", "order.edi", b"order").disposition.is_positive());
    });
    let grown = peak_mebibytes(&hub) - before;
    assert!(grown < 60, "{grown} MiB");
    assert_eq!(std::fs::read_dir(hub.path("blobs")).unwrap().count(), 0);
}

#[test]
fn a_partners_many_attachments_arrive_whole_with_evidence() {
    let server = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&poster(&server.url, ""));
    let parts = [parts(60, 64 << 10), parts(300, 10), parts(1, 0), parts(2, 300_000)].concat();
    let answer = Partner::post(&hub.as2_url(), &pack("acme", &parts)).unwrap();
    assert!(Partner::read_receipt(&answer).disposition.is_positive());
    let id = newest(&hub, "delivered")["id"].as_str().unwrap().to_owned();
    let posted: Vec<_> = server.seen().into_iter().map(|seen| seen.body).collect();
    assert!(posted.iter().eq(parts.iter().map(|part| &part.content)));
    assert_eq!(hub.api("GET", &format!("/messages/{id}/evidence"), b"").status, 200);
}

#[test]
fn attachments_whose_types_are_longer_than_the_limit_are_refused() {
    let hub = Hub::start(&format!("{NO_LAYERS}{INBOX}"));
    let part =
        format!("--b\r\nContent-Type: text/plain; x={}\r\n\r\norder\r\n", "x".repeat(20_000));
    let packed = Partner::pack(&plain("<1@acme>"), "a", b"order");
    let mut packed = with_header(&packed, "Content-Type", Some("multipart/related; boundary=b"));
    packed.body = (part.repeat(60) + "--b--\r\n").into();
    assert_eq!(Partner::post(&hub.as2_url(), &packed).unwrap().status, 413);
    assert_history(&newest(&hub, "refused"), &["names and types", "1048576 bytes"]);
}

#[test]
fn a_crowd_of_stalled_uploads_stays_within_the_budget_and_gives_way_to_a_partner() {
    const CROWD: usize = 600;
    let hub = Hub::start(INBOX);
    let mut outbound = Outbound { encrypt: None, ..Partner::outbound("crowd") };
    outbound.sign.as_mut().unwrap().identity = identity("stranger");
    let forged = Partner::pack(&outbound, "a", &noise(600_000));
    hub.reconfigure(&format!("require_encryption = false\n{INBOX}"));
    let before = peak_mebibytes(&hub);
    let stall = |_| {
        let mut connection = Connection::to(hub.as2_port);
        connection.send_head(&forged, "Transfer-Encoding: chunked\r\n").send("100000\r\n");
        // The hub may have shed it already.
        let _ = connection.try_send(&forged.body[..250_000]);
        connection
    };
    let _crowd: Vec<_> = (0..CROWD).map(stall).collect();
    let packed = Partner::pack(&Partner::outbound("good"), "order.edi", &noise(3_000_000));
    // A partner tries again after a 503.
    eventually("the partner to be served", || {
        Partner::post(&hub.as2_url(), &packed).ok().filter(|answer| answer.status == 200)
    });
    hub.wait_for_count("delivered", 1);
    let grown = peak_mebibytes(&hub) - before;
    assert!(grown < 300, "{grown} MiB");
}
