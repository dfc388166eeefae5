//! Changing the configuration through the API.

use std::fs;

use serde_json::json;

use super::{assert_problem, text, with_headers};
use crate::harness::{Hub, identity};

const ERP: &str = "# Ask the ERP team first.\n[targets.erp]\ntype = \"http-poster\"\nenabled = false\n\
                   url = \"http://127.0.0.1:9/\"\nauth = { username = \"edi\", password = \"hunter2\" }\n";

fn put(hub: &Hub, path: &str, value: serde_json::Value) -> crate::harness::Answer {
    hub.api("PUT", path, value.to_string().as_bytes())
}

#[test]
fn a_partner_and_its_route_are_in_force_at_once_and_the_file_keeps_its_comments_and_secrets() {
    let hub = Hub::start(ERP);
    let pem = identity("globex").certificate().x509().to_pem().unwrap();
    let stored = hub.api("POST", "/certificates?name=globex", &pem).expect(201);
    put(&hub, "/partners/globex", json!({ "as2_id": "GLOBEX", "certificates": [stored["path"]] }))
        .expect(200);
    put(&hub, "/routes/orders", json!({ "from": "globex", "targets": ["erp"] })).expect(200);
    assert_eq!(hub.items("/partners").len(), 2);
    assert_eq!(
        hub.api("POST", "/messages?from=globex&to=hub", b"order").expect(201)["targets"],
        json!(["erp"])
    );
    assert_eq!(hub.get("/route-test?from=globex&to=hub")["targets"][0]["name"], "erp");
    assert!(
        text(&hub.get("/route-test?from=acme&to=hub")["routes"][0]["mismatches"][0])
            .contains("globex")
    );

    let mut target = hub.get("/targets/erp");
    target["concurrency"] = 3.into();
    put(&hub, "/targets/erp", target).expect(200);
    put(&hub, "/settings", json!({ "reminders": 7 })).expect(200);
    put(&hub, "/config", hub.get("/config")).expect(200);
    for path in ["/config", "/targets", "/targets/erp"] {
        assert!(!hub.get(path).to_string().contains("hunter2"), "{path}");
    }
    let file = fs::read_to_string(hub.path("consign.toml")).unwrap();
    for kept in ["# Ask the ERP team first.", "hunter2", "concurrency = 3", "reminders = 7"] {
        assert!(file.contains(kept), "no {kept} in:\n{file}");
    }
    assert_problem(hub.api("DELETE", "/partners/globex", b""), 422, "globex");
    hub.api("DELETE", "/routes/orders", b"").expect(204);
    hub.api("DELETE", "/partners/globex", b"").expect(204);
}

