//! A flipped byte is reported by `verify`, and is never served or delivered as good.

use std::fs;
use std::os::unix::fs::FileExt;

use consign_log::BLOCK_BYTES;

use super::*;
use crate::harness::{Endpoint, Reply};

/// Where a segment's last batch, a seal, starts. All before it is acknowledged.
fn acknowledged_bytes(segment: &Path) -> usize {
    let bytes = fs::read(segment).unwrap();
    bytes.chunks(BLOCK_BYTES).rposition(|block| block != [0; BLOCK_BYTES]).unwrap() * BLOCK_BYTES
}

fn stopped_hub() -> (Hub, Documents) {
    let mut hub = Hub::start(&inbox(""));
    let documents = send_mixed(&hub, 0..12);
    hub.wait_for_count("delivered", documents.len());
    assert!(hub.stop().success());
    (hub, documents)
}

#[test]
fn verify_changes_nothing_and_needs_the_hub_stopped() {
    let (mut hub, _) = stopped_hub();
    let contents = || files_under(&hub.path("")).into_iter().map(|it| (fs::read(&it).unwrap(), it));
    let before: Vec<_> = contents().collect();
    assert_says(&consign(&hub, &["verify"], 0), &["Whole: 12 messages and 4 blobs"]);
    assert_says(&consign(&hub, &["verify", "--salvage"], 0), &["Whole"]);
    assert!(contents().eq(before));

    assert_says(&consign(&hub, &["verify", "--data", "inbox"], 1), &["holds no hub's data"]);
    hub.run();
    assert_says(&consign(&hub, &["verify"], 1), &["in use by another Consign process"]);
}

#[test]
fn a_flipped_byte_anywhere_in_a_segment_is_reported_with_its_batch() {
    let (hub, _) = stopped_hub();
    let mut random = fastrand::Rng::with_seed(6);
    for segment in segments(&hub) {
        let blocks = acknowledged_bytes(&segment) / BLOCK_BYTES;
        // Each field of the first and the last header, then anywhere, with a bias against padding.
        let headers = (0..48).step_by(8).flat_map(|at| [at, (blocks - 1) * BLOCK_BYTES + at + 4]);
        let anywhere = (0..40)
            .map(|n| random.usize(..blocks) * BLOCK_BYTES + random.usize(..[700, 4096][n % 2]));
        for offset in headers.chain(anywhere) {
            flip(&segment, offset);
            let report = consign(&hub, &["verify"], 1);
            let (_, rest) = report
                .split_once(&format!("{} is damaged at offset ", text(&segment)))
                .expect(&report);
            let named: usize = rest.split(':').next().unwrap().parse().unwrap();
            assert!((named..named + 4 * BLOCK_BYTES).contains(&offset), "{offset}: {report}");
            flip(&segment, offset);
        }
    }
    consign(&hub, &["verify"], 0);
}

#[test]
fn a_changed_or_missing_blob_is_reported_with_its_message() {
    let (hub, documents) = stopped_hub();
    let (id, content) = documents.iter().find(|(_, content)| content.len() == BLOB_BYTES).unwrap();
    let (blob, _) = find(&hub.path(""), content);
    let changed = [0, 4095, 256 << 10, BLOB_BYTES - 1].map(|offset| {
        let mut bytes = content.clone();
        bytes[offset] ^= 1;
        bytes
    });
    let resized = [Vec::new(), content[..BLOB_BYTES - 1].to_vec(), [content, &b"x"[..]].concat()];
    for bytes in changed.into_iter().chain(resized) {
        fs::write(&blob, bytes).unwrap();
        assert_says(&consign(&hub, &["verify"], 1), &[text(&blob), &format!("message {id}")]);
    }
    fs::remove_file(&blob).unwrap();
    assert_says(
        &consign(&hub, &["verify"], 1),
        &[text(&blob), &format!("message {id}: its content is lost")],
    );
}

#[test]
fn a_missing_or_shortened_segment_is_reported() {
    let (mut hub, _) = stopped_hub();
    for _ in 0..2 {
        hub.run();
        assert!(hub.stop().success());
    }
    for segment in &segments(&hub)[..2] {
        let whole = fs::read(segment).unwrap();
        fs::write(segment, &whole[..whole.len() - BLOCK_BYTES]).unwrap();
        assert_says(&consign(&hub, &["verify"], 1), &[text(segment)]);
        fs::write(segment, whole).unwrap();
    }
    let all = segments(&hub);
    for segment in &all[..2] {
        fs::rename(segment, hub.path("aside")).unwrap();
        assert_says(&consign(&hub, &["verify"], 1), &[text(segment), "missing"]);
        fs::rename(hub.path("aside"), segment).unwrap();
    }
    all[..3].iter().for_each(|segment| fs::remove_file(segment).unwrap());
    assert_says(&consign(&hub, &["verify"], 1), &["log-1/000 is missing"]);
    consign(&hub, &["verify", "--salvage"], 0);
    consign(&hub, &["verify"], 0);
}

