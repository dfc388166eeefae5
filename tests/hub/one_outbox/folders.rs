//! `directory = "outbox/{to}"`.

use std::fs::{self, File};
use std::io::Write;

use super::{
    ACME_IS_FULL, INBOXES, PARTNERS, delivered, drop_file, invoice, message_count, text,
    wait_for_held,
};
use crate::fixtures::{names, newest};
use crate::harness::{Hub, eventually};
use crate::statuses::assert_history;

const TREE: &str = "[sources.tree]\ntype = \"file-poller\"\ndirectory = \"outbox/{to}\"\nfrom = \"hub\"\n\
                    interval = \"50ms\"\nmin_age = \"0s\"\n";

#[track_caller]
fn wait_for_folders(hub: &Hub, expected: &[&str]) {
    eventually(&format!("the folders {expected:?}"), || {
        (names(hub, "outbox") == expected).then_some(())
    });
}

fn start(more: &str) -> Hub {
    let hub = Hub::start(&[PARTNERS, TREE, more].concat());
    wait_for_folders(&hub, &["acme", "bolt"]);
    hub
}

#[test]
fn each_partner_has_a_folder_in_any_letter_case_which_comes_back_if_it_is_removed() {
    let mut hub = Hub::prepare(&[PARTNERS, TREE, INBOXES].concat());
    fs::create_dir_all(hub.path("outbox/Bolt")).unwrap();
    hub.run();
    wait_for_folders(&hub, &["Bolt", "acme"]);
    fs::remove_dir(hub.path("outbox/acme")).unwrap();
    wait_for_folders(&hub, &["Bolt", "acme"]);
    drop_file(&hub, "outbox/acme/a", "for acme");
    hub.wait_for_count("delivered", 1);
    drop_file(&hub, "outbox/Bolt/a", "for bolt");
    hub.wait_for_count("delivered", 2);
    assert_eq!([delivered(&hub, "acme"), delivered(&hub, "bolt")], [["for acme"], ["for bolt"]]);
    assert_history(&newest(&hub, "delivered"), &["took the file", "outbox/Bolt/a"]);

    assert_eq!(hub.get("/route-test?source=tree&to=bolt")["targets"][0]["name"], "inbox");
    assert!(hub.api("GET", "/route-test?source=tree", b"").text().contains("must be a partner"));
}

#[test]
fn files_in_no_partners_folder_are_held_until_there_is_such_a_partner() {
    let hub = start(INBOXES);
    fs::create_dir(hub.path("outbox/cog")).unwrap();
    drop_file(&hub, "outbox/cog/a", "for cog");
    drop_file(&hub, "outbox/loose", "for nobody");
    let held = wait_for_held(&hub, 2);
    assert!(held.iter().all(|file| file["reason"] == "no_partner"), "{held:?}");
    assert!(text(&held[0]["text"]).contains("no partner is named cog"), "{held:?}");
    hub.api("POST", &format!("/held-files/{}/release", text(&held[0]["id"])), b"").expect(409);
    let alerts = |count| (hub.items("/alerts?kind=file_held").len() == count).then_some(());
    eventually("two alerts", || alerts(2));

    let more = "[partners.cog]\nas2_id = \"COG\"\n[partners.dyn]\nas2_id = \"DYN\"\n";
    hub.reconfigure(&[PARTNERS, more, TREE, INBOXES].concat());
    hub.wait_for_count("delivered", 1);
    assert_eq!(delivered(&hub, "cog"), ["for cog"]);
    wait_for_folders(&hub, &["acme", "bolt", "cog", "dyn", "loose"]);
    eventually("one alert", || alerts(1));

    hub.reconfigure(&[PARTNERS, TREE, INBOXES].concat());
    hub.get("/partners");
    drop_file(&hub, "outbox/dyn/late", "for a removed partner");
    assert!(text(&wait_for_held(&hub, 2)[0]["path"]).ends_with("dyn/late"));
}

