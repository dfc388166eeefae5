//! `reshard` keeps every ID, repeat key and place in line.

use super::*;
use crate::harness::{Endpoint, Reply};

#[test]
fn from_two_shards_to_three_to_one() {
    let endpoint = Endpoint::start(|_| Reply::Status(200));
    let mut hub = Hub::start(&format!(
        "{SMALL}[targets.inbox]\ntype = \"file-writer\"\ndirectory = \"inbox\"\n\
         [targets.erp]\ntype = \"http-poster\"\nurl = \"{}\"\nqueue = \"sequential\"\nenabled = false\n\
         [[routes]]\ndirection = \"inbound\"\ntargets = [\"inbox\"]\n\
         [[routes]]\ndirection = \"outbound\"\ntargets = [\"erp\"]\n",
        endpoint.url
    ));
    let keys: Vec<String> = (0..8).map(|number| format!("order-{number}")).collect();
    keys.iter().for_each(|key| _ = hub.receive(key, key, key.as_bytes()));
    hub.wait_for_count("delivered", keys.len());
    let mut in_line = send_mixed(&hub, 0..9);
    for (shards, seeds) in [("3", 9..18), ("1", 18..27)] {
        let listed = hub.items("/messages?limit=1000");
        let before: Vec<_> =
            listed.iter().map(|it| hub.message(it["id"].as_str().unwrap())).collect();
        hub.kill();
        consign(&hub, &["reshard", "--shards", shards], 0);
        consign(&hub, &["verify"], 0);
        hub.run();
        hub.wait_for_log(&format!("with {shards} shard"));
        assert_eq!(hub.items("/messages?limit=1000").len(), listed.len());
        for old in before {
            let new = hub.message(old["id"].as_str().unwrap());
            assert_eq!((&new["status"], &new["created_at"]), (&old["status"], &old["created_at"]));
            assert!(
                new["history"].as_array().unwrap().starts_with(old["history"].as_array().unwrap())
            );
        }
        keys.iter().for_each(|key| assert_is_repeat(&hub, key, key.as_bytes()));
        in_line.extend(send_mixed(&hub, seeds));
    }
    assert!(!hub.path("log-1").exists() && !hub.path("log-2").exists());
    assert_serves(&hub, &in_line);
    hub.act("/services/erp/start");
    hub.wait_for_count("delivered", keys.len() + in_line.len());
    assert!(endpoint.seen().iter().map(|seen| &seen.body).eq(in_line.values()));
    assert_eq!(hub.files("inbox").len(), keys.len());
}

#[test]
fn damage_or_a_bad_count_changes_nothing() {
    let mut hub = Hub::start(&inbox(""));
    let documents = send_mixed(&hub, 0..4);
    assert!(hub.stop().success());
    assert_says(&consign(&hub, &["reshard", "--shards", "0"], 1), &["out of range"]);
    assert_says(&consign(&hub, &["reshard", "--shards", "2"], 0), &["already"]);
    let (segment, offset) = find(&hub.path(""), documents.values().next().unwrap());
    flip(&segment, offset);
    assert_says(
        &consign(&hub, &["reshard", "--shards", "3"], 1),
        &["nothing was changed", "--salvage"],
    );
    flip(&segment, offset);

    // What an interrupted run leaves behind is in nobody's way.
    std::fs::create_dir_all(hub.path("log-2/000")).unwrap();
    std::fs::write(hub.path("log-2/000/0000000001.log"), "half").unwrap();
    consign(&hub, &["verify"], 0);
    consign(&hub, &["reshard", "--shards", "3"], 0);
    hub.run();
    assert_serves(&hub, &documents);
}