#[test]
fn a_damaged_index_is_reported_and_a_salvage_loses_nothing() {
    let (mut hub, documents) = stopped_hub();
    consign(&hub, &["reshard", "--shards", "1"], 0);
    let index = files_ending(&hub.path(""), "index").remove(0);
    flip(&index, 40);
    assert_says(&consign(&hub, &["verify"], 1), &[text(&index), "losses in 0 of the 12"]);
    consign(&hub, &["verify", "--salvage"], 0);
    hub.run();
    hub.wait_for_count("delivered", 12);
    assert_serves(&hub, &documents);
}

#[test]
fn a_changed_manifest_does_not_make_the_logs_pass_for_torn() {
    let (hub, _) = stopped_hub();
    let path = hub.path("manifest.json");
    let whole: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    for field in ["/salt", "/shards", "/generation", "/hash_key/3"] {
        let mut changed = whole.clone();
        let number = changed.pointer_mut(field).unwrap();
        *number = (number.as_u64().unwrap() ^ 3).into();
        fs::write(&path, changed.to_string()).unwrap();
        for command in ["verify", "serve"] {
            assert_says(
                &consign(&hub, &[command], 1),
                &["manifest.json has been edited or damaged"],
            );
        }
    }
}

#[test]
fn a_torn_tail_is_no_damage() {
    let (mut hub, documents) = stopped_hub();
    let segment = segments(&hub).remove(0);
    let end = acknowledged_bytes(&segment) + BLOCK_BYTES;
    let file = fs::File::options().write(true).open(&segment).unwrap();
    file.write_all_at(&document(0, 5000), end as u64).unwrap();
    assert_says(
        &consign(&hub, &["verify"], 0),
        &[&format!("from offset {end}"), "no damage", "Whole"],
    );
    hub.run();
    assert_serves(&hub, &documents);
}

#[test]
fn a_hub_does_not_start_on_damage_that_it_must_replay() {
    let (hub, documents) = stopped_hub();
    let (segment, offset) = find(&hub.path(""), documents.values().next().unwrap());
    flip(&segment, offset);
    assert_says(&consign(&hub, &["serve"], 1), &[text(&segment), "damaged at offset", "--salvage"]);
}

#[test]
fn damage_under_a_running_hub_is_neither_served_nor_delivered() {
    let mut hub = Hub::start(&stopped_inbox());
    let (damaged, whole) = (send_mixed(&hub, 0..12), send_mixed(&hub, 12..15));
    hub.wait_for_count("in_progress", 15);
    // After a restart, the content is on the disk alone.
    assert!(hub.stop().success());
    hub.run();
    hub.wait_for_count("in_progress", 15);
    for (place, content) in damaged.values().enumerate() {
        let (file, offset) = find(&hub.path(""), content);
        flip(&file, offset + (content.len() - 1) * place / 11);
    }
    hub.act("/services/inbox/start");
    for id in damaged.keys() {
        assert!(payload(&hub, id).is_none(), "{id} is served");
        assert_says(
            hub.wait_for(id, "error")["deliveries"][0]["last_error"].as_str().unwrap(),
            &["damaged"],
        );
    }
    whole.keys().for_each(|id| _ = hub.wait_for(id, "delivered"));
    assert!(hub.files("inbox").values().eq(whole.values()));
}

#[test]
fn a_damaged_document_reaches_no_server_and_no_partner() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::start(&format!(
        "url = \"{url}\"\nreceipt = \"none\"\n{SMALL}\
         [targets.erp]\ntype = \"http-poster\"\nurl = \"{url}\"\nenabled = false\n\
         [targets.partners]\ntype = \"as2-sender\"\nenabled = false\n\
         [[routes]]\ntargets = [\"erp\", \"partners\"]\n",
        url = endpoint.url
    ));
    let damaged = send_mixed(&hub, 1..3);
    hub.wait_for_count("in_progress", 2);
    assert!(hub.stop().success());
    hub.run();
    hub.wait_for_count("in_progress", 2);
    for content in damaged.values() {
        let (file, offset) = find(&hub.path(""), content);
        flip(&file, offset);
    }
    hub.act("/services/erp/start");
    hub.act("/services/partners/start");
    for id in damaged.keys() {
        for index in 0..2 {
            let failed = || {
                Some(hub.message(id)["deliveries"][index].take())
                    .filter(|it| it["state"] == "failed")
            };
            let delivery = crate::harness::eventually("the delivery to fail", failed);
            assert_says(delivery["last_error"].as_str().unwrap(), &["damaged"]);
        }
    }
    assert_eq!(endpoint.count(), 0);
}
