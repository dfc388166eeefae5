//! `POST /messages?to={edi_receiver}` and `consign send`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ACME_IS_FULL, INBOXES, PARTNERS, delivered, invoice, message_count, text};
use crate::harness::{Answer, Endpoint, Hub, Reply, Seen, TOKEN, try_request};
use crate::statuses::{assert_history, poster};

const PATH: &str = "/api/v1/messages?from=hub&to=%7Bedi_receiver%7D&file_name=run.edi";

fn try_post(url: &str, key: &str, file: &str) -> std::io::Result<Answer> {
    let headers = [("Authorization", &*format!("Bearer {TOKEN}")), ("Idempotency-Key", key)];
    try_request("POST", url, &headers, file.as_bytes())
}

fn post(hub: &Hub, key: &str, file: &str) -> Answer {
    try_post(&hub.url(PATH), key, file).unwrap()
}

#[track_caller]
fn field(answer: &Answer, name: &str) -> Vec<String> {
    let items = answer.expect(201)["items"].as_array().unwrap().clone();
    items.iter().map(|message| text(&message[name]).to_owned()).collect()
}

#[test]
fn the_answer_lists_the_messages_and_the_key_covers_the_whole_file() {
    let hub = Hub::start(&[PARTNERS, INBOXES].concat());
    let large = invoice("ACME", 3).replace("SE*", &("MSG*X~".repeat(20_000) + "SE*"));
    let file = [invoice("NOBODY", 1), invoice("BOLT", 2), large.clone()].concat();
    let first = post(&hub, "k", &file);
    assert_eq!(field(&first, "to"), ["{edi_receiver}", "bolt", "acme"]);
    assert_eq!(field(&first, "file_name"), ["run-1.edi", "run-2.edi", "run-3.edi"]);
    assert_history(&first.json()["items"][1], &["interchange 2 of 3 from the file run.edi"]);

    let again = post(&hub, "k", &file);
    assert_eq!(field(&again, "id"), field(&first, "id"));
    let replayed = [&first, &again].map(|it| it.headers.get("Idempotent-Replayed"));
    assert_eq!(replayed, [None, Some("true")]);
    post(&hub, "k", &(file + &invoice("ACME", 4))).expect(409);
    hub.wait_for_count("delivered", 2);
    assert_eq!((message_count(&hub), delivered(&hub, "acme")), (3, vec![large]));

    for file in ["", "not EDI"] {
        assert_eq!(field(&post(&hub, "", file), "status"), ["error"]);
    }
    let tested =
        |id| hub.get(&format!("/route-test?from=hub&to=%7Bedi_receiver%7D&edi_receiver={id}"));
    assert_eq!(tested("ZZ:bolt")["to"], "bolt");
    assert!(text(&tested("01:BOLT")["error"]).contains("\"01:BOLT\""));
}

#[test]
fn a_retry_after_a_kill_completes_the_file_in_its_order() {
    let server = Endpoint::start(|_| Reply::Status(200));
    let mut hub =
        Hub::start(&(PARTNERS.to_owned() + &poster(&server.url, "queue = \"sequential\"")));
    let pieces: Vec<_> = (0..150).map(|number| invoice("ACME", number)).collect();
    let (url, file) = (hub.url(PATH), pieces.concat());
    std::thread::scope(|scope| {
        scope.spawn(|| try_post(&url, "k", &file));
        server.wait_for(2);
        hub.kill();
    });
    hub.run();
    assert_eq!(field(&post(&hub, "k", &file), "id").len(), 150);
    hub.wait_for_count("delivered", 150);
    // A post that the kill has cut off comes again under its own key.
    let (mut seen, mut keys) = (server.seen(), BTreeSet::new());
    seen.retain(|post| keys.insert(post.headers.get("Idempotency-Key").unwrap().to_owned()));
    assert_eq!(seen.iter().map(Seen::text).collect::<Vec<_>>(), pieces);
}

#[test]
fn a_file_is_taken_whole_or_not_at_all_at_a_high_threshold() {
    let hub = Hub::start(&[PARTNERS, ACME_IS_FULL].concat());
    let file =
        invoice("BOLT", 0) + &(1..5).map(|number| invoice("ACME", number)).collect::<String>();
    let ids = field(&post(&hub, "first", &file), "id");
    assert_eq!(ids.len(), 5);
    post(&hub, "second", &file).expect(503);
    assert_eq!(field(&post(&hub, "first", &file), "id"), ids);
    assert_eq!(field(&post(&hub, "third", &invoice("BOLT", 9)), "file_name"), ["run.edi"]);
    assert_eq!(message_count(&hub), 6);
}

#[test]
fn the_command_lists_the_messages_and_fails_for_an_unknown_receiver() {
    let hub = Hub::start(&[PARTNERS, INBOXES].concat());
    let send = |file: String, option| {
        std::fs::write(hub.path("a.edi"), file).unwrap();
        let arguments =
            ["send", "--from", "hub", "--to", "{edi_receiver}", "a.edi", "--json", option];
        let output = hub.command(&arguments).output().unwrap();
        let items = serde_json::from_slice::<Value>(&output.stdout).unwrap()["items"].clone();
        (output.status.code(), items, String::from_utf8(output.stderr).unwrap())
    };
    let (code, items, _) = send(invoice("ACME", 1), "--wait");
    assert_eq!((code, text(&items[0]["status"])), (Some(0), "delivered"));
    let (code, items, errors) = send(invoice("BOLT", 2) + &invoice("NOBODY", 3), "--reference=r");
    assert_eq!((code, text(&items[0]["to"]), text(&items[1]["reference"])), (Some(3), "bolt", "r"));
    assert!(errors.contains("no partner has the EDI ID \"ZZ:NOBODY\""), "{errors}");
}
