//! Passwords, sessions, tokens and the audit list.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::{Answer, Hub, PATIENCE, TOKEN, request, try_request};

pub const PASSWORD: &str = "pässword of a test";

/// Returns the password.
pub fn add_user(hub: &Hub, name: &str, role: &str) -> &'static str {
    let body = json!({ "name": name, "role": role, "password": PASSWORD }).to_string();
    hub.api("POST", "/users", body.as_bytes()).expect(201);
    PASSWORD
}

/// A request as the console makes it.
fn browse(hub: &Hub, cookie: &str, method: &str, path: &str, body: Value) -> Answer {
    let headers =
        [("Cookie", cookie), ("X-Requested-With", "test"), ("Content-Type", "application/json")];
    request(method, &hub.url(&format!("/api/v1{path}")), &headers, body.to_string().as_bytes())
}

fn try_log_in(hub: &Hub, name: &str, password: &str) -> Answer {
    browse(hub, "", "POST", "/session", json!({ "name": name, "password": password }))
}

/// Returns the cookie.
pub fn log_in(hub: &Hub, name: &str, password: &str) -> String {
    let answer = try_log_in(hub, name, password);
    answer.expect(200);
    let (cookie, attributes) = answer.headers.get("Set-Cookie").unwrap().split_once("; ").unwrap();
    assert_eq!(attributes, "Path=/api; Max-Age=86400; HttpOnly; SameSite=Strict");
    cookie.into()
}

fn who(hub: &Hub, cookie: &str) -> Value {
    browse(hub, cookie, "GET", "/session", Value::Null).expect(200)["user"].clone()
}

#[test]
fn the_very_first_request_finds_admin() {
    let mut hub = Hub::prepare("");
    let (url, bearer) = (hub.url("/api/v1/users"), format!("Bearer {TOKEN}"));
    let script = std::thread::spawn(move || {
        let started = Instant::now();
        // Without a pause, so that it gets in while the password is being hashed.
        loop {
            match try_request("GET", &url, &[("Authorization", &bearer)], b"") {
                Ok(answer) => return answer,
                Err(error) => assert!(started.elapsed() < PATIENCE, "{error}"),
            }
        }
    });
    hub.run();
    assert_eq!(script.join().unwrap().expect(200)["items"][0]["name"], "admin");
}

#[test]
fn the_first_run_prints_a_password_and_a_command_resets_it() {
    let mut hub = Hub::start("");
    let printed = |hub: &Hub| {
        hub.log()
            .split("with the password ")
            .skip(1)
            .map(|rest| rest[..20].to_owned())
            .collect::<Vec<_>>()
    };
    let first = printed(&hub).pop().unwrap();
    let cookie = log_in(&hub, " Admin ", &first);
    hub.crash_and_restart();
    assert_eq!(who(&hub, &cookie), json!({ "name": "admin", "role": "admin" }));
    assert_eq!(hub.log().matches(&first).count(), 1);
    assert_eq!(printed(&hub).len(), 1);

    let stored = hub.control_text();
    assert!(stored.contains("$argon2id$") && !stored.contains(&first));
    assert!(!stored.contains(cookie.split_once('=').unwrap().1));
    if hub.nodes() == 1 {
        let mode = fs::metadata(hub.path("control.sqlite")).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }

    let reset = hub.command(&["password", "reset"]).output().unwrap();
    assert_eq!(who(&hub, &cookie), Value::Null);
    try_log_in(&hub, "admin", &first).expect(401);
    log_in(&hub, "admin", String::from_utf8(reset.stdout).unwrap().trim());
    let unknown = hub.command(&["password", "reset", "nobody"]).output().unwrap();
    assert!(
        String::from_utf8(unknown.stderr)
            .unwrap()
            .contains("no user `nobody`; the choices are admin")
    );
}