#[test]
fn a_link_in_a_folders_place_is_reported_and_not_followed() {
    let mut hub = Hub::prepare(&[PARTNERS, TREE, INBOXES].concat());
    for directory in ["outbox", "private"] {
        fs::create_dir(hub.path(directory)).unwrap();
    }
    fs::write(hub.path("private/secret"), "secret").unwrap();
    std::os::unix::fs::symlink(hub.path("private"), hub.path("outbox/acme")).unwrap();
    hub.run();
    let alert = eventually("the alert", || hub.items("/alerts?kind=source_failed").pop());
    assert!(text(&alert["text"]).contains("outbox/acme is a file or a link"), "{alert}");
    drop_file(&hub, "outbox/bolt/a", "for bolt");
    hub.wait_for_count("delivered", 1);
    assert_eq!((message_count(&hub), names(&hub, "private")), (1, vec!["secret".to_owned()]));
}

#[test]
fn a_full_queue_holds_up_only_its_own_folder() {
    let hub = start(ACME_IS_FULL);
    (0..5).for_each(|number| drop_file(&hub, &format!("outbox/acme/{number}"), number.to_string()));
    hub.wait_for_count("in_progress", 2);
    for count in 1..=2 {
        drop_file(&hub, &format!("outbox/bolt/{count}"), "for bolt");
        hub.wait_for_count("delivered", count);
    }
    eventually("three files to wait", || (hub.files("outbox/acme").len() == 3).then_some(()));
    hub.act("/services/slow/start");
    hub.wait_for_count("delivered", 7);
    assert_eq!(delivered(&hub, "acme"), ["0", "1", "2", "3", "4"]);
}

#[test]
fn a_folder_with_a_backlog_takes_turns_with_the_others() {
    let mut hub = Hub::prepare(&[PARTNERS, TREE].concat());
    for (folder, count) in [("acme", 300), ("bolt", 1)] {
        let folder = hub.path("outbox").join(folder);
        fs::create_dir_all(&folder).unwrap();
        (0..count).for_each(|number| fs::write(folder.join(number.to_string()), "x").unwrap());
    }
    hub.run();
    hub.wait_for_count("not_routed", 301);
    let newest_first = hub.items("/messages?limit=1000");
    assert_eq!(newest_first.iter().rev().position(|it| it["to"] == "bolt"), Some(128));
}

#[test]
fn claims_held_files_and_kept_files_work_in_each_folder_across_a_crash() {
    let mut hub = Hub::prepare(&[PARTNERS, TREE, INBOXES].concat());
    let claim = hub.path(format!("outbox/bolt/.consign-tree-{}.claim", "7".repeat(32)));
    fs::create_dir_all(&claim).unwrap();
    fs::write(claim.join("a"), "claimed").unwrap();
    hub.run();
    hub.wait_for_count("delivered", 1);
    eventually("the claim to end", || {
        (names(&hub, "outbox/bolt") == [".consign-kept"]).then_some(())
    });
    hub.kill();
    let batch = names(&hub, "outbox/bolt/.consign-kept").remove(0);
    let kept = hub.path("outbox/bolt/.consign-kept").join(batch).join("a");
    File::options().append(true).open(kept).unwrap().write_all(b" and more").unwrap();
    let cut_short = &invoice("ACME", 1)[..150];
    drop_file(&hub, "outbox/acme/b", cut_short);

    hub.run();
    let held = wait_for_held(&hub, 2);
    assert_eq!([&held[0]["reason"], &held[1]["reason"]], ["changed", "incomplete"]);
    for file in held {
        hub.act(&format!("/held-files/{}/release", text(&file["id"])));
    }
    hub.wait_for_count("delivered", 3);
    assert_eq!(delivered(&hub, "acme"), [cut_short]);
    assert_eq!(delivered(&hub, "bolt"), ["claimed", "claimed and more"]);
}
