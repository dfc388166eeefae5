//! The catalog holds nothing of its own.

use std::fs;

use serde_json::Value;

use crate::harness::Hub;
use crate::statuses::INBOX;

fn everything(hub: &Hub) -> [Value; 4] {
    ["/messages", "/messages?q=3.edi&target=inbox", "/summary", "/alerts?state=all"]
        .map(|path| hub.get(path))
}

#[test]
fn it_is_rebuilt_when_it_is_missing_damaged_foreign_or_from_a_machine_that_went_down() {
    let mut other = Hub::start("");
    other.send("", b"another hub's");
    other.wait_for_count("not_routed", 1);
    other.stop();

    let mut hub = Hub::start("");
    let ids: Vec<_> = (0..8).map(|n| hub.send(&format!("&file_name={n}.edi"), b"order")).collect();
    hub.wait_for_count("not_routed", 8);
    hub.reconfigure(INBOX);
    hub.act(&format!("/messages/redispatch?ids={}", ids[..5].join(",")));
    hub.wait_for_count("delivered", 5);
    let before = everything(&hub);
    assert_eq!(before[1]["items"][0]["id"], ids[3]);

    let (directory, file) = (hub.path("catalog"), hub.path("catalog/catalog.sqlite"));
    let overwrite_from = |offset: usize| {
        let mut bytes = fs::read(&file).unwrap();
        bytes[offset..].fill(0xa5);
        fs::write(&file, bytes).unwrap();
    };
    let mishaps: [(&str, usize, &dyn Fn()); 6] = [
        ("nothing", 0, &|| {}),
        ("deleted", 0, &|| fs::remove_dir_all(&directory).unwrap()),
        ("not a database", 1, &|| overwrite_from(0)),
        ("damaged past the cursors", 2, &|| overwrite_from(3 * 8192)),
        ("another hub's", 3, &|| {
            _ = fs::copy(other.path("catalog/catalog.sqlite"), &file).unwrap()
        }),
        ("an earlier boot's", 4, &|| fs::write(directory.join("in-use"), "another boot").unwrap()),
    ];
    for (name, rebuilds, mishap) in mishaps {
        assert!(hub.stop().success());
        mishap();
        hub.run();
        assert_eq!(everything(&hub), before, "{name}");
        let is_logged = || (hub.log().matches("built again").count() == rebuilds).then_some(());
        crate::harness::eventually(name, is_logged);
    }
    hub.crash_and_restart();
    assert_eq!(everything(&hub), before, "killed");
}

#[test]
fn a_rebuild_that_reads_the_shards_side_by_side_gives_the_same_lists() {
    // Enough changes on each shard for it to be read on a thread of its own.
    const MESSAGES: usize = 400;
    let mut hub = Hub::start(INBOX);
    for number in 0..MESSAGES {
        hub.send(&format!("&file_name={number}.edi"), b"order");
    }
    hub.wait_for_count("delivered", MESSAGES);
    let lists = |hub: &Hub| (everything(hub), hub.items("/messages?limit=1000"));
    let before = lists(&hub);
    assert_eq!(before.1.len(), MESSAGES);

    assert!(hub.stop().success());
    fs::remove_dir_all(hub.path("catalog")).unwrap();
    hub.run();
    assert_eq!(lists(&hub), before);
}
