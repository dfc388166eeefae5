//! The audit list: changes, logins and reads, its filters, and its retention.

use serde_json::{Value, json};

use crate::harness::{Hub, eventually};
use crate::mailbox::mailbox;
use crate::users::{PASSWORD, add_user, browse, log_in, try_log_in};

/// Oldest first.
fn lines(hub: &Hub, query: &str) -> Vec<String> {
    let line =
        |it: &Value| ["user", "action", "subject"].map(|key| it[key].as_str().unwrap()).join(" ");
    hub.items(&format!("/audit?{query}")).iter().rev().map(line).collect()
}

#[test]
fn the_audit_list_names_keys_but_no_secrets_and_survives_a_crash() {
    let mut hub = Hub::start("");
    let cookie = log_in(&hub, "desk", add_user(&hub, "desk", "admin"));
    let partner = json!({ "as2_id": "ACME", "certificates": ["acme.crt"], "auth": { "username": "hub", "password": "hush-hush" } });
    browse(&hub, &cookie, "PUT", "/partners/acme", partner).expect(200);
    browse(&hub, &cookie, "POST", "/services/as2/stop", Value::Null).expect(200);
    browse(&hub, &cookie, "POST", "/services/as2/start", Value::Null).expect(200);
    hub.crash_and_restart();

    let entries = hub.items("/audit?kind=change");
    let lines = entries
        .iter()
        .map(|it| ["user", "action", "subject"].map(|key| it[key].as_str().unwrap()).join(" "));
    let expected = [
        "desk service_started as2",
        "desk service_stopped as2",
        "desk config_changed consign.toml",
        "admin user_added desk",
    ];
    assert_eq!(lines.collect::<Vec<_>>(), expected);
    assert!(entries[2]["details"][0].as_str().unwrap().starts_with("partners.acme.auth"));
    let kept = hub.control_text() + &hub.log();
    assert!(!kept.contains("hush-hush") && !kept.contains(PASSWORD));
}

#[test]
fn logins_and_reads_are_stored_before_their_answers() {
    let mut hub = Hub::start("");
    let id = hub.send("", b"an invoice");
    add_user(&hub, "desk", "viewer");
    try_log_in(&hub, "Desk", "a wrong password").expect(401);
    try_log_in(&hub, "a password in the wrong field", PASSWORD).expect(401);
    let cookie = log_in(&hub, "desk", PASSWORD);
    let get = |path: &str| browse(&hub, &cookie, "GET", path, Value::Null).status;
    for path in ["payload", "evidence"] {
        assert_eq!(get(&format!("/messages/{id}/{path}")), 200);
    }
    assert_eq!([get("/messages.csv?to=acme"), get("/reports/partners.csv")], [200; 2]);
    // None of these hands out content.
    let missing = format!("/messages/{id}/payload?part=7");
    assert_eq!([get(&missing), get("/messages.csv?since=x"), get("/messages")], [404, 400, 200]);
    browse(&hub, &cookie, "DELETE", "/session", Value::Null).expect(204);
    hub.crash_and_restart();

    let logins = ["desk login_failed ", " login_failed ", "desk logged_in ", "desk logged_out "];
    assert_eq!(lines(&hub, "kind=login"), logins);
    let reads = [
        format!("desk content_read {id}"),
        format!("desk evidence_read {id}"),
        "desk exported messages.csv".into(),
        "desk exported partners.csv".into(),
    ];
    assert_eq!(lines(&hub, "kind=read"), reads);
    let read = hub.items("/audit?action=content_read").remove(0);
    assert_eq!(read["details"], json!(["from: hub", "to: acme", "stage: unpacked"]));
    assert_eq!(read["address"], "127.0.0.1");
    assert!(!(hub.control_text() + &hub.log()).contains("wrong field"));

    let at = read["at"].as_str().unwrap();
    for (query, expected) in [
        (format!("subject={id}"), &reads[..2]),
        ("kind=read&contains=ACME".into(), &reads[..3]),
        (format!("kind=read&since={at}&user=DESK&address=127.0.0.1"), &reads[..]),
        (format!("kind=read&until={at}"), &[]),
        ("address=192.0.2.1".into(), &[]),
    ] {
        assert_eq!(lines(&hub, &query), expected, "{query}");
    }
    let (mut paged, mut cursor) = (Vec::new(), json!(""));
    while let Some(text) = cursor.as_str() {
        let page = hub.get(&format!("/audit?user=desk&limit=2&cursor={text}"));
        paged.extend(page["items"].as_array().unwrap().clone());
        cursor = page["next_cursor"].clone();
    }
    assert_eq!((paged.len(), paged), (7, hub.items("/audit?user=desk")));
}