#[test]
fn wrong_passwords_are_throttled_whether_or_not_the_user_exists() {
    let hub = Hub::start("");
    hub.keep_to_first_node();
    add_user(&hub, "night-shift", "viewer");
    for name in ["night-shift", "nobody"] {
        // On a slow machine the first waits can pass between two attempts.
        let answers = (1..=10).map(|attempt| (attempt, try_log_in(&hub, name, "a wrong password")));
        let (attempt, answer) =
            answers.into_iter().find(|(_, answer)| answer.status != 401).unwrap();
        assert!(attempt > 5 && answer.status == 429 && answer.headers.get("Retry-After").is_some());
    }
    log_in(&hub, "day-shift", add_user(&hub, "day-shift", "viewer"));
}

#[test]
fn a_cookie_alone_changes_nothing_and_the_history_names_the_user() {
    let hub = Hub::start("");
    let cookie = log_in(&hub, "desk", add_user(&hub, "desk", "operator"));
    let url = hub.url("/api/v1/messages?from=hub&to=acme");
    request("POST", &url, &[("Cookie", &cookie)], b"x").expect(403);
    let from_another_port = [
        ("Cookie", cookie.as_str()),
        ("X-Requested-With", "test"),
        ("Sec-Fetch-Site", "same-site"),
    ];
    request("POST", &url, &from_another_port, b"x").expect(403);
    assert_eq!(hub.get("/summary")["total"], 0);
    let message = request("POST", &url, &from_another_port[..2], b"x").expect(201);
    assert_eq!(message["history"][0]["user"], "desk");

    browse(&hub, &cookie, "DELETE", "/session", Value::Null).expect(204);
    assert_eq!(who(&hub, &cookie), Value::Null);
}

#[test]
fn changes_to_a_user_hold_at_once() {
    let hub = Hub::start("");
    add_user(&hub, "desk", "operator");
    let [here, elsewhere] = [(); 2].map(|()| log_in(&hub, "desk", PASSWORD));
    let change = |current, new| {
        browse(
            &hub,
            &here,
            "PUT",
            "/session/password",
            json!({ "current_password": current, "new_password": new }),
        )
    };
    assert_eq!(
        change("a wrong password", "another password").expect(422)["errors"][0]["key"],
        "current_password"
    );
    assert_eq!(change(PASSWORD, "short").expect(422)["errors"][0]["key"], "new_password");
    change(PASSWORD, "another password").expect(204);
    assert_eq!(who(&hub, &elsewhere), Value::Null);

    hub.api("PATCH", "/users/desk", br#"{"role": "viewer"}"#).expect(200);
    assert_eq!(who(&hub, &here)["role"], "viewer");
    hub.api("DELETE", "/users/desk", b"").expect(204);
    assert_eq!(who(&hub, &here), Value::Null);
    hub.api("DELETE", "/users/admin", b"").expect(409);
    hub.api("PATCH", "/users/admin", br#"{"role": "viewer"}"#).expect(409);
}

#[test]
fn a_revoked_token_loses_even_its_open_stream() {
    let hub = Hub::start("");
    let made = hub.api("POST", "/tokens", br#"{"name": "erp", "role": "operator"}"#).expect(201);
    let token = made["token"].as_str().unwrap();
    let bearer = format!("Bearer {token}");
    let post = || {
        request(
            "POST",
            &hub.url("/api/v1/messages?from=hub&to=acme"),
            &[("Authorization", &bearer)],
            b"x",
        )
    };
    assert_eq!(post().expect(201)["created_by"], "token:erp");
    let kept = [hub.get("/tokens").to_string(), hub.control_text(), hub.log()];
    assert!(!kept.concat().contains(token));

    let mut stream = TcpStream::connect(("127.0.0.1", hub.api_port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "GET /api/v1/events HTTP/1.1\r\nHost: hub\r\nConnection: close\r\nAuthorization: {bearer}\r\n\r\n").unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    assert_eq!(&start, b"HTTP/1.1 200");
    hub.api("DELETE", "/tokens/erp", b"").expect(204);
    post().expect(401);
    // Keep-alive comments would feed an open stream for ever.
    let opened = std::time::Instant::now();
    while stream.read(&mut [0; 1024]).unwrap() > 0 {
        assert!(opened.elapsed() < PATIENCE, "the stream is still open");
    }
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

    let entries = hub.items("/audit");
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
