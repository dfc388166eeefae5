//! A bulk action or a repair touches what was shown, and nothing else.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::{assert_problem, broken_endpoint, text};
use crate::harness::{Endpoint, Hub, Reply, history};
use crate::statuses::{INBOX, assert_history, async_partner, poster};

const STOPPED: &str =
    "[targets.stopped]\ntype = \"file-writer\"\ndirectory = \"stopped\"\nenabled = false\n";

/// Makes a dry run, and returns it with the call that confirms it.
fn dry_run(hub: &Hub, call: &str) -> (Value, String) {
    let counted = hub.act(&format!("{call}&dry_run=true")).json();
    let selection = counted["selection"].as_str().map(|id| format!("&selection={id}"));
    (counted, format!("{call}{}", selection.unwrap_or_default()))
}

fn resolutions(hub: &Hub, id: &str) -> Value {
    let message = hub.message(id);
    message["deliveries"].as_array().unwrap().iter().map(|it| it["resolution"].clone()).collect()
}

fn fail(hub: &Hub, count: u8) -> Vec<String> {
    let ids: Vec<_> = (0..count).map(|n| hub.send("", &[n])).collect();
    for id in &ids {
        hub.wait_for(id, "error");
    }
    ids
}

#[test]
fn an_action_chosen_by_errors_spares_the_delivery_that_an_error_was_moved_to() {
    let (endpoint, _) = broken_endpoint();
    let hub = Hub::start(&poster(&endpoint.url, STOPPED));
    let id = fail(&hub, 1).remove(0);
    hub.act(&format!("/messages/{id}/move?to_target=stopped"));
    for filter in ["status=error", "status=error&target=stopped", "needs_attention=true"] {
        assert_eq!(hub.act(&format!("/messages/discard?{filter}")).json()["count"], 0, "{filter}");
    }
    assert_eq!(resolutions(&hub, &id), json!(["moved", null]));
}

#[test]
fn discarding_errors_twice_spares_the_other_target() {
    let (endpoint, _) = broken_endpoint();
    let both = poster(&endpoint.url, STOPPED).replace("[\"erp\"]", "[\"erp\", \"stopped\"]");
    let hub = Hub::start(&both);
    let id = fail(&hub, 1).remove(0);
    let counts =
        [(); 2].map(|()| hub.act("/messages/discard?status=error").json()["count"].clone());
    assert_eq!(counts, [1, 0]);
    assert_eq!(resolutions(&hub, &id), json!(["discarded", null]));
}

#[test]
fn a_selection_leaves_out_later_errors_and_skips_what_has_changed() {
    let (endpoint, _) = broken_endpoint();
    let hub = Hub::start(&poster(&endpoint.url, ""));
    let counted = fail(&hub, 10);
    let (shown, call) = dry_run(&hub, "/messages/discard?status=error");
    assert_eq!([&shown["count"], &shown["matched"]], [10, 10]);
    let later = fail(&hub, 6);
    hub.act(&format!("/messages/{}/redeliver", counted[0]));
    hub.wait_for(&counted[0], "error");

    let done = hub.act(&call).json();
    assert_eq!([&done["matched"], &done["count"], &done["skipped"]], [10, 9, 1]);
    assert_eq!(done["skipped_examples"][0]["message_id"], counted[0]);
    for id in later.iter().chain(&counted[..1]) {
        assert_eq!(resolutions(&hub, id), json!([null]));
    }
}

#[test]
fn a_selection_works_alone_and_does_nothing_twice() {
    let (endpoint, _) = broken_endpoint();
    let hub = Hub::start(&poster(&endpoint.url, ""));
    let ids = fail(&hub, 20);
    let (shown, _) = dry_run(&hub, "/messages/redeliver?status=error&reason=mended");
    let call = format!("/messages/redeliver?selection={}", text(&shown["selection"]));
    let count = || hub.act(&call).json()["count"].as_u64().unwrap();
    let at_once = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(count)).map(|it| it.join().unwrap())
    });
    assert_eq!(at_once.iter().sum::<u64>(), 20);
    hub.wait_for_count("error", 20);
    assert_eq!(count(), 0);
    assert_eq!(endpoint.count(), 40);
    assert!(history(&hub.message(&ids[0])).contains("reason: mended"));
}

