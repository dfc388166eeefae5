//! Giving a scope, and what becomes of it when users and partners change.

use serde_json::{Value, json};

use super::{Caller, post, two_partners};
use crate::harness::{Events, Hub};
use crate::users::{PASSWORD, browse, log_in};

#[test]
fn a_scope_that_names_nothing_is_refused() {
    let hub = Hub::start(&two_partners(""));
    for (role, scope, key) in [
        ("viewer", json!({ "partners": [] }), "partners"),
        ("viewer", json!({ "partners": [""] }), "partners"),
        ("viewer", json!({ "partners": ["acme", "acne"] }), "partners"),
        ("viewer", json!({ "partners": ["hub"] }), "partners"),
        ("viewer", json!({ "partners": ["*"] }), "partners"),
        ("viewer", json!({ "partners": ["tag:"] }), "partners"),
        ("viewer", json!({ "partners": ["tag:north"] }), "partners"),
        ("admin", json!({ "partners": ["acme"] }), "role"),
        ("metrics", json!({ "partners": ["acme"] }), "role"),
        ("operator", json!({ "mailboxes": [] }), "mailboxes"),
        ("operator", json!({ "mailboxes": ["as2"] }), "mailboxes"),
        ("admin", json!({ "mailboxes": ["erp"] }), "role"),
    ] {
        let mut body = scope.clone();
        (body["name"], body["role"]) = (json!("new"), json!(role));
        let refusal =
            |path, body: &Value| hub.api("POST", path, body.to_string().as_bytes()).expect(422);
        assert_eq!(refusal("/tokens", &body)["errors"][0]["key"], key, "{body}");
        if scope["mailboxes"].is_null() {
            body["password"] = json!(PASSWORD);
            assert_eq!(refusal("/users", &body)["errors"][0]["key"], key, "{body}");
        }
    }
    let misspelt = br#"{"name": "new", "role": "viewer", "partner": ["acme"]}"#;
    hub.api("POST", "/tokens", misspelt).expect(400);
    assert_eq!((hub.items("/tokens").len(), hub.items("/users").len()), (0, 1));
}

#[test]
fn a_users_scope_changes_at_once_and_only_when_that_is_asked_for() {
    let hub = Hub::start(&two_partners(""));
    for from in ["acme", "zebra", "zebra"] {
        post(&hub, from, "hub", from);
    }
    let user =
        json!({ "name": "desk", "role": "viewer", "password": PASSWORD, "partners": ["acme"] });
    hub.api("POST", "/users", user.to_string().as_bytes()).expect(201);
    let cookie = log_in(&hub, "desk", PASSWORD);
    for (change, status, total) in [
        (r#"{"role": "operator"}"#, 200, 1),
        (r#"{"role": "admin"}"#, 422, 1),
        (r#"{"partners": []}"#, 422, 1),
        (r#"{"partners": ["zebra"]}"#, 200, 2),
        (r#"{"partners": null}"#, 200, 3),
    ] {
        hub.api("PATCH", "/users/desk", change.as_bytes()).expect(status);
        let summary = browse(&hub, &cookie, "GET", "/summary", Value::Null).expect(200);
        assert_eq!(summary["total"], total, "{change}");
    }
    let details =
        hub.items("/audit?action=user_changed").into_iter().map(|it| it["details"][0].clone());
    assert_eq!(Vec::from_iter(details), ["all partners", "partners: zebra", "role: operator"]);
}

#[test]
fn a_scope_follows_its_tag_and_never_widens_when_its_partners_go() {
    let hub = Hub::start(&two_partners(""));
    let [by_tag, by_name] =
        ["tag:Retail", "zebra"].map(|it| Caller::new(&hub, json!({ "partners": [it] })));
    for from in ["acme", "zebra"] {
        post(&hub, from, "hub", from);
    }
    assert_eq!(by_tag.column("/messages", "from"), ["acme"]);
    let events = Events::open(&hub, &by_tag.token, "");
    hub.reconfigure(&format!(
        "[partners.zebra]\nas2_id = 'Z'\ntags = 'retail'\n{}",
        crate::mailbox::mailbox("")
    ));
    assert_eq!(by_tag.column("/messages", "from"), ["zebra"]);
    events.wait_for_end();

    hub.reconfigure(&crate::mailbox::mailbox(""));
    assert_eq!(by_name.column("/messages", "from"), ["zebra"]);
    let refusal = by_name.ask("POST", "/messages?from=hub&to=zebra", b"x");
    assert!(refusal.status == 422 && !refusal.text().contains("acme"), "{}", refusal.text());
    hub.reconfigure(&format!("[stations.zebra]\nas2_id = 'Z'\n{}", crate::mailbox::mailbox("")));
    post(&hub, "zebra", "acme", "ours");
    for caller in [&by_tag, &by_name] {
        for list in ["/messages", "/queues", "/alerts", "/partners", "/partner-health"] {
            assert_eq!(caller.column(list, "id"), [Value::Null; 0], "{list}");
        }
        assert_eq!(caller.get("/summary")["total"], 0);
    }
}