#[test]
fn the_export_has_every_page_and_no_formula() {
    let hub = Hub::start("");
    let record = |number| {
        let subject = format!("=SUM({number})");
        consign_control::AuditRecord::new(
            consign_control::AuditKind::Read,
            "desk",
            "exported",
            &subject,
        )
    };
    hub.control().store().add_to_audit(&Vec::from_iter((0..2500).map(record))).unwrap();
    let output = hub.command(&["audit", "--user", "desk", "--csv"]).output().unwrap();
    let csv = String::from_utf8(output.stdout).unwrap();
    let rows = Vec::from_iter(csv.lines());
    assert_eq!(rows[0], "\u{feff}number,at,kind,user,address,action,subject,details");
    assert_eq!(rows.len(), 2501);
    assert!(rows[2500].ends_with(r#""read","desk","","exported","'=SUM(0)","""#), "{}", rows[2500]);
    assert_eq!(lines(&hub, "user=admin"), ["admin exported audit.csv"]);
    let found = hub.command(&["audit", "--subject", "=SUM(7)"]).output().unwrap();
    assert_eq!(String::from_utf8(found.stdout).unwrap().lines().count(), 2);
}

#[test]
fn a_busy_mailbox_and_a_stranger_leave_few_entries() {
    let hub = Hub::start(&mailbox(""));
    hub.keep_to_first_node();
    let token = hub.add_token(json!({ "name": "erp", "role": "operator" }));
    let large = vec![b'x'; 100_000];
    let ids = [&b"small"[..], b"small too", &large].map(|content| hub.send("", content));
    let claimed = hub.api_as(&token, "POST", "/mailboxes/erp/claim", b"").expect(200);
    assert_eq!(claimed["items"].as_array().unwrap().len(), 3);
    // Whoever does not hold the lease is recorded, although the claim has brought the bytes along.
    assert_eq!(hub.api("GET", &format!("/messages/{}/payload", ids[0]), b"").status, 200);
    for id in &ids {
        assert_eq!(hub.api_as(&token, "GET", &format!("/messages/{id}/payload"), b"").status, 200);
    }
    let expected = [format!("admin content_read {}", ids[0]), "token:erp mailbox_read erp".into()];
    assert_eq!(lines(&hub, "kind=read"), expected);

    for guess in 0..20 {
        hub.api_as(&format!("guess-{guess}"), "GET", "/summary", b"").expect(401);
    }
    let refused =
        eventually("an entry", || Some(lines(&hub, "kind=login")).filter(|it| !it.is_empty()));
    assert_eq!(refused, [" token_refused "]);
}

#[test]
fn retention_removes_logins_and_reads_but_no_change() {
    let hub = Hub::start("");
    log_in(&hub, "desk", add_user(&hub, "desk", "viewer"));
    assert_eq!(hub.api("GET", "/messages.csv", b"").status, 200);
    assert_eq!(lines(&hub, "").len(), 3);
    hub.reconfigure("[settings]\naudit_retention = '1s'");
    let changes = ["admin user_added desk", "admin config_reloaded consign.toml"];
    eventually("the entries to go", || (lines(&hub, "") == changes).then_some(()));
}
