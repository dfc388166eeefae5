//! `consign messages` and `consign deliveries`.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::Value;

use super::{Running, command, finish, run};
use crate::harness::{Endpoint, Hub, Reply, eventually, history};
use crate::statuses::{INBOX, async_partner, only_message, poster};

const SPARE: &str =
    "exception_target = \"spare\"\n[targets.spare]\ntype = \"file-writer\"\ndirectory = \"spare\"";

/// A hub whose one target answers with the status that the test sets.
fn posting(first: u16) -> (Hub, Endpoint, Arc<AtomicU16>) {
    let status = Arc::new(AtomicU16::new(first));
    let answer = status.clone();
    let endpoint = Endpoint::start(move |_| Reply::Status(answer.load(Ordering::SeqCst)));
    (Hub::start(&poster(&endpoint.url, SPARE)), endpoint, status)
}

fn delivery(hub: &Hub, id: &str, status: &str) -> String {
    hub.wait_for(id, status)["deliveries"][0]["id"].as_str().unwrap().into()
}

#[test]
fn a_list_is_filtered_and_goes_on_past_a_page() {
    let hub = Hub::start("");
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| (0..101).for_each(|_| _ = hub.send("", b"order")));
        }
    });
    let wanted = hub.send("&reference=R%261", b"order");
    let table = run(&hub, "messages list --status NOT_ROUTED,error --since 1h -q r&1").expect(0);
    assert!(table.lines().count() == 2 && table.contains(&wanted), "{table}");
    assert_eq!(run(&hub, "messages list --until 2020-01-01").expect(0).lines().count(), 1);

    let most = run(&hub, "messages list --limit 1005 --json").json();
    let rest = run(
        &hub,
        &format!("messages list --json --cursor {}", most["next_cursor"].as_str().unwrap()),
    )
    .json();
    let ids = [&most, &rest].map(|list| list["items"].as_array().unwrap()).into_iter().flatten();
    let ids: std::collections::HashSet<_> = ids.map(|item| item["id"].as_str()).collect();
    assert_eq!((ids.len(), rest["items"].as_array().unwrap().len()), (1011, 6));
    run(&hub, "messages list").fails(0, "There are more");
    run(&hub, "messages list --status lost").fails(2, "not_routed");
}

#[test]
fn a_partners_text_reaches_the_terminal_only_as_text_and_a_file_exactly() {
    let hub = Hub::start(INBOX);
    hub.receive("one", "a\u{9b}2J\u{202e}.edi", b"\x1b[2J\r\n");
    let id = only_message(&hub, "delivered");
    for line in
        ["list".into(), "list --json".into(), format!("show {id}"), format!("show {id} --json")]
    {
        let text = run(&hub, &format!("messages {line}")).expect(0);
        assert!(text.contains("2J") && !text.contains(['\u{9b}', '\u{202e}']), "{text}");
    }
    assert!(run(&hub, &format!("messages show {id}")).expect(0).contains("routed to inbox"));

    assert_eq!(run(&hub, &format!("messages payload {id}")).expect(0), "\x1b[2J\r\n");
    run(&hub, &format!("messages payload {id} -o saved")).expect(0);
    run(&hub, &format!("messages payload {id} --part 1 -o saved")).fails(1, "no part 1");
    assert_eq!(fs::read(hub.path("saved")).unwrap(), b"\x1b[2J\r\n");
    assert!(
        run(&hub, &format!("messages payload {id} --stage headers")).expect(0).contains("ACME")
    );
    run(&hub, "messages show ..").fails(1, "is not an ID");
}

