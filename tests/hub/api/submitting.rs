//! The REST source, and getting the bytes back.

use std::fs;

use super::{assert_problem, text, with_headers};
use crate::harness::{Hub, eventually};
use crate::statuses::INBOX;

const POST: &str = "/messages?from=hub&to=acme";

fn noise(bytes: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(bytes as u64);
    (0..bytes).map(|_| random.u8(..)).collect()
}

fn blobs(hub: &Hub) -> usize {
    fs::read_dir(hub.path("blobs")).unwrap().count()
}

#[test]
fn documents_of_any_size_come_back_unchanged_and_only_as_downloads() {
    let hub = Hub::start(INBOX);
    for size in [0, 1, 65_536, 65_537, 3_000_000] {
        let (content, path) = (noise(size), format!("{POST}&file_name=..%2Fa%22b.html"));
        let created = with_headers(&hub, "POST", &path, &[("Content-Type", "text/html")], &content);
        let message = created.expect(201);
        assert_eq!(message["size"], size);
        assert_eq!(
            [&message["direction"], &message["created_by"], &message["content_type"]],
            ["outbound", "admin", "text/html"]
        );
        let location = created.headers.get("Location").unwrap().trim_start_matches("/api/v1");
        let payload = hub.api("GET", &format!("{location}/payload"), b"");
        assert!(payload.body == content, "{size} bytes came back changed");
        assert_eq!(payload.headers.get("Content-Type"), Some("application/octet-stream"));
        assert_eq!(payload.headers.get("X-Content-Type-Options"), Some("nosniff"));
        let disposition = payload.headers.get("Content-Disposition").unwrap();
        assert!(
            disposition.starts_with("attachment") && !disposition.contains('/'),
            "{disposition}"
        );
    }
    assert_eq!(
        hub.api("POST", "/messages?from=acme&to=hub", b"x").expect(201)["direction"],
        "inbound"
    );
}

#[test]
fn a_damaged_blob_is_never_served_as_good() {
    let hub = Hub::start("");
    let id = hub.send("", &noise(3_000_000));
    let blob = fs::read_dir(hub.path("blobs")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&blob).unwrap();
    bytes[2_900_000] ^= 1;
    fs::write(&blob, bytes).unwrap();
    let authorization = format!("Bearer {}", crate::harness::TOKEN);
    let url = hub.url(&format!("/api/v1/messages/{id}/payload"));
    let answer =
        crate::harness::try_request("GET", &url, &[("Authorization", &authorization)], b"");
    assert!(!answer.is_ok_and(|answer| answer.status == 200));
}

#[test]
fn an_idempotency_key_gives_the_first_message_also_after_a_crash() {
    let mut hub = Hub::start(INBOX);
    let (key, content) = ([("Idempotency-Key", "order-1")], noise(100_000));
    let first = with_headers(&hub, "POST", POST, &key, &content).expect(201);
    hub.crash_and_restart();
    assert_eq!(with_headers(&hub, "POST", POST, &key, &content).expect(201)["id"], first["id"]);
    assert_problem(
        with_headers(&hub, "POST", POST, &key, &noise(100_001)),
        409,
        &text(&first["id"]),
    );
    assert_eq!(hub.get("/summary")["total"], 1);
    eventually("the repeats' blobs to go", || (blobs(&hub) == 1).then_some(()));
}

#[test]
fn a_form_makes_one_message_of_its_files_and_a_broken_one_stores_nothing() {
    let hub = Hub::start("");
    let (large, kind) = (noise(200_000), [("Content-Type", "multipart/form-data; boundary=cut")]);
    let head = |name: &str| {
        format!("--cut\r\nContent-Disposition: form-data; name=\"f\"; filename=\"{name}\"\r\n\r\n")
    };
    let whole = [
        head("a.bin").as_bytes(),
        &large,
        b"\r\n",
        head("b.txt").as_bytes(),
        b"two\r\n\r\n--cut--\r\n",
    ]
    .concat();

    assert_problem(
        with_headers(&hub, "POST", POST, &kind, &whole[..whole.len() - 12]),
        400,
        "cut short",
    );
    eventually("the first file's blob to go", || (blobs(&hub) == 0).then_some(()));
    let message = with_headers(&hub, "POST", POST, &kind, &whole).expect(201);
    assert_eq!(message["parts"][1]["file_name"], "b.txt");
    let part = |n| {
        hub.api("GET", &format!("/messages/{}/payload?part={n}", text(&message["id"])), b"").body
    };
    assert!(part(0) == large);
    assert_eq!(part(1), b"two\r\n");
    assert_eq!(hub.items("/messages?q=B.TXT").len(), 1);
}

#[test]
fn the_size_limit_and_a_full_queue_refuse_and_store_nothing() {
    let hub =
        Hub::start(&INBOX.replace("directory", "enabled = false\nhigh_threshold = 1\ndirectory"));
    let file = hub.path("consign.toml");
    fs::write(
        &file,
        fs::read_to_string(&file).unwrap().replace("[api]", "[api]\nmax_size = \"64KiB\""),
    )
    .unwrap();
    hub.act("/config/reload");
    assert_problem(hub.api("POST", POST, &noise(65_537)), 413, "max_size");
    hub.send("", &noise(65_536));
    let refused = hub.api("POST", POST, b"one more");
    assert!(refused.headers.get("Retry-After").is_some());
    assert_problem(refused, 503, "high_threshold");
    assert_eq!(hub.get("/summary")["total"], 1);
}
