//! What a message says that it allows is what the actions then do.

use super::{broken_endpoint, text};
use crate::harness::Hub;

/// Holds each entry against a dry run, and returns the allowed ones.
#[track_caller]
fn allowed(hub: &Hub, id: &str) -> String {
    let mut names = Vec::new();
    for entry in hub.message(id)["actions"].as_array().unwrap() {
        let (action, is_allowed) = (text(&entry["action"]), entry["allowed"] == true);
        let (subject, prefix) = match entry["delivery_id"].as_str() {
            Some(delivery) => (format!("/deliveries/{delivery}"), "delivery:"),
            None => (format!("/messages/{id}"), ""),
        };
        if !["replace", "set_next_attempt"].contains(&action.as_str()) {
            let to = if action == "move" { "&to_target=aside" } else { "" };
            let answer =
                hub.api("POST", &format!("{subject}/{action}?dry_run=true&confirm=true{to}"), b"");
            assert_eq!(answer.json()["changed"] == true, is_allowed, "{entry}: {}", answer.text());
        }
        assert!(is_allowed || entry["reason"].is_string(), "{entry}");
        names.extend(is_allowed.then(|| format!("{prefix}{action}")));
    }
    names.join(" ")
}

#[test]
fn the_allowed_actions_and_the_advice_follow_the_message_and_the_configuration() {
    let (endpoint, _) = broken_endpoint();
    let aside = "[targets.aside]\ntype = \"file-writer\"\ndirectory = \"aside\"\n";
    let erp = format!(
        "{aside}[targets.erp]\ntype = \"http-poster\"\nurl = \"{}\"\n[[routes]]\ntargets = [\"erp\"]",
        endpoint.url
    );
    let hub = Hub::start(aside);
    let advice = |id: &str| text(&hub.message(id)["advice"]["text"]);
    let [routed, discarded] = [b"a", b"b"].map(|content| hub.send("", content));
    assert_eq!(allowed(&hub, &routed), "discard replace");
    hub.act(&format!("/messages/{discarded}/discard"));
    assert_eq!(allowed(&hub, &discarded), "");

    hub.reconfigure(&erp);
    assert_eq!(allowed(&hub, &routed), "redispatch discard replace");
    assert!(advice(&routed).contains("one does now"));
    hub.act(&format!("/messages/{routed}/redispatch"));
    hub.wait_for(&routed, "error");
    let to_end = "move discard replace delivery:redeliver delivery:move delivery:discard";
    assert_eq!(allowed(&hub, &routed), format!("redeliver {to_end}"));

    hub.reconfigure(aside);
    assert_eq!(allowed(&hub, &routed), to_end.replace(" delivery:redeliver", ""));
    assert!(advice(&routed).starts_with("target erp is no longer configured"));
    hub.api("POST", &format!("/messages/{routed}/replace"), b"corrected").expect(201);
    assert_eq!(allowed(&hub, &routed), "");
}