#[test]
fn a_bulk_action_needs_a_selection_counts_first_and_leaves_its_reason() {
    let (hub, endpoint, status) = posting(400);
    let ids = ["a", "a", "b"].map(|group| hub.send(&format!("&group={group}"), b"order"));
    hub.wait_for_count("error", 3);
    status.store(200, Ordering::SeqCst);
    run(&hub, "messages discard").fails(1, "--all for every message");
    finish(command(&hub, "messages discard --group").arg(""), b"").fails(1, "`group` is empty");
    run(&hub, &format!("messages discard {} --group b", ids[0])).fails(1, "not both");
    let dry = run(&hub, "messages redeliver --group a --dry-run").expect(0);
    assert_eq!((dry.as_str(), endpoint.count()), ("2 of 2 selected would be queued again\n", 3));
    assert_eq!(hub.items("/reprocessing").len(), 3);

    run(&hub, "messages redeliver --group a --reason mended").fails(0, "2 of 2 selected would be");
    assert!(history(&hub.wait_for(&ids[1], "delivered")).contains("mended"));
    hub.wait_for_count("delivered", 2);
    let tally = run(&hub, "messages discard --all --json").json();
    assert_eq!([&tally["count"], &tally["skipped"]], [1, 2]);
    assert_eq!(hub.message(&ids[2])["deliveries"][0]["resolution"], "discarded");
}

#[test]
fn named_messages_are_moved_corrected_and_redispatched() {
    let (hub, endpoint, status) = posting(400);
    let [moved, wrong] = ["a", "b"].map(|name| hub.send(&format!("&file_name={name}"), b"wrong"));
    hub.wait_for_count("error", 2);
    let said = run(&hub, &format!("messages move 12 {moved}")).fails(1, "error: 12:");
    assert_eq!(said, format!("{moved} is moved\n"));
    eventually("the moved file", || hub.files("spare").remove("a"));

    status.store(200, Ordering::SeqCst);
    let copy =
        finish(&mut command(&hub, &format!("messages correct {wrong} - --json")), b"right").json();
    assert_eq!([&copy["replaces"], &copy["file_name"]], [&wrong, "b"]);
    assert_eq!(endpoint.wait_for(3)[2].body, b"right");

    let line = format!("messages redispatch {}", copy["id"].as_str().unwrap());
    assert!(run(&hub, &line).expect(0).contains("nothing to change"));
    hub.reconfigure(INBOX);
    assert!(run(&hub, &line).expect(0).contains("is redispatched"));
}

#[test]
fn a_named_delivery_gets_its_next_attempt_and_goes_again() {
    let (hub, endpoint, status) = posting(503);
    let id = hub.send("", b"order");
    let named = delivery(&hub, &id, "retrying");
    run(&hub, &format!("deliveries next-attempt {named} 2099-01-31")).expect(0);
    assert!(
        run(&hub, &format!("deliveries show {named}")).expect(0).contains("2099-01-31T00:00:00")
    );
    status.store(200, Ordering::SeqCst);
    run(&hub, &format!("deliveries next-attempt {named} now")).expect(0);
    hub.wait_for(&id, "delivered");
    run(&hub, &format!("messages redeliver {id}")).fails(1, "is delivered");
    run(&hub, &format!("deliveries redeliver {named}")).expect(0);
    endpoint.wait_for(3);
}

#[test]
fn ending_a_delivery_that_awaits_its_receipt_needs_confirming() {
    let partner = Endpoint::start(|_| Reply::Status(200));
    let hub = Hub::start(&async_partner(&partner.url, "", SPARE));
    for (action, resolution) in [("discard", "discarded"), ("move", "moved")] {
        let named = delivery(&hub, &hub.send("", b"order"), "awaiting_receipt");
        run(&hub, &format!("deliveries {action} {named}")).fails(1, "--confirm");
        let ended = run(&hub, &format!("deliveries {action} {named} --confirm --json")).json();
        assert_eq!(ended["resolution"], resolution);
    }
}

#[test]
fn watch_has_every_line_once_across_a_crash() {
    let mut hub = Hub::start("");
    let mut watch = Running::start(command(&hub, "messages watch --json"), &hub.path("watched"));
    watch.wait_for("Watching");
    let mut ids = vec![hub.send("", b"order")];
    watch.wait_for("no route matches");
    ids.push(hub.send("", b"order"));
    hub.crash_and_restart();
    ids.push(hub.send("", b"order"));

    for id in &ids {
        let expected = history(&hub.message(id));
        eventually("each line once", || {
            let text = watch.wait_for(id);
            let events = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            let lines: Vec<_> = events
                .filter(|it| it["message_id"] == *id)
                .map(|it| it["text"].as_str().unwrap().to_owned())
                .collect();
            (lines.join("\n") == expected).then_some(())
        });
    }
    assert!(watch.wait_for("reconnecting").matches("Watching").count() > 1);
}