#[test]
fn a_selection_serves_only_its_own_action_and_only_while_it_is_kept() {
    let (endpoint, _) = broken_endpoint();
    let mut hub = Hub::start(&poster(&endpoint.url, STOPPED));
    let id = fail(&hub, 1).remove(0);
    let select = |hub: &Hub| {
        text(&dry_run(hub, "/messages/move?status=error&to_target=stopped").0["selection"])
    };
    let refused = |hub: &Hub, call: &str, selection: &str, status, part| {
        assert_problem(hub.api("POST", &format!("{call}selection={selection}"), b""), status, part);
    };
    let first = select(&hub);
    refused(&hub, "/messages/discard?", &first, 409, "dry run of move");
    refused(&hub, "/reconciliation/repair?", &first, 409, "dry run of move");
    refused(&hub, "/messages/move?to_target=erp&", &first, 409, "`to_target`");
    refused(&hub, "/messages/move?group=other&", &first, 409, "`group`");
    refused(&hub, "/messages/move?status=error&", "odd", 410, "new dry run");
    let [.., latest] = [(); 256].map(|()| select(&hub));
    refused(&hub, "/messages/move?", &first, 410, "new dry run");
    hub.crash_and_restart();
    // A cluster keeps them in its database.
    if hub.nodes() == 1 {
        refused(&hub, "/messages/move?", &latest, 410, "new dry run");
    }
    assert_eq!(resolutions(&hub, &id), json!([null]));
}

#[test]
fn what_a_dry_run_showed_as_needing_confirmation_goes_only_with_it() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    hub.wait_for(&hub.send("", b"order"), "awaiting_receipt");
    let (shown, call) = dry_run(&hub, "/messages/discard?to=acme");
    hub.wait_for(&hub.send("", b"later"), "awaiting_receipt");
    for tally in [shown, hub.act(&call).json()] {
        assert_eq!([&tally["count"], &tally["needs_confirmation"]], [0, 1]);
    }
    let done = hub.act(&format!("{call}&confirm=true")).json();
    assert_eq!([&done["matched"], &done["count"], &done["skipped"]], [1, 1, 0]);
}

#[test]
fn a_repair_readdresses_only_what_it_counted() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", ""));
    let misaddress = || {
        let id = text(&hub.api("POST", "/messages?from=hub&to=hub", b"order").expect(201)["id"]);
        hub.wait_for(&id, "error");
    };
    misaddress();
    let (shown, call) = dry_run(&hub, "/reconciliation/repair?kind=incomplete&to=acme");
    assert_eq!([&shown["count"], &shown["matched"]], [1, 1]);
    misaddress();
    misaddress();
    assert_eq!(hub.act(&call).json()["count"], 1);
    assert_eq!(hub.items("/messages?to=hub&status=error").len(), 2);
}

#[test]
fn a_repair_takes_every_step_on_a_message_that_is_in_two_findings() {
    let (endpoint, is_mended) = broken_endpoint();
    let second = format!("[targets.second]\ntype = \"http-poster\"\nurl = \"{}\"", endpoint.url);
    let hub =
        Hub::start(&poster(&endpoint.url, &second).replace("[\"erp\"]", "[\"erp\", \"second\"]"));
    let id = hub.send("", b"order");
    crate::harness::eventually("both to fail", || {
        (hub.items("/reprocessing").len() == 2).then_some(())
    });
    is_mended.store(true, SeqCst);
    let (_, call) = dry_run(&hub, "/reconciliation/repair?kind=failed_operation");
    assert_problem(
        hub.api("POST", "/reconciliation/repair?kind=failed_operation&to=acme", b""),
        422,
        "does not apply",
    );
    assert_eq!(hub.act(&call).json()["count"], 1);
    hub.wait_for(&id, "delivered");
}

#[test]
fn without_a_selection_the_hubs_own_stalls_keep_nothing_out() {
    let reminders = "[settings]\nreminders = 1\nreminder_delays = [\"2s\"]\n";
    let hub = Hub::start(&format!(
        "{reminders}{}",
        INBOX.replace("directory", "enabled = false\ndirectory")
    ));
    let [.., last] = [0, 1, 2, 3, 4, 5].map(|n| hub.send("", &[n]));
    assert_eq!(hub.act("/messages/discard?status=in_progress&rate=2").json()["count"], 6);
    assert_history(&hub.message(&last), &["stalled after 1 reminders", "discarded"]);
}