#[test]
fn a_stale_or_bad_change_is_refused_whole() {
    let hub = Hub::start(ERP);
    let read = hub.api("GET", "/settings", b"");
    let headers =
        [("If-Match", read.headers.get("ETag").unwrap()), ("Content-Type", "application/json")];
    with_headers(&hub, "PUT", "/settings", &headers, br#"{"reminders": 2}"#).expect(200);
    let file = fs::read(hub.path("consign.toml")).unwrap();
    assert_problem(
        with_headers(&hub, "PUT", "/settings", &headers, br#"{"reminders": 3}"#),
        409,
        "has changed",
    );
    let problem =
        assert_problem(put(&hub, "/settings", json!({ "remindrs": 3 })), 422, "reminders");
    assert!(text(&problem["errors"][0]["key"]).starts_with("settings"));
    assert_problem(hub.api("PUT", "/config", b"[api"), 422, "consign.toml:1");
    assert_eq!(fs::read(hub.path("consign.toml")).unwrap(), file);

    hub.write_whole_config("[partners.acme]\n");
    assert_problem(hub.api("POST", "/config/reload", b""), 422, "as2_id");
    hub.send("", b"the old configuration is in force");
}

#[test]
fn tls_is_put_in_force_by_a_reload() {
    use std::io::{Read, Write};

    let hub = Hub::start("");
    hub.reconfigure("[api.tls]\ncertificate = \"hub.crt\"\nprivate_key = \"hub.key\"");
    let mut connector =
        openssl::ssl::SslConnector::builder(openssl::ssl::SslMethod::tls()).unwrap();
    connector.set_verify(openssl::ssl::SslVerifyMode::NONE);
    let stream = std::net::TcpStream::connect(("127.0.0.1", hub.api_port)).unwrap();
    let mut stream = connector.build().connect("hub", stream).unwrap();
    assert_eq!(
        stream.ssl().peer_certificate().unwrap().to_der().unwrap(),
        identity("hub").certificate().der()
    );
    stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: hub\r\nConnection: close\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}

fn last_audited(hub: &Hub) -> serde_json::Value {
    let entry = hub.items("/audit").remove(0);
    json!([entry["user"], entry["action"], entry["details"]])
}

#[test]
fn no_change_puts_a_hand_edit_in_force_unseen() {
    let hub = Hub::start(ERP);
    hub.keep_to_first_node();
    let before = hub.get("/config");
    hub.write_config(&format!("{ERP}concurrency = 3"));
    let file = fs::read(hub.path("consign.toml")).unwrap();
    let read = hub.api("GET", "/settings", b"");
    let headers =
        [("If-Match", read.headers.get("ETag").unwrap()), ("Content-Type", "application/json")];
    for answer in [
        put(&hub, "/settings", json!({ "reminders": 7 })),
        with_headers(&hub, "PUT", "/settings", &headers, br#"{"reminders": 2}"#),
        hub.api("DELETE", "/targets/erp", b""),
        put(&hub, "/config", json!({ "text": before["text"] })),
    ] {
        assert_problem(answer, 409, "has changed on disk");
    }
    assert_eq!(fs::read(hub.path("consign.toml")).unwrap(), file);

    let seen = hub.get("/config");
    assert_eq!(seen["not_in_force"]["changed_keys"], json!(["targets.erp.concurrency"]));
    assert!(put(&hub, "/config", seen).expect(200)["not_in_force"].is_null());
    assert_eq!(last_audited(&hub), json!(["admin", "config_changed", ["targets.erp.concurrency"]]));
    put(&hub, "/settings", json!({ "reminders": 7 })).expect(200);
}

#[test]
fn a_file_that_is_not_toml_is_mended_with_its_hand_edits_and_secrets() {
    let hub = Hub::start(ERP);
    let edited = ERP.replace("hunter2", "hunter3") + "[settings\nreminders = 3\n";
    hub.write_config(&edited);
    let expected = fs::read_to_string(hub.path("consign.toml")).unwrap();
    let mut seen = hub.get("/config");
    assert_eq!(seen["not_in_force"]["is_unreadable"], true);
    assert!(!seen.to_string().contains("hunter"));
    assert_eq!(hub.items("/targets").len(), 1, "the forms show what is in force");
    seen["text"] = seen["text"].as_str().unwrap().replace("[settings\n", "[settings]\n").into();
    put(&hub, "/config", seen).expect(200);
    let saved = fs::read_to_string(hub.path("consign.toml")).unwrap();
    assert_eq!(saved, expected.replace("[settings\n", "[settings]\n"));
}

#[test]
fn a_revision_covers_its_entry_with_the_secrets_and_outlasts_a_restart() {
    let mut hub = Hub::start(ERP);
    let tag =
        |hub: &Hub| hub.api("GET", "/targets/erp", b"").headers.get("ETag").unwrap().to_owned();
    let entry = hub.get("/targets/erp").to_string();
    let save = |hub: &Hub, header, body: &str| {
        let headers = [header, ("Content-Type", "application/json")];
        with_headers(hub, "PUT", "/targets/erp", &headers, body.as_bytes())
    };
    let seen = tag(&hub);
    put(&hub, "/settings", json!({ "reminders": 7 })).expect(200);
    hub.crash_and_restart();
    save(&hub, ("If-Match", &seen), &entry.replace("********", "another secret")).expect(200);
    assert_eq!(hub.get("/targets/erp").to_string(), entry);
    assert_eq!(save(&hub, ("If-Match", &seen), &entry).expect(409)["is_outdated"], true);
    assert_problem(save(&hub, ("If-None-Match", "*"), &entry), 422, "is taken");
}

#[test]
fn a_reload_is_audited_and_a_refused_one_raises_an_alert_until_a_good_one() {
    let mut hub = Hub::start(ERP);
    let hang_up = |hub: &Hub, logged: &str| {
        let count = || hub.log().matches(logged).count();
        let before = count();
        hub.signal(rustix::process::Signal::HUP);
        crate::harness::eventually(logged, || (count() > before).then_some(()));
    };
    let refusals = |hub: &Hub| {
        let alerts = hub.items("/alerts").into_iter();
        alerts.filter(|alert| alert["kind"] == "config_refused").collect::<Vec<_>>()
    };
    hub.write_config(&format!("{ERP}concurency = 3"));
    hang_up(&hub, "since the file is refused");
    assert_problem(hub.api("POST", "/config/reload", b""), 422, "concurency");
    assert_eq!(refusals(&hub).len(), 1);
    assert!(text(&refusals(&hub)[0]["text"]).contains("concurency"));
    assert_eq!(hub.items("/audit")[1]["user"], "SIGHUP");
    assert_eq!(last_audited(&hub), json!(["admin", "config_refused", []]));

    hub.write_config(&format!("{ERP}concurrency = 3"));
    let pem = identity("globex").certificate().x509().to_pem().unwrap();
    fs::write(hub.path("acme.crt"), pem).unwrap();
    hang_up(&hub, "config reloaded");
    let replaced = format!("the content of {}", hub.path("acme.crt").display());
    let reloaded = json!(["SIGHUP", "config_reloaded", ["targets.erp.concurrency", replaced]]);
    crate::harness::eventually("the audit", || (last_audited(&hub) == reloaded).then_some(()));
    assert!(refusals(&hub).is_empty());

    hub.write_config("[broken");
    hub.api("POST", "/config/reload", b"").expect(422);
    assert!(hub.stop().success());
    hub.write_config(ERP);
    hub.run();
    assert!(refusals(&hub).is_empty());
}
