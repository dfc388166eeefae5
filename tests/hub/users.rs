//! Passwords and sessions.

use std::fs;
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
pub fn browse(hub: &Hub, cookie: &str, method: &str, path: &str, body: Value) -> Answer {
    let headers =
        [("Cookie", cookie), ("X-Requested-With", "test"), ("Content-Type", "application/json")];
    request(method, &hub.url(&format!("/api/v1{path}")), &headers, body.to_string().as_bytes())
}

pub fn try_log_in(hub: &Hub, name: &str, password: &str) -> Answer {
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

pub fn who(hub: &Hub, cookie: &str) -> Value {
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
    assert_eq!(who(&hub, &cookie)["name"], "admin");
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
    let cookie = log_in(&hub, "admin", String::from_utf8(reset.stdout).unwrap().trim());
    assert_eq!(who(&hub, &cookie), json!({ "name": "admin", "role": "admin" }));
    let unknown = hub.command(&["password", "reset", "nobody"]).output().unwrap();
    assert!(
        String::from_utf8(unknown.stderr)
            .unwrap()
            .contains("no user `nobody`; the choices are admin")
    );
}

#[test]
fn the_printed_password_serves_only_to_set_another() {
    let mut hub = Hub::start("");
    let printed = hub.log().split_once("with the password ").unwrap().1[..20].to_owned();
    let [cookie, of_the_logs_reader] = [(); 2].map(|()| log_in(&hub, "admin", &printed));
    hub.crash_and_restart();
    assert_eq!(who(&hub, &cookie)["must_change_password"], true);
    let token = json!({ "name": "mine", "role": "admin" });
    for (method, path, body) in [
        ("GET", "/messages", Value::Null),
        ("POST", "/tokens", token.clone()),
        ("PATCH", "/users/admin", json!({ "password": PASSWORD })),
    ] {
        let refusal = browse(&hub, &cookie, method, path, body);
        assert!(refusal.expect(403)["detail"].as_str().unwrap().contains("change it first"));
    }
    let change = |new: &str| {
        let body = json!({ "current_password": printed, "new_password": new });
        browse(&hub, &cookie, "PUT", "/session/password", body)
    };
    assert_eq!(change(&printed).expect(422)["errors"][0]["key"], "new_password");
    change(PASSWORD).expect(204);
    browse(&hub, &cookie, "POST", "/tokens", token).expect(201);
    assert_eq!(who(&hub, &of_the_logs_reader), Value::Null);
    try_log_in(&hub, "admin", &printed).expect(401);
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
